"""Splits one text cell into a list. If the split is in doubt, raises an error."""

import re
from collections.abc import Callable
from typing import Any

from pytest_ragquartet.golden.fields_setting import NONE
from pytest_ragquartet.golden.literals import parse_literal
from pytest_ragquartet.golden.mapping.contents import EXTENSION, FILE_NAME
from pytest_ragquartet.golden.raw import Unreadable, date_as_id
from pytest_ragquartet.text import shorten

# Receives a message on how the cell was read.
Note = Callable[[str], None]
SPLIT_AT_PIPE = f'split at "|" (fields.passage_separator = "{NONE}" keeps cells whole)'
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


def _pieces(text: str, pattern: str | re.Pattern[str]) -> list[str]:
    return [piece for each in re.split(pattern, text) if (piece := each.strip())]


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r""""[^"]+"|'[^']+'""", text) else text


def _split_at(text: str, separator: str) -> list[str]:
    if separator == NONE:
        return [text]
    return _pieces(text, "\n" if separator == "newline" else re.escape(separator))


def written_list(text: str) -> Any:
    value = parse_literal(text)
    if value is None and _STARTS_A_LIST.match(text):
        raise Unreadable(
            f"starts as a list, but is cut off or has invalid items: {shorten(text, 60)}. "
            'Write it as ["...", "..."]. A spreadsheet cuts a cell off at 32,767 characters.'
        )
    return value


def check_id(text: str) -> None:
    if _ROUNDED.fullmatch(text):
        raise Unreadable(
            f"holds {text}, a long number that a spreadsheet has rounded. Format the column "
            "as text, and enter the id again."
        )
    if _DATE.fullmatch(text):
        raise Unreadable(date_as_id(text))


def split_ids(text: str, separator: str | None, note: Note) -> list[str]:
    if separator:
        return _split_at(text, separator)
    if re.fullmatch(r"\[[^\[]*\]|\{[^{]*,[^{]*\}", text):
        return _pieces(text[1:-1], ",")
    ids = []
    for line in (lines := _pieces(text, r"\||[,;]?\n")):
        bullet = _BULLET.match(line)
        # A single line such as "1. Scope" is a heading, and keeps its number.
        if bullet and (not bullet["number"] or len(lines) > 1 or FILE_NAME.fullmatch(line)):
            note("a list's bullets or numbers were dropped (fields.separator keeps them)")
            line = line[bullet.end() :]
        ids += _ids_in_line(line, has_pipes="|" in text, whole="newline" if lines[1:] else NONE)
    if len(ids) > 1:
        note("split into several ids (fields.separator overrides this)")
    return ids


def _ids_in_line(text: str, *, has_pipes: bool, whole: str) -> list[str]:
    if _ROUNDED.fullmatch(text):
        return [text]
    pieces = list(map(_unquoted, _pieces(text, _COMMA)))
    if len(pieces) > 1:
        if _are_plainly_ids(text, pieces):
            return [
                id_ for each in pieces for id_ in _ids_in_line(each, has_pipes=False, whole=whole)
            ]
        mark = ";" if ";" in text else _COMMA.findall(text)[0]
    else:
        text = "".join(pieces)
        for joint in _WEAK_SEPARATORS:
            if len(set(parts := _pieces(text, joint))) > 1 and _are_plainly_ids(text, parts):
                return parts
        if not _MAY_BE_SEVERAL.search(text[:1000]):
            return pieces
        mark = " / " if " / " in text else " "
    if has_pipes:
        return [text]
    raise Unreadable(
        f'holds "{shorten(text, 60)}", which may be one id or {len(_split_at(text, mark))}. In the '
        f'settings, write fields.separator = "{mark}" to split it, or "{whole}" not to.'
    )


def _are_plainly_ids(text: str, pieces: list[str]) -> bool:
    """True if the pieces differ only in their numbers, or if each is a file."""
    if re.fullmatch(r"\d+(,\d{3})+|\d+,\d+", text):
        return False
    patterns = {re.sub(r"\d+", "0", piece) for piece in pieces}
    return len(patterns) == 1 or all(map(FILE_NAME.fullmatch, pieces))


def split_tags(text: str, *, several: bool) -> list[str]:
    return _pieces(text.strip("[]"), r"[|,;\n]" if several else r"[|;\n]")


def split_rules(text: str, note: Note, *, by_line: bool) -> list[str]:
    """Commas and semicolons are part of a text."""
    pieces = _pieces(text, r"[|\n]" if by_line else r"\|")
    if len(pieces) == 1:
        return pieces
    note('split into several texts (a list, as in ["a|b"], keeps a text whole)')
    return [piece[found.end() :] if (found := _BULLET.match(piece)) else piece for piece in pieces]


def split_passages(text: str, separator: str | None, note: Note) -> list[str]:
    if separator:
        return _split_at(text, separator)
    if "|" not in text:
        return [text]
    pieces = [text] if _TABLE_LINE.search(text) else _pieces(text, _JOINING_PIPE)
    if len(pieces) > 1:
        note(SPLIT_AT_PIPE)
    if any("|" in piece for piece in pieces):
        note('a "|" was kept as text (fields.passage_separator = "|" splits at each)')
    return pieces
