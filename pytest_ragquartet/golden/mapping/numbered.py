"""Joins numbered columns, such as `Context 1` and `Context 2`, into one that holds a list."""

import re
from itertools import chain

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.aliases import (
    CONTEXT_IDS,
    GOLD_DOCUMENTS,
    LABELS,
    SOME_CONTEXTS,
    SOME_DOCUMENTS,
    SOME_SOURCE,
)
from pytest_ragquartet.golden.mapping.looks import is_blank, is_placeholder
from pytest_ragquartet.golden.raw import RawRow
from pytest_ragquartet.text import listing

_NUMBERED = re.compile(r"(?P<stem>.{0,80}[^\W\d_])[ _#.-]{0,2}(?P<number>[0-9]{1,3})")
_LISTS = (
    *LABELS,
    "contexts",
    CONTEXT_IDS,
    SOME_CONTEXTS,
    GOLD_DOCUMENTS,
    SOME_DOCUMENTS,
    SOME_SOURCE,
)


def join_numbered(rows: list[RawRow], options: FieldMapping) -> list[str]:
    """Changes the rows in place, and gives the lines that say so."""
    names = set(chain.from_iterable(row.fields for row in rows))
    groups: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        found = None if options.role(name) else _NUMBERED.fullmatch(name)
        if found and found["stem"] not in names and options.role(found["stem"]) in _LISTS:
            groups.setdefault(found["stem"], []).append((int(found["number"]), name))
    lines = []
    for stem, group in sorted(groups.items()):
        columns = [name for _, name in sorted(group)]
        for row in rows:
            cells = [row.fields.pop(name, None) for name in columns]
            filled = [cell for cell in cells if not (is_blank(cell) or is_placeholder(cell))]
            row.fields[stem] = filled or None
        lines.append(f"joined as {stem}: {listing(columns)}")
    return lines
