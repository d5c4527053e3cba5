"""The types, errors and size limits that all readers share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.text import well_formed

MEGABYTE = 1_000_000
MOST_BYTES = 1000 * MEGABYTE
MOST_ROWS = 1_000_000
MOST_LEVELS = 100
MOST_FAULTS_SHOWN = 100
TOO_DEEP = f"nested too deeply (over {MOST_LEVELS} levels). Flatten the row."
EXAMPLE_ROW = '{"question": "How long do I have to return a bike?", "relevant_ids": ["returns"]}'
# What a table's column is called if it has no header.
UNNAMED = "unnamed column"

Fields = dict[str, Any]
# "lines" (JSON Lines) may be in our own shape and need no conversion. A "table" holds only text.
Kind = Literal["lines", "table", "document"]


class Fault(NamedTuple):
    line: int
    message: str


class RawRow(NamedTuple):
    line: int
    fields: Fields


Entries = Iterator[RawRow | Fault]


class Unreadable(Exception):
    """A file or a value cannot be read. `in_file` adds the file's name to the message."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def in_file(self, name: object) -> SetupError:
        return SetupError(f"{name}:{self.line}: {self}" if self.line else f"{name}: {self}")


class NoQuestions(Unreadable):
    """The file is valid, but it is not a golden set."""


@dataclass(frozen=True)
class Source:
    kind: Kind
    entries: Entries

    def __iter__(self) -> Entries:
        return self.entries


def setup_error(name: str, faults: Iterable[Fault]) -> SetupError:
    lines = [f"{name}:{line}: {message}" for line, message in sorted(faults)]
    if hidden := lines[MOST_FAULTS_SHOWN:]:
        lines[MOST_FAULTS_SHOWN:] = [f"{name}: and {len(hidden)} more faults."]
    return SetupError("\n".join(lines))


def check_size(size: int, most: int, what: str = "this file") -> None:
    if size > most:
        raise Unreadable(f"{what} is over the limit of {most // MEGABYTE} MB. Split the set.")


def check_rows(count: int) -> None:
    if count > MOST_ROWS:
        raise Unreadable(f"this file is over the limit of {MOST_ROWS:,} rows. Split the set.")


def text_lines(path: Path, most: int = MOST_BYTES) -> Iterator[str]:
    """Yield the file's lines one at a time, since a set can be hundreds of megabytes."""
    check_size(path.stat().st_size, most)
    # Bytes that are not UTF-8 come through as surrogates, so that their line is known.
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if well_formed(line) != line:
                raise Unreadable(
                    'this is not UTF-8 text. Save it as UTF-8 (in Excel, as "CSV UTF-8").', number
                )
            if "\0" in line:
                raise Unreadable(
                    "this is not UTF-8 text, or holds a NUL character. Save it as plain UTF-8.",
                    number,
                )
            if number == 1 and line.startswith("```"):
                raise Unreadable(
                    "this is a Markdown fence (```). Remove the fences around the rows.", 1
                )
            # Files that were joined together can have a byte order mark on any line.
            yield line.removeprefix("\ufeff")


def date_as_id(text: str) -> str:
    return (
        f"holds the date {text}, which is how a spreadsheet reads an id such as 3-4. Format the "
        "column as text, and enter the id again."
    )
