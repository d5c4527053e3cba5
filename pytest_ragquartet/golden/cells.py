"""Splits a cell that joins a list into one text, and says so or refuses where that is in doubt."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from pytest_ragquartet.golden.literals import literal
from pytest_ragquartet.golden.options import NONE, Options
from pytest_ragquartet.golden.rows import Unreadable
from pytest_ragquartet.text import shorten

FILE_NAME = re.compile(
    r"https?://\S+|s3://.+|.{1,200}\.(pdf|md|mdx|txt|html?|docx?|pptx?|xlsx?|csv|json|rst)(#\S*)?",
    re.IGNORECASE,
)
# A passage's own pipes have spaces around them, as in "Plan | Price", or draw a table.
_JOINING_PIPE = re.compile(r"(?<=[^ \t|])\|(?=[^ \t|])|(?<=[.!?]) \| ")
_TABLE_LINE = re.compile(r"^ *\|.*\| *$|-\|:?-", re.MULTILINE)
_STARTS_A_LIST = re.compile(r"""(array\()?\[\s*(['"{]|[\w.]+\()""")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_DECIMAL = re.compile(r"(\d+)\.(\d+)")


def _pieces(text: str, pattern: str | re.Pattern[str]) -> list[str]:
    return [piece for each in re.split(pattern, text) if (piece := each.strip())]


def _split_as_told(text: str, separator: str) -> list[str]:
    if separator == NONE:
        return [text]
    return _pieces(text, "\n" if separator == "newline" else re.escape(separator))


class Cells:
    """The text cells of one column. `note` takes what the user should know of a cell's reading."""

    def __init__(
        self, values: Callable[[], Sequence[Any]], options: Options, note: Callable[[str], None]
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
        padded = _DECIMAL.fullmatch(text)
        return padded[1] if padded and not self._has_decimals else text

    def ids(self, text: str) -> list[str]:
        if separator := self._options.separator:
            return _split_as_told(text, separator)
        if text.startswith("[") and text.endswith("]") and text.count("[") == 1:
            return _pieces(text[1:-1], ",")
        if "|" in text or "\n" in text:
            self._note('split at "|" or line breaks (fields.separator overrides this)')
            return _pieces(text, r"\||[,;]?\n")
        pieces = _pieces(text, "[,;]")
        if len(pieces) < 2 or _ROUNDED.fullmatch(text):
            return [text] if len(pieces) > 1 else pieces
        mark = ";" if ";" in text else ","
        if not self._are_plainly_ids(text, pieces):
            raise Unreadable(
                f'holds "{shorten(text, 60)}", which may be one id or {len(pieces)}. In the '
                f'settings, write fields.separator = "{mark}" to split it, or "{NONE}" not to.'
            )
        self._note(f'split at "{mark}" (fields.separator overrides this)')
        return pieces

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

    def passages(self, text: str) -> list[str]:
        if separator := self._options.passage_separator:
            return _split_as_told(text, separator)
        if "|" not in text:
            return [text]
        is_whole = self._has_lists or _TABLE_LINE.search(text)
        pieces = [text] if is_whole else _pieces(text, _JOINING_PIPE)
        if len(pieces) > 1:
            self._note(f'split at "|" (fields.passage_separator = "{NONE}" keeps cells whole)')
        if any("|" in piece for piece in pieces):
            self._note('a "|" was kept as text (fields.passage_separator = "|" splits at each)')
        return pieces
