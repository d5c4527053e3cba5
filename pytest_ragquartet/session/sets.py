"""Loads the golden sets of a pytest run, and places each in the project's folders."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import Case
from pytest_ragquartet.run import conftests
from pytest_ragquartet.run.baselines import BaselineFiles
from pytest_ragquartet.run.golden_set import Corpora, GoldenSet, load_set
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.flag_settings import golden_files, same_command
from pytest_ragquartet.session.gc_freeze import frozen_gc
from pytest_ragquartet.session.options import argument_paths
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.tracebacks import raised


@dataclass(frozen=True, kw_only=True, eq=False)
class PlacedSet(GoldenSet):
    project_dir: Path
    # The folder of the conftest that serves the set, if one was found.
    conftest_dir: Path | None
    # The built-in items see the fixtures of this folder.
    fixture_dir: Path
    # The user's tests run on the set if they lie in this folder.
    test_dir: Path

    def rows(self) -> list["Row"]:
        return [Row(self, case) for case in self.cases]


class Row(NamedTuple):
    golden: PlacedSet
    case: Case

    @property
    def place(self) -> str:
        return f"{self.golden.name}:{self.case.line}"

    def __repr__(self) -> str:
        return f"<row {self.place}>"


def load_sets(session: pytest.Session) -> list[PlacedSet]:
    """The faults of all the sets are raised together."""
    config, sets, faults = session.config, [], []
    update = same_command(config, "--rag-update-baseline", on_all_rows=True)
    baselines, corpora = BaselineFiles(config.rootpath, update), Corpora()
    for path, settings in golden_files(config).items():
        try:
            sets.append(_load(session, path, settings, baselines, corpora))
        except SetupError as fault:
            faults.append(str(fault))
    if faults:
        raise SetupError("\n".join(dict.fromkeys(faults)))
    return sets


def _load(
    session: pytest.Session,
    path: Path,
    settings: Settings,
    baselines: BaselineFiles,
    corpora: Corpora,
) -> PlacedSet:
    config, root = session.config, session.config.rootpath
    project = settings.folder if settings.folder.is_relative_to(root) else root
    conftest_dir = _conftest_dir(config, path, settings, project)
    test_dir = conftest_dir or project
    fixture_dir = path.parent if path.is_relative_to(test_dir) and path.is_file() else test_dir
    if project.is_relative_to(test_dir) or not test_dir.is_relative_to(root):
        test_dir = project
    try:
        # Earlier than pytest would, since their hooks decide which settings and rows are valid.
        compat.load_conftests(config, fixture_dir)
    except (Exception, pytest.skip.Exception) as error:
        cause = getattr(error, "cause", error)
        raise SetupError(raised(f"Loading the conftest.py for {fixture_dir}", cause)) from None
    with frozen_gc(config):
        golden = load_set(path, settings, session.gethookproxy(fixture_dir), baselines, corpora)
    return PlacedSet(
        **vars(golden),
        project_dir=project,
        conftest_dir=conftest_dir,
        fixture_dir=fixture_dir,
        test_dir=test_dir,
    )


def _conftest_dir(
    config: pytest.Config, golden: Path, settings: Settings, project: Path
) -> Path | None:
    """The folder of the conftest with the pipeline or, if there is none, with our hooks."""
    above, ignored = compat.folders_down_to(config, golden.parent), config.getini("norecursedirs")
    signs = [conftests.PIPELINE, conftests.HOOKS] if settings.uses_fixture else [conftests.HOOKS]
    found = (
        conftests.find_conftest(sign, golden, above, project, ignored, argument_paths(config))
        for sign in signs
    )
    return next(filter(None, found), None)
