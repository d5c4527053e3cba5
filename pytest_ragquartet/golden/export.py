"""Turns cases back into rows with our own field names."""

from collections.abc import Sequence
from typing import Any

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.columns import Columns
from pytest_ragquartet.golden.mapping.unread import SET_ASIDE, unread_labels
from pytest_ragquartet.golden.raw import RawRow
from pytest_ragquartet.golden.schema import FIELDS
from pytest_ragquartet.model import Case


def _row(case: Case) -> dict[str, Any]:
    fields = {
        "id": case.id,
        "question": case.question,
        "history": list(case.history) or None,
        "relevant_ids": case.relevant_ids if case.grades is None else case.grades,
        "evidence": case.evidence,
        "reference": case.reference if len(case.references) == 1 else None,
        "references": list(case.references) if len(case.references) > 1 else None,
        "answerable": None if case.answerable else False,
        **case.rules,
        "tags": case.tags or None,
        "thresholds": case.thresholds or None,
        "known_bad": case.known_bad or None,
        **case.recorded,
    }
    row = {name: value for name, value in fields.items() if value is not None}
    # Metadata can have a field's name, if the settings said not to read that column.
    for name, value in case.metadata.items():
        while name in row or name in FIELDS:
            name = f"{SET_ASIDE}{name}"
        row[name] = value
    return row


def own_rows(cases: Sequence[Case], *, recorded: bool) -> list[dict[str, Any]]:
    """Rows that load as the same cases. A null field stops metadata from being read as it."""
    rows = [_row(case) for case in cases]
    columns = Columns(FieldMapping(), recorded=recorded, is_jsonl=True)
    for row in rows:
        if "answer" in row:
            # Without this, a run with a live pipeline would read the answer as the reference.
            row.setdefault("reference", None)
        for column in list(unread_labels(row, row, row.keys() - FIELDS, FieldMapping())):
            row[f"{SET_ASIDE}{column}"] = row.pop(column)
        before = None
        while before != (before := tuple(row)):
            layout = columns.layout_of(RawRow(0, row))
            for role in dict.fromkeys((*layout.columns, *layout.faults)):
                column = layout.columns.get(role, role)
                if role in FIELDS and role not in row:
                    row[role] = None
                elif column in row and column not in FIELDS:
                    row[f"{SET_ASIDE}{column}"] = row.pop(column)
    return rows
