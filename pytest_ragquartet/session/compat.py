"""Every use of the private API of pytest and xdist, so that a new release has one file to break."""

import threading
from collections.abc import Mapping, Sequence
from itertools import islice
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


def is_plain_parameter(fixture: pytest.FixtureDef[Any]) -> bool:
    """`parametrize` passes values through fixtures of its own making."""
    return fixture.func.__name__ == "get_direct_param_fixture_func"


def parameter_ids(item: pytest.Function) -> Sequence[str]:
    """One id for each call of `parametrize`."""
    return item.callspec._idlist


def drop_unneeded_fixtures(metafunc: pytest.Metafunc) -> None:
    metafunc.definition._fixtureinfo.prune_dependency_tree()


def uncount_collected(config: pytest.Config, count: int) -> None:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is not None:
        terminal._numcollected -= count


def queued_on_worker(config: pytest.Config, most: int) -> list[int]:
    """The positions of the items that an xdist worker has been given, after its next one."""
    for plugin in config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "WorkerInteractor" and hasattr(plugin, "torun"):
            with plugin.torun.lock() as queue:
                return [index for index in islice(queue, most) if isinstance(index, int)]
    return []


def make_thread_safe(channel: Any) -> None:
    """execnet lets two threads' messages interleave on a socket."""
    lock, send = threading.RLock(), channel.gateway._send

    def send_alone(*message: object) -> None:
        with lock:
            send(*message)

    channel.gateway._send = send_alone
