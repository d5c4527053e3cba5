"""Joins what a file spreads out: numbered columns, and the lines of one question."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from pytest_ragquartet.golden.aliases import (
    CONTEXT_IDS,
    DOCUMENT_ROLES,
    GRADE,
    RETRIEVAL_LABELS,
    SOME_CONTEXTS,
    fold,
)
from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.contents import is_blank, is_empty, parse_grade
from pytest_ragquartet.golden.raw import Fault, Fields, RawRow, Unreadable
from pytest_ragquartet.model import RULES, canonical_id
from pytest_ragquartet.text import counted, listing

_NUMBERED = re.compile(r"(?P<stem>.{0,80}[^\W\d_])[ _#.-]{0,2}(?P<number>[0-9]{1,3})")
_LISTS = (*RETRIEVAL_LABELS, *DOCUMENT_ROLES, "contexts", CONTEXT_IDS, SOME_CONTEXTS)


def join_numbered_columns(rows: list[RawRow], field_map: FieldMapping) -> list[str]:
    """Join columns such as `Context 1` and `Context 2` in place. Return notes that say so."""
    joined: dict[str, dict[str, None]] = {}

    @cache
    def groups_among(names: tuple[str, ...]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        matches = [_NUMBERED.fullmatch(name) for name in names if not field_map.role(name)]
        for found in sorted(filter(None, matches), key=lambda each: int(each["number"])):
            if found["stem"] not in names and field_map.role(found["stem"]) in (*_LISTS, *RULES):
                groups.setdefault(found["stem"], []).append(found[0])
                joined.setdefault(found["stem"], {})[found[0]] = None
        return groups

    for _, row in rows:
        for stem, columns in groups_among(tuple(row)).items():
            row[stem] = [cell for cell in map(row.pop, columns) if not is_empty(cell)] or None
    return [f"joined as {stem}: {listing(columns)}" for stem, columns in sorted(joined.items())]


def join_passage_lines(
    rows: list[RawRow], field_map: FieldMapping, is_graded: Callable[[RawRow], bool]
) -> list[str]:
    """Join, in place, the lines that share an id and hold one passage each. Return a note."""
    role = cache(field_map.role)
    groups: dict[object, list[RawRow]] = {}
    for at, row in enumerate(rows):
        ids = (canonical_id(cell) for name, cell in row.fields.items() if role(name) == "id")
        key = () if "id" in field_map.unread else tuple(filter(None, ids))
        groups.setdefault(key or at, []).append(row)
    joined, gone = {}, set[int]()
    for first, *others in groups.values():
        if others and (fields := _as_one_row([first, *others], role, is_graded)):
            joined[id(first)] = RawRow(first.line, fields)
            gone.update(map(id, others))
    rows[:] = [joined.get(id(row), row) for row in rows if id(row) not in gone]
    lines, count = len(joined) + len(gone), counted(len(joined), "row")
    return [f"{lines} lines with one passage each were joined into {count}"] if joined else []


def _as_one_row(
    lines: list[RawRow], role: Callable[[str], str | None], is_graded: Callable[[RawRow], bool]
) -> Fields | None:
    """None unless the lines differ in their passage, and in no other field."""
    shared, differing = {}, {}
    for name in dict.fromkeys(name for line in lines for name in line.fields):
        cells = [cell for line in lines if not is_blank(cell := line.fields.get(name))]
        if all(cell == cells[0] for cell in cells):
            shared[name] = cells[0] if cells else None
        else:
            differing[name] = cells
    known = [name for name in differing if role(name) not in (None, GRADE)]
    are_passages = bool(known) and all(
        role(name) in _LISTS
        and not fold(name).endswith("s")
        and not any(isinstance(cell, list) for cell in differing[name])
        for name in known
    )
    # Graded lines are joined later, when each document has its grade.
    if not are_passages or any(is_graded(RawRow(at, {**own, **shared})) for at, own in lines):
        return None
    return {**lines[0].fields, **shared, **differing}


def apply_grade(fields: Fields) -> None:
    # From here on, the key only marks the line as one to join.
    given, fields[GRADE] = fields.get(GRADE), True
    if not any(map(fields.get, RETRIEVAL_LABELS)):
        fields.pop("relevant_ids", None)
        return
    if (grade := parse_grade(given)) is None:
        raise Unreadable(
            f"the row's grade is {'empty' if given is None else 'not a number'}. Write 0 for a "
            f'document that is not relevant, or set fields.{GRADE} = "none".'
        )
    if isinstance(ids := fields.get("relevant_ids"), list):
        fields["relevant_ids"] = {canonical_id(id_) or "": grade for id_ in ids}
    if grade <= 0:
        fields.pop("evidence", None)


def join_graded_lines(
    rows: Sequence[RawRow], converted: Sequence[Fields], faults: list[Fault]
) -> list[int]:
    """Move each question's fields to its first line. Return the indexes of those lines."""
    firsts: dict[str, int] = {}
    for at, row in enumerate(converted):
        key = repr([row.get(name) for name in ("id", "question", "history")])
        start = firsts.setdefault(key if row.pop(GRADE, False) else str(at), at)
        first = converted[start]
        for name, value in row.items() if start != at else ():
            earlier: Any = first.setdefault(name, value)
            if earlier is value:
                continue
            if name in ("evidence", "tags"):
                first[name] = [*earlier, *value]
            elif name == "relevant_ids" and all(earlier.get(i, g) == g for i, g in value.items()):
                earlier.update(value)
            elif earlier != value:
                message = (
                    f'"{name}" differs from that of the same question on line {rows[start].line}. '
                    f'Make them agree, or set fields.{GRADE} = "none".'
                )
                faults.append(Fault(rows[at].line, message))
    return list(firsts.values())
