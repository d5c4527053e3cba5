"""Paths as node ids, messages and stored files show them."""

import os
from pathlib import Path

import pytest


def relative(path: Path, folder: Path) -> str:
    same_drive = path.anchor == folder.anchor
    return Path(os.path.relpath(path, folder) if same_drive else path).as_posix()


def shown_path(config: pytest.Config, path: Path) -> str:
    return relative(path, config.rootpath)
