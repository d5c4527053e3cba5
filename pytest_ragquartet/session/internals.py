"""Every use of pytest's private API, so that a new pytest has one file to break."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest


def load_conftests(config: pytest.Config, folder: Path) -> None:
    config.pluginmanager._loadconftestmodules(
        folder,
        config.getoption("importmode"),
        config.rootpath,
        consider_namespace_packages=config.getini("consider_namespace_packages"),
    )


def folders_down_to(config: pytest.Config, folder: Path) -> list[Path]:
    """The folders whose conftests apply in `folder`, outermost first."""
    above = [path for path in folder.parents if config.pluginmanager._is_in_confcutdir(path)]
    return [*reversed(above), folder]


def fixture_definitions(item: pytest.Function) -> Mapping[str, Sequence[pytest.FixtureDef[Any]]]:
    definitions = item._fixtureinfo.name2fixturedefs
    return {name: definitions[name] for name in item.fixturenames if definitions.get(name)}


def is_autouse(fixture: pytest.FixtureDef[Any]) -> bool:
    return fixture._autouse


def parameter_ids(item: pytest.Function) -> Sequence[str]:
    """One id for each call of `parametrize`."""
    return item.callspec._idlist


def drop_unneeded_fixtures(metafunc: pytest.Metafunc) -> None:
    metafunc.definition._fixtureinfo.prune_dependency_tree()


def uncount_collected(config: pytest.Config, count: int) -> None:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is not None:
        terminal._numcollected -= count
