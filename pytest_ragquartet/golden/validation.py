"""What can be wrong with one row."""

import difflib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator

from pytest_ragquartet.golden.mapping.aliases import NAMES, fold
from pytest_ragquartet.golden.schema import FIELDS
from pytest_ragquartet.text import shorten, suggestion

# One for each field: a validator of whole rows would build these anew for every row.
_VALIDATORS = {name: Draft202012Validator(schema) for name, schema in FIELDS.items()}
_LABELS = ("reference", "evidence", "relevant_ids")
_LABEL_NAMES = [name for name, role in NAMES.items() if role.name in _LABELS and len(name) > 9]


def _slip_for(name: str, known: Iterable[str], likeness: float) -> str | None:
    alike_in_length = [each for each in known if abs(len(each) - len(name)) <= 1]
    return next(iter(difflib.get_close_matches(name, alike_in_length, cutoff=likeness)), None)


@cache
def field_meant_by(name: str) -> str | None:
    """The field that `name` is a slip for. `idx` is a name of its own."""
    if field := _slip_for(re.sub(r"[\s-]+", "_", name.strip().lower()), FIELDS, 0.82):
        return field
    # "expected_answer2" is another column, not a slip.
    if not name[-1:].isdigit() and (alias := _slip_for(fold(name), _LABEL_NAMES, 0.92)):
        return NAMES[alias].name
    return None


def _mistyped(row: Mapping[str, Any]) -> set[str]:
    names = {name for name in row if name in FIELDS and not _VALIDATORS[name].is_valid(row[name])}
    # NaN passes a schema's bounds.
    for name in ("thresholds", "relevant_ids"):
        numbers = row.get(name)
        if isinstance(numbers, Mapping) and any(each != each for each in numbers.values()):
            names.add(name)
    return names


def row_faults(
    row: Mapping[str, Any], columns: Mapping[str, str], metrics: Collection[str]
) -> Iterator[str]:
    """`columns` has the file's names for the fields."""
    mistyped = _mistyped(row)
    for name in sorted(mistyped):
        given = shorten(json.dumps(row[name], ensure_ascii=False, default=repr), 60)
        column = columns.get(name, name)
        subject = f'"{name}"' if column == name else f'"{column}", read as "{name}",'
        yield f"{subject} must be {FIELDS[name]['description']}, not {given}."
    for name in sorted({"thresholds", "known_bad"} - mistyped):
        for metric in row.get(name) or ():
            if metric not in metrics:
                yield f'"{name}": there is no metric "{metric}". {suggestion(metric, metrics)}'
