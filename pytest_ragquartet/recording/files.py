"""Finds and hashes the files that a recorded function depends on."""

import contextlib
import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path


def file_hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def files_in(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The files in it, through links too, but not around a circle of links."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from files_in(path, above | {real})
        elif path.is_file():
            yield path


def content_hashes(path: Path) -> object:
    if path.is_file():
        return file_hash(path)
    return {file.relative_to(path).as_posix(): file_hash(file) for file in files_in(path)}


def matching(pattern: str, folders: Iterable[Path]) -> dict[str, object]:
    """What a glob matches, in the first folder where it matches anything."""
    for folder in folders:
        # Unlike `Path.glob`, this follows links and takes absolute patterns.
        names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        paths = [folder / name for name in names if "__pycache__" not in Path(name).parts]
        if found := [path for path in paths if path.exists()]:
            return {
                Path(os.path.relpath(path, folder)).as_posix(): content_hashes(path)
                for path in found
            }
    return {}


def existing(name: str | PathLike[str], folders: Iterable[Path]) -> Path | None:
    for folder in folders:
        # Most strings are not paths, and the system rejects very long ones.
        with contextlib.suppress(OSError, ValueError):
            if (folder / name).exists():
                return folder / name
    return None
