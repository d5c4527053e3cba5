"""Splits a text cell into a list. If the split is not certain, adds a note or raises an error."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pytest_ragquartet.golden.fields_setting import NONE, FieldMapping
from pytest_ragquartet.golden.literals import parse_literal
from pytest_ragquartet.golden.mapping.contents import EXTENSION, FILE_NAME, parsed_sample
from pytest_ragquartet.golden.raw import Unreadable, date_as_id
from pytest_ragquartet.text import shorten

# A pipe between two passages. Pipes in "Plan | Price" or in a table are part of the text.
_JOINING_PIPE = re.compile(r"(?<=[^ \t|])\|(?=[^ \t|])|(?<=[.!?]) \| ")
_TABLE_LINE = re.compile(r"^ *\|.*\| *$|-\|:?-", re.MULTILINE)
_STARTS_A_LIST = re.compile(r"""(array\()?\[\s*(['"{]|[\w.]+\()""")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_DATE = re.compile(r"\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)")
_BULLET = re.compile(r"[-*\u2013\u2022]\s+|\u2022|(?P<number>\d{1,3}[.)]\s+)")
_COMMA = re.compile("[,;\u3001\uff0c\uff1b]")
# These are usually part of a name, so they split only when the pieces are clearly ids.
_WEAK_SEPARATORS = (re.compile(r"\s(?:/|&|\+|and)\s"), re.compile(r"\s"))
_MAY_BE_SEVERAL = re.compile(rf"\s/\s|{EXTENSION}\s.*{EXTENSION}\Z", re.IGNORECASE)
_DECIMAL = re.compile(r"(\d+)\.(\d+)")


def _pieces(text: str, pattern: str | re.Pattern[str]) -> list[str]:
    return [piece for each in re.split(pattern, text) if (piece := each.strip())]


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r""""[^"]+"|'[^']+'""", text) else text


def _split_at(text: str, separator: str) -> list[str]:
    if separator == NONE:
        return [text]
    return _pieces(text, "\n" if separator == "newline" else re.escape(separator))


@dataclass
class Cells:
    """The cells of one column that are not blank. `note` receives each message for the user."""

    values: Sequence[Any]
    field_map: FieldMapping
    note: Callable[[str], None]

    @cached_property
    def _texts(self) -> set[str]:
        return {value.strip() for value in self.values if isinstance(value, str)}

    @cached_property
    def _has_lists(self) -> bool:
        return any(
            isinstance(value, list) or (isinstance(value, str) and _STARTS_A_LIST.match(value))
            for value in self.values
        )

    @cached_property
    def are_lists_of_texts(self) -> bool:
        return all(
            isinstance(value, list) and all(isinstance(each, str) for each in value)
            for value in parsed_sample(self.values)
        )

    @cached_property
    def _has_decimals(self) -> bool:
        """If the column has an id such as "7.1", then "7.0" must not be shortened to "7"."""
        ids = (id_ for text in self._texts for id_ in _pieces(text, r"[|,;\n]"))
        return any((found := _DECIMAL.fullmatch(id_)) and found[2].strip("0") for id_ in ids)

    def written_list(self, text: str) -> Any:
        value = parse_literal(text)
        if value is None and _STARTS_A_LIST.match(text):
            raise Unreadable(
                f"starts as a list, but is cut off or has invalid items: {shorten(text, 60)}. "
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
        if separator := self.field_map.separator:
            return _split_at(text, separator)
        if re.fullmatch(r"\[[^\[]*\]|\{[^{]*,[^{]*\}", text):
            return _pieces(text[1:-1], ",")
        lines = _pieces(text, r"\||[,;]?\n")
        if is_split := "|" in text or "\n" in text:
            self.note('split at "|" or line breaks (fields.separator overrides this)')
        return [
            id_
            for line in lines
            for part in self._between_commas(
                self._without_bullet(line, is_split), may_be_one=is_split
            )
            for id_ in self._split_weakly(part)
        ]

    def _without_bullet(self, line: str, is_one_of_several: bool) -> str:
        """Remove a list bullet. A single line such as "1. Scope" is a heading, and stays."""
        if not (bullet := _BULLET.match(line)):
            return line
        if bullet["number"] and not (is_one_of_several or FILE_NAME.fullmatch(line)):
            return line
        self.note("a list's bullets or numbers were dropped (fields.separator keeps them)")
        return line[bullet.end() :]

    def _between_commas(self, text: str, *, may_be_one: bool) -> list[str]:
        pieces = list(map(_unquoted, _pieces(text, _COMMA)))
        if len(pieces) < 2 or _ROUNDED.fullmatch(text):
            return [text] if len(pieces) > 1 else pieces
        mark = ";" if ";" in text else _COMMA.findall(text)[0]
        if self._are_plainly_ids(text, pieces):
            self.note(f'split at "{mark}" (fields.separator overrides this)')
            return pieces
        if not may_be_one:
            raise Unreadable(
                f'holds "{shorten(text, 60)}", which may be one id or {len(pieces)}. In the '
                f'settings, write fields.separator = "{mark}" to split it, or "{NONE}" not to.'
            )
        self.note(f'a "{mark}" was kept as part of an id (fields.separator overrides this)')
        return [text]

    def _split_weakly(self, text: str) -> list[str]:
        for joint in _WEAK_SEPARATORS:
            pieces = _pieces(text, joint)
            if len(set(pieces)) > 1 and self._are_plainly_ids(text, pieces):
                mark = joint.findall(text)[0]
                self.note(f'split at "{mark}" (fields.separator overrides this)')
                return pieces
        if _MAY_BE_SEVERAL.search(text[:1000]):
            self.note("what may be several ids was read as one (fields.separator splits it)")
        return [text]

    def _are_plainly_ids(self, text: str, pieces: list[str]) -> bool:
        """True if the pieces differ only in numbers, or each is a file or another row's only id."""
        if re.fullmatch(r"\d+(,\d{3})+|\d+,\d+", text):
            return False
        patterns = {re.sub(r"\d+", "0", piece) for piece in pieces}
        return len(patterns) == 1 or all(
            piece in self._texts or FILE_NAME.fullmatch(piece) for piece in pieces
        )

    def tags(self, text: str, *, several: bool) -> list[str]:
        return _pieces(text.strip("[]"), r"[|,;\n]" if several else r"[|;\n]")

    def passages(self, text: str, *, are_labels: bool) -> list[str]:
        if separator := self.field_map.passage_separator:
            return _split_at(text, separator)
        if are_labels and "\n" in text.strip() and not self._has_lists:
            self.note(
                'several lines were read as one passage (fields.passage_separator = "newline" '
                "splits them)"
            )
        if "|" not in text:
            return [text]
        is_whole = self._has_lists or _TABLE_LINE.search(text)
        pieces = [text] if is_whole else _pieces(text, _JOINING_PIPE)
        if len(pieces) > 1:
            self.note(f'split at "|" (fields.passage_separator = "{NONE}" keeps cells whole)')
        if any("|" in piece for piece in pieces):
            self.note('a "|" was kept as text (fields.passage_separator = "|" splits at each)')
        return pieces
