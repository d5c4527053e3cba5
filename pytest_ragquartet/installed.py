"""Tells an installed library's files from the user's own."""

from pathlib import Path


def is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
