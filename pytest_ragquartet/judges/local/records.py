"""Spells out JSON and tables as lines of text, each value beside its name."""

import json
import re
from collections.abc import Iterator
from typing import Any

_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_TABLE = re.compile(
    r"^(?=.*?\|)(.*+)\n *\|? *:?-+:? *\|[ |:-]*\n((?:(?=.*?\|).*+\n?)+)", re.MULTILINE
)
# A longer string is prose, which reads better without a label.
_PROSE = 120


def spelled_out(text: str) -> str:
    """The text unchanged, unless it is JSON or holds a Markdown table."""
    if text.lstrip().startswith(("{", "[")):
        for documents in ([text], filter(str.strip, text.splitlines())):
            try:
                return "\n\n".join(_lines([json.loads(each) for each in documents], ()))
            except (ValueError, RecursionError):
                continue
    return _TABLE.sub(_rows, text) if "|" in text else text


def _lines(value: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lines(inner, (*path, _WORD_BREAK.sub(" ", key)))
    elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        for inner in value:
            yield from _lines(inner, path)
    elif isinstance(value, str) and len(value) > _PROSE:
        yield value
    elif value not in (None, "", []):
        label = " ".join(path[-2:])
        yield f"{label}: {_shown(value)}." if label else _shown(value)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(_shown(each) for each in value if each is not None)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value).rstrip(".")


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]


def _rows(table: re.Match[str]) -> str:
    names = _cells(table[1])
    rows = []
    for row in table[2].splitlines():
        cells = _cells(row)
        named = zip(names + [""] * len(cells), cells, strict=False)
        rows.append(", ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell))
    return "".join(f"\n{row.rstrip('.')}.\n" for row in rows) + "\n"
