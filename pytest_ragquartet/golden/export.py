"""Writes cases as rows of our own shape."""

from collections.abc import Sequence
from typing import Any

from pytest_ragquartet.golden.columns import Columns
from pytest_ragquartet.golden.options import FIELDS, Options
from pytest_ragquartet.golden.rows import RawRow
from pytest_ragquartet.model import Case


def _row(case: Case) -> dict[str, Any]:
    fields = {
        "id": case.id,
        "question": case.question,
        "history": list(case.history) or None,
        "relevant_ids": case.relevant_ids if case.grades is None else case.grades,
        "evidence": case.evidence,
        "reference": case.reference,
        "answerable": None if case.answerable else False,
        "tags": case.tags or None,
        "thresholds": case.thresholds or None,
        "known_bad": case.known_bad or None,
        **case.recorded,
    }
    row = {name: value for name, value in fields.items() if value is not None}
    # A column that the settings set aside may bear the name of a field.
    for name, value in case.metadata.items():
        while name in row or name in FIELDS:
            name = f"original_{name}"
        row[name] = value
    return row


def own_rows(cases: Sequence[Case], *, recorded: bool) -> list[dict[str, Any]]:
    """Where another column would be taken for a field, a null holds the field's place."""
    rows = [_row(case) for case in cases]
    raw = [RawRow(0, row) for row in rows]
    while True:
        layouts = Columns(raw, Options(), recorded=recorded, is_jsonl=True).layouts
        before = sum(map(len, rows))
        for row in rows:
            layout = layouts[tuple(row)]
            for role in (*layout.columns, *layout.faults):
                if role in FIELDS:
                    row.setdefault(role, None)
                elif (column := layout.columns.get(role)) is not None:
                    row[f"original_{column}"] = row.pop(column)
        if sum(map(len, rows)) == before:
            return rows
