"""Joins what a file spreads out: numbered columns, and the graded lines of one question."""

import re
from collections.abc import Sequence
from itertools import chain

from pytest_ragquartet.golden.aliases import (
    CONTEXT_IDS,
    DOCUMENT_ROLES,
    GRADE,
    RETRIEVAL_LABELS,
    SOME_CONTEXTS,
)
from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.contents import is_blank, is_placeholder, parse_grade
from pytest_ragquartet.golden.raw import Fields, RawRow, Unreadable
from pytest_ragquartet.model import canonical_id
from pytest_ragquartet.text import listing

_NUMBERED = re.compile(r"(?P<stem>.{0,80}[^\W\d_])[ _#.-]{0,2}(?P<number>[0-9]{1,3})")
_LISTS = (*RETRIEVAL_LABELS, *DOCUMENT_ROLES, "contexts", CONTEXT_IDS, SOME_CONTEXTS)


def join_numbered_columns(rows: list[RawRow], field_map: FieldMapping) -> list[str]:
    """Join columns such as `Context 1` and `Context 2` in place. Return notes that say so."""
    names = set(chain.from_iterable(row.fields for row in rows))
    groups: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        found = None if field_map.role(name) else _NUMBERED.fullmatch(name)
        if found and found["stem"] not in names and field_map.role(found["stem"]) in _LISTS:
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


def apply_grade(fields: Fields) -> None:
    given = fields.pop(GRADE, None)
    if not any(map(fields.get, RETRIEVAL_LABELS)):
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


def join_graded_lines(rows: Sequence[Fields]) -> list[int]:
    """Move each question's labels to its first line. Return the indexes of those lines."""
    firsts: dict[str, int] = {}
    for at, row in enumerate(rows):
        key = repr([row.get(name) for name in ("id", "question", "history")])
        first = rows[firsts.setdefault(key, at)]
        if isinstance(grades := row.get("relevant_ids"), dict):
            earlier = first.get("relevant_ids") or {}
            known = earlier if isinstance(earlier, dict) else dict.fromkeys(earlier, 1)
            known.update(grades)
            first["relevant_ids"] = known
        if row is not first and row.get("evidence"):
            first["evidence"] = [*(first.get("evidence") or ()), *row["evidence"]]
    return list(firsts.values())
