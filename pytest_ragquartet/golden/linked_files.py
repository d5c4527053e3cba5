"""Replaces a value such as `file://docs/returns.md` with that file's text."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from pytest_ragquartet.golden.raw import MEGABYTE, Fields, Unreadable, check_size
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.text import counted, shorten

# A path with spaces must end in a suffix, so that a sentence about "file://" stays text.
LINK = re.compile(r"file://(\S+|\S.*\.\w{1,5})")
# Ids can be addresses, and a recorded answer is what the pipeline said. So both stay as they are.
_TEXT_FIELDS = ("question", "reference", "references", "evidence", "contexts")
# promptfoo runs such a file, and uses what it returns.
_SCRIPT = re.compile(r"\.(py|[cm]?[jt]s)(:\w+)?\Z", re.IGNORECASE)
_MOST_BYTES = 10 * MEGABYTE


class LinkedFiles:
    """Paths start at `folder`. The text goes to the judge, so only `project`'s files are read."""

    def __init__(self, folder: Path, project: Path) -> None:
        self._folder, self._project = folder, project.resolve()
        self._texts: dict[str, str] = {}

    def notes(self) -> list[str]:
        count = counted(len(self._texts), "file")
        return [f"file:// values were replaced by the text of {count}"] if self._texts else []

    def read_into(self, fields: Fields, columns: Mapping[str, str]) -> Iterator[str]:
        """Change `fields` in place, and yield a message for each file that cannot be read."""
        for name in filter(fields.__contains__, _TEXT_FIELDS):
            try:
                fields[name] = self._replaced(fields[name])
            except Unreadable as fault:
                yield f'"{columns.get(name) or columns.get("reference", name)}" {fault}'

    def _replaced(self, value: object) -> object:
        if isinstance(value, list):
            return list(map(self._replaced, value))
        if not isinstance(value, str) or not (link := LINK.fullmatch(value.strip())):
            return value
        if link[1] not in self._texts:
            try:
                self._texts[link[1]] = self._read(link[1])
            except Unreadable as fault:
                raise Unreadable(f"names {shorten(link[0], 100)}, but {fault}") from None
        return self._texts[link[1]]

    def _read(self, name: str) -> str:
        if _SCRIPT.search(name):
            raise Unreadable("scripts are not run. Put the text in the row, or in a text file.")
        try:
            path = (self._folder / name).resolve()
            self._check(path)
            text = portable(path.read_bytes().decode("utf-8-sig")).strip()
        except UnicodeDecodeError:
            text = "\0"
        except (OSError, ValueError, RuntimeError):
            raise Unreadable("it cannot be read. Check its path and its permissions.") from None
        if "\0" in text:
            raise Unreadable("it is not UTF-8 text. Save its text as UTF-8, and name that file.")
        if not text:
            raise Unreadable("it is empty. Add the text, or remove the value.")
        return text

    def _check(self, path: Path) -> None:
        if not path.is_relative_to(self._project):
            raise Unreadable(f"it is outside the project's folder, {self._project}. Copy it there.")
        if any(part.startswith(".") for part in path.relative_to(self._project).parts):
            raise Unreadable(
                "hidden files are not read. Put the text in a file that is not hidden."
            )
        if not path.is_file():
            raise Unreadable("there is no such file. Write its path from the golden file's folder.")
        check_size(path.stat().st_size, _MOST_BYTES, "it")
