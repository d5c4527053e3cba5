"""Finds the conftest.py that serves a golden set, wherever the two lie in the project."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.options import argument_paths
from pytest_ragquartet.settings import Settings, nearest_settings
from pytest_ragquartet.tracebacks import raised

# Conftests are read, not imported: importing one of another project could do harm.
_PIPELINE = re.compile(rb"^[^#\n]*\brag_pipeline\b", re.MULTILINE)
_HOOKS = re.compile(rb"^[^#\n]*\bpytest_ragquartet_", re.MULTILINE)


def project_folder(config: pytest.Config, settings: Settings) -> Path:
    inside_rootdir = settings.folder.is_relative_to(config.rootpath)
    return settings.folder if inside_rootdir else config.rootpath


def serving_folder(config: pytest.Config, golden: Path, settings: Settings) -> Path | None:
    """The folder of the conftest with the pipeline or, failing that, with our hooks."""
    above = compat.folders_down_to(config, golden.parent)[::-1]
    for sign in (_PIPELINE, _HOOKS) if settings.uses_fixture else (_HOOKS,):
        for folder in above:
            if _conftest_shows(folder, sign):
                return folder
        project = _folders_of(project_folder(config, settings), config.getini("norecursedirs"))
        if found := [folder for folder in project if _conftest_shows(folder, sign)]:
            return _nearest(config, golden, found)
    return None


def has_pipeline_fixture(folder: Path) -> bool:
    return _conftest_shows(folder, _PIPELINE)


def _conftest_shows(folder: Path, sign: re.Pattern[bytes]) -> bool:
    conftest = folder / "conftest.py"
    return conftest.is_file() and sign.search(conftest.read_bytes()) is not None


def _folders_of(project: Path, ignored: Sequence[str]) -> Iterator[Path]:
    """Those that hold a conftest, leaving out environments and projects with their own settings."""
    for name, subfolders, files in os.walk(project):
        folder = Path(name)
        own = nearest_settings(folder) if folder != project and "pyproject.toml" in files else None
        if "pyvenv.cfg" in files or "conda-meta" in subfolders or (own and own.folder == folder):
            subfolders.clear()
            continue
        subfolders[:] = [sub for sub in subfolders if not any(fnmatch(sub, p) for p in ignored)]
        if "conftest.py" in files:
            yield folder


def _nearest(config: pytest.Config, golden: Path, folders: Sequence[Path]) -> Path:
    collected = argument_paths(config)

    def distance(folder: Path) -> tuple[int, bool, int]:
        shared = len({folder, *folder.parents}.intersection(golden.parents))
        in_run = any(folder.is_relative_to(p) or p.is_relative_to(folder) for p in collected)
        return -shared, not in_run, len(folder.parts)

    least = min(map(distance, folders))
    nearest = sorted(folder for folder in folders if distance(folder) == least)
    if len(nearest) > 1:
        raise SetupError(
            f"{golden} could be served by the conftest.py of {' or '.join(map(str, nearest))}.\n"
            "Name one of these folders on the command line, or move the golden file into it."
        )
    return nearest[0]


def load(config: pytest.Config, folder: Path) -> None:
    """Before pytest would, since the hooks in there decide which settings and rows are valid."""
    try:
        compat.load_conftests(config, folder)
    except (Exception, pytest.skip.Exception) as error:
        cause = getattr(error, "cause", error)
        raise SetupError(raised(f"Loading the conftest.py for {folder}", cause)) from None
