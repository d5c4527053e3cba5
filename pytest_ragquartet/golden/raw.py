"""What a format's reader gives, and the limits that all readers keep."""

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

# JSON Lines may be in our own shape, and every value of a table is text.
Kind = Literal["lines", "table", "document"]


class Fault(NamedTuple):
    line: int
    message: str


class RawRow(NamedTuple):
    line: int
    fields: dict[str, Any]


class Unreadable(Exception):
    """A fault that ends the reading of a file, or of one value. The loader adds the place."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class NoQuestions(Unreadable):
    """The file is sound, but holds something other than a golden set."""


@dataclass(frozen=True)
class Source:
    kind: Kind
    entries: Iterable[RawRow | Fault]

    def __iter__(self) -> Iterator[RawRow | Fault]:
        return iter(self.entries)


def refusal(name: str, faults: Iterable[Fault]) -> SetupError:
    lines = [f"{name}:{line}: {message}" for line, message in sorted(faults)]
    if hidden := lines[MOST_FAULTS_SHOWN:]:
        lines[MOST_FAULTS_SHOWN:] = [f"{name}: and {len(hidden)} more faults."]
    return SetupError("\n".join(lines))


def check_size(size: int, most: int, what: str = "this file") -> None:
    if size > most:
        raise Unreadable(f"{what} is over the limit of {most // MEGABYTE} MB. Split the set.")


def missing_extra(extra: str) -> Unreadable:
    return Unreadable(f"this format needs an extra: pip install 'pytest-ragquartet[{extra}]'")


def text_lines(path: Path, most: int = MOST_BYTES) -> Iterator[str]:
    """One at a time, since a set can be hundreds of megabytes."""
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
                raise Unreadable("this is a Markdown fence. Remove it, and the last one.", 1)
            # Files that were joined end to end each bring their mark.
            yield line.removeprefix("\ufeff")
