"""The baseline file. Each line stands alone, so that branches which change other rows merge."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pytest_ragquartet.codec import UNREADABLE, decode, encode, too_new, why_unreadable
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.results import TIME_AND_SIZE, RowKey, Snapshot
from pytest_ragquartet.store.reading import located_lines
from pytest_ragquartet.store.writing import write_json_lines

FORMAT = 1
_CURE = "Restore it from version control, or delete it and run pytest with --rag-update-baseline."


def as_json(row: Snapshot) -> dict[str, Any]:
    fields = encode(row)
    del fields["key"]
    if not row.held_to:
        del fields["held_to"]
    for name in (*TIME_AND_SIZE, "accepted"):
        if fields[name] is None:
            del fields[name]
    return {"format": FORMAT, **row.key._asdict(), **fields}


def with_key(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A stored row has the parts of its key among its other fields. The codec wants them apart."""
    return {**fields, "key": [fields[part] for part in RowKey._fields]}


def _parse_line(where: str, line: str) -> Snapshot:
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        raise SetupError(
            f"{where} has an unresolved merge conflict.\n"
            "Take either side, then run pytest with --rag-update-baseline."
        )
    try:
        fields = json.loads(line)
        if "question" in fields or not {"format", "scores"} & fields.keys():
            raise SetupError(f"{where} is not a line of a baseline. Is it the right file?")
        if newer := too_new(where, fields["format"], FORMAT):
            raise SetupError(newer)
        return decode(Snapshot, with_key(fields))
    except UNREADABLE as error:
        raise SetupError(f"{where} is damaged: {why_unreadable(error)}.\n{_CURE}") from None


def read_baseline(path: Path, name: str) -> dict[RowKey, Snapshot]:
    """Empty if there is no such file. `name` is the path as messages show it."""
    rows: dict[RowKey, Snapshot] = {}
    for where, line in located_lines(path, f"The baseline {name}", _CURE):
        row = _parse_line(where, line)
        if rows.setdefault(row.key, row) != row:
            raise SetupError(
                f'{where} has the row "{row.key.id}" again, as after a merge.\n'
                "Delete one of its lines, then run pytest with --rag-update-baseline."
            )
    return rows


def write_baseline(path: Path, rows: Iterable[Snapshot]) -> None:
    # A stored key has its secrets hidden, so a fresh row must replace the one with that key.
    listed = list(rows)
    latest = dict(zip(redacted([row.key for row in listed]), listed, strict=True))
    ordered = sorted(latest, key=lambda key: (key.set, key.id, key.variant or ""))
    write_json_lines(path, [as_json(latest[key]) for key in ordered])
