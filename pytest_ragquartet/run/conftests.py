"""Finds the conftest.py that serves a golden set, wherever the two lie in the project."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.settings import nearest_settings

# We search the text and do not import: importing another project's conftest could do harm.
PIPELINE = re.compile(rb"^[^#\n]*\brag_pipeline\b", re.MULTILINE)
HOOKS = re.compile(rb"^[^#\n]*\bpytest_ragquartet_", re.MULTILINE)
# pytest's default for `norecursedirs`.
_IGNORED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")


def conftest_has(folder: Path, sign: re.Pattern[bytes]) -> bool:
    conftest = folder / "conftest.py"
    return conftest.is_file() and sign.search(conftest.read_bytes()) is not None


def find_conftest(
    sign: re.Pattern[bytes],
    golden: Path,
    above: Sequence[Path],
    project: Path,
    ignored: Sequence[str] = _IGNORED,
    preferred: Sequence[Path] = (),
) -> Path | None:
    """The folder of the nearest conftest with `sign`: `above` the file, or else in the project."""
    for folder in reversed(above):
        if conftest_has(folder, sign):
            return folder
    found = [folder for folder in _folders_of(project, ignored) if conftest_has(folder, sign)]
    return _nearest(golden, found, preferred) if found else None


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


def _nearest(golden: Path, folders: Sequence[Path], preferred: Sequence[Path]) -> Path:
    def distance(folder: Path) -> tuple[int, bool, int]:
        shared = len({folder, *folder.parents}.intersection(golden.parents))
        is_preferred = any(folder.is_relative_to(p) or p.is_relative_to(folder) for p in preferred)
        return -shared, not is_preferred, len(folder.parts)

    least = min(map(distance, folders))
    nearest = sorted(folder for folder in folders if distance(folder) == least)
    if len(nearest) > 1:
        raise SetupError(
            f"{golden} could be served by the conftest.py of {' or '.join(map(str, nearest))}.\n"
            "Name one of these folders on the command line, or move the golden file into it."
        )
    return nearest[0]
