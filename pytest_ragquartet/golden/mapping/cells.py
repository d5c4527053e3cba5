"""Splits a cell that joins a list into one text, and says so or refuses where that is in doubt."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from pytest_ragquartet.golden.fields_setting import NONE, FieldMapping
from pytest_ragquartet.golden.mapping.literals import literal
from pytest_ragquartet.golden.mapping.looks import EXTENSION, FILE_NAME, parsed_sample
from pytest_ragquartet.golden.raw import Unreadable
from pytest_ragquartet.text import shorten

# A passage's own pipes have spaces around them, as in "Plan | Price", or draw a table.
_JOINING_PIPE = re.compile(r"(?<=[^ \t|])\|(?=[^ \t|])|(?<=[.!?]) \| ")
_TABLE_LINE = re.compile(r"^ *\|.*\| *$|-\|:?-", re.MULTILINE)
_STARTS_A_LIST = re.compile(r"""(array\()?\[\s*(['"{]|[\w.]+\()""")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_DATE = re.compile(r"\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)")
_BULLET = re.compile(r"[-*\u2013\u2022]\s+|\u2022|(?P<number>\d{1,3}[.)]\s+)")
_COMMA = re.compile("[,;\u3001\uff0c\uff1b]")
# These join ids only where that is plain, as most are part of a name.
_LOOSE_JOINTS = (re.compile(r"\s(?:/|&|\+|and)\s"), re.compile(r"\s"))
_MAY_BE_SEVERAL = re.compile(rf"\s/\s|{EXTENSION}\s.*{EXTENSION}\Z", re.IGNORECASE)
_DECIMAL = re.compile(r"(\d+)\.(\d+)")


def _pieces(text: str, pattern: str | re.Pattern[str]) -> list[str]:
    return [piece for each in re.split(pattern, text) if (piece := each.strip())]


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r""""[^"]+"|'[^']+'""", text) else text


def _split_as_told(text: str, separator: str) -> list[str]:
    if separator == NONE:
        return [text]
    return _pieces(text, "\n" if separator == "newline" else re.escape(separator))


def date_as_id(text: str) -> str:
    return (
        f"holds the date {text}, which is how a spreadsheet reads an id such as 3-4. Format the "
        "column as text, and enter the id again."
    )


class Cells:
    """The text cells of one column. `note` takes what the user should know of a cell's reading."""

    def __init__(
        self,
        values: Callable[[], Sequence[Any]],
        options: FieldMapping,
        note: Callable[[str], None],
    ) -> None:
        self._values, self._options, self._note = values, options, note

    @cached_property
    def _texts(self) -> list[str]:
        return [value.strip() for value in self._values() if isinstance(value, str)]

    @cached_property
    def _lone(self) -> frozenset[str]:
        return frozenset(self._texts)

    @cached_property
    def _has_lists(self) -> bool:
        return any(
            isinstance(value, list) or (isinstance(value, str) and _STARTS_A_LIST.match(value))
            for value in self._values()
        )

    @cached_property
    def are_lists_of_texts(self) -> bool:
        return all(
            isinstance(value, list) and all(isinstance(each, str) for each in value)
            for value in parsed_sample(self._values())
        )

    @cached_property
    def _has_decimals(self) -> bool:
        """Beside the section "7.1", "7.0" is no number that a spreadsheet has padded."""
        ids = (id_ for text in self._texts for id_ in _pieces(text, r"[|,;\n]"))
        return any((found := _DECIMAL.fullmatch(id_)) and found[2].strip("0") for id_ in ids)

    def written_list(self, text: str) -> Any:
        value = literal(text)
        if value is None and _STARTS_A_LIST.match(text):
            raise Unreadable(
                f"starts as a list, but is not a whole one of plain values: {shorten(text, 60)}. "
                'Write it as ["...", "..."]. A spreadsheet cuts a cell off at 32,767 characters.'
            )
        return value

    def id(self, text: str) -> str:
        if _ROUNDED.fullmatch(text):
            raise Unreadable(
                f"holds {text}, a long number that a spreadsheet has rounded. Format the column "
                "as text, and enter the id again."
            )
        if _DATE.fullmatch(text):
            raise Unreadable(date_as_id(text))
        padded = _DECIMAL.fullmatch(text)
        return padded[1] if padded and not self._has_decimals else text

    def ids(self, text: str) -> list[str]:
        if separator := self._options.separator:
            return _split_as_told(text, separator)
        if re.fullmatch(r"\[[^\[]*\]|\{[^{]*,[^{]*\}", text):
            return _pieces(text[1:-1], ",")
        lines = _pieces(text, r"\||[,;]?\n")
        if is_split := "|" in text or "\n" in text:
            self._note('split at "|" or line breaks (fields.separator overrides this)')
        return [
            id_
            for line in lines
            for part in self._between_commas(self._unlisted(line, is_split), may_be_one=is_split)
            for id_ in self._loosely_joined(part)
        ]

    def _unlisted(self, line: str, is_one_of_several: bool) -> str:
        """Without its bullet. Alone, "1. Scope" is a heading."""
        if not (bullet := _BULLET.match(line)):
            return line
        if bullet["number"] and not (is_one_of_several or FILE_NAME.fullmatch(line)):
            return line
        self._note("a list's bullets or numbers were dropped (fields.separator keeps them)")
        return line[bullet.end() :]

    def _between_commas(self, text: str, *, may_be_one: bool) -> list[str]:
        pieces = list(map(_unquoted, _pieces(text, _COMMA)))
        if len(pieces) < 2 or _ROUNDED.fullmatch(text):
            return [text] if len(pieces) > 1 else pieces
        mark = ";" if ";" in text else _COMMA.findall(text)[0]
        if self._are_plainly_ids(text, pieces):
            self._note(f'split at "{mark}" (fields.separator overrides this)')
            return pieces
        if not may_be_one:
            raise Unreadable(
                f'holds "{shorten(text, 60)}", which may be one id or {len(pieces)}. In the '
                f'settings, write fields.separator = "{mark}" to split it, or "{NONE}" not to.'
            )
        self._note(f'a "{mark}" was kept as part of an id (fields.separator overrides this)')
        return [text]

    def _loosely_joined(self, text: str) -> list[str]:
        for joint in _LOOSE_JOINTS:
            pieces = _pieces(text, joint)
            if len(set(pieces)) > 1 and self._are_plainly_ids(text, pieces):
                mark = joint.findall(text)[0]
                self._note(f'split at "{mark}" (fields.separator overrides this)')
                return pieces
        if _MAY_BE_SEVERAL.search(text[:1000]):
            self._note("what may be several ids was read as one (fields.separator splits it)")
        return [text]

    def _are_plainly_ids(self, text: str, pieces: list[str]) -> bool:
        """Each is a file, or a row's only id, or all are one name with different numbers."""
        if re.fullmatch(r"\d+(,\d{3})+|\d+,\d+", text):
            return False
        patterns = {re.sub(r"\d+", "0", piece) for piece in pieces}
        return len(patterns) == 1 or all(
            piece in self._lone or FILE_NAME.fullmatch(piece) for piece in pieces
        )

    def tags(self, text: str, *, several: bool) -> list[str]:
        return _pieces(text.strip("[]"), r"[|,;\n]" if several else r"[|;\n]")

    def passages(self, text: str, *, are_labels: bool) -> list[str]:
        if separator := self._options.passage_separator:
            return _split_as_told(text, separator)
        if are_labels and "\n" in text.strip() and not self._has_lists:
            self._note(
                'several lines were read as one passage (fields.passage_separator = "newline" '
                "splits them)"
            )
        if "|" not in text:
            return [text]
        is_whole = self._has_lists or _TABLE_LINE.search(text)
        pieces = [text] if is_whole else _pieces(text, _JOINING_PIPE)
        if len(pieces) > 1:
            self._note(f'split at "|" (fields.passage_separator = "{NONE}" keeps cells whole)')
        if any("|" in piece for piece in pieces):
            self._note('a "|" was kept as text (fields.passage_separator = "|" splits at each)')
        return pieces
