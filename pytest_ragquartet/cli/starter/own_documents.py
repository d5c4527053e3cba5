"""Finds the folder that most likely holds the project's documents."""

import os
import re
from itertools import islice
from pathlib import Path

from pytest_ragquartet.documents import PROSE, files_in

_NOT_DOCUMENTS = re.compile(
    r"\..*|_.*|.*\.egg-info|node_modules|build|dist|site|htmlcov|tests?|templates|static|prompts"
    r"|logs?|requirements.*|readme|licen[cs]es?|changelog|contributing|rag-report",
    re.IGNORECASE,
)
# Enough to choose by, and quick in a huge folder.
_MOST_FILES = 2000


def _documents_in(folder: Path) -> int:
    is_environment = any((folder / name).exists() for name in ("pyvenv.cfg", "conda-meta"))
    if is_environment or _NOT_DOCUMENTS.fullmatch(folder.name):
        return 0
    files = (file.relative_to(folder) for file in islice(files_in(folder), _MOST_FILES))
    return sum(
        file.suffix.lower() in PROSE
        and not any(map(_NOT_DOCUMENTS.fullmatch, file.with_suffix("").parts))
        for file in files
    )


def documents_folder(project: Path) -> str | None:
    folders = sorted(filter(Path.is_dir, project.iterdir()))
    counts = {each.name: _documents_in(each) for each in folders if os.access(each, os.X_OK)}
    return max(filter(counts.get, counts), key=counts.__getitem__, default=None)
