"""Marks the cache as generated, so that GitHub and GitLab fold its files in a review."""

import re
from os.path import normpath
from pathlib import Path

from pytest_ragquartet.settings import Settings


def attributes_to_add(file: Path, settings: Settings) -> str | None:
    """The line for .gitattributes. None if it has one for the cache, or cannot take one."""
    cache = Path(normpath(settings.cache_path))
    if not cache.is_relative_to(file.parent) or file.is_symlink() or file.is_dir():
        return None
    # A pattern ends at a space, and other marks have a meaning there.
    folder = re.sub(r"[\s\"*\[\\]", "?", cache.relative_to(file.parent).as_posix(), flags=re.ASCII)
    # Only the entries, since the baseline and the overrules may be in the same folder.
    pattern = f"/{folder}/??/*.json".removeprefix("/." if folder == "." else "")
    before = file.read_bytes().decode(errors="replace") if file.exists() else ""
    has_choice = re.search(rf"(?m)^/?{re.escape(folder)}/.*-generated", before)
    # A file with zero bytes is UTF-16, and a line in UTF-8 would spoil it.
    if has_choice or pattern in before or "\0" in before:
        return None
    end = "\r\n" if "\r\n" in before else "\n"
    gap = end if before and not before.endswith("\n") else ""
    return f"{gap}{pattern} linguist-generated gitlab-generated{end}"
