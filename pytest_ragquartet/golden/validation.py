"""What can be wrong with one row."""

import difflib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from jsonschema import Draft202012Validator

from pytest_ragquartet.text import shorten, suggestion

_SCHEMA = json.loads(files(__package__).joinpath("row.schema.json").read_text("utf-8"))
FIELDS: Mapping[str, Any] = _SCHEMA["properties"]
# One for each field: a validator of whole rows would build these anew for every row.
_VALIDATORS = {name: Draft202012Validator(schema) for name, schema in FIELDS.items()}


@cache
def _field_meant_by(name: str) -> str | None:
    """The field that `name` is a slip for. `question_id` and `idx` are names of their own."""
    folded = re.sub(r"[\s-]+", "_", name.strip().lower())
    alike_in_length = [field for field in FIELDS if abs(len(field) - len(folded)) <= 1]
    return next(iter(difflib.get_close_matches(folded, alike_in_length, cutoff=0.82)), None)


def _mistyped(row: Mapping[str, Any]) -> set[str]:
    names = {name for name in row if name in FIELDS and not _VALIDATORS[name].is_valid(row[name])}
    # NaN passes a schema's bounds.
    for name in ("thresholds", "relevant_ids"):
        numbers = row.get(name)
        if isinstance(numbers, Mapping) and any(each != each for each in numbers.values()):
            names.add(name)
    return names


def row_faults(row: Mapping[str, Any], metrics: Collection[str]) -> Iterator[str]:
    slips = {
        field: name
        for name in row
        if name not in FIELDS and (field := _field_meant_by(name)) and field not in row
    }
    for field, name in slips.items():
        yield f'unknown field "{name}". Did you mean "{field}"? If not, give it a name less alike.'
    if "question" not in row and "question" not in slips:
        yield 'the row has no "question". Add one.'

    mistyped = _mistyped(row)
    for name in sorted(mistyped):
        given = shorten(json.dumps(row[name], ensure_ascii=False), 60)
        yield f'"{name}" must be {FIELDS[name]["description"]}, not {given}.'
    for name in sorted({"thresholds", "known_bad"} - mistyped):
        for metric in row.get(name) or ():
            if metric not in metrics:
                yield f'"{name}": there is no metric "{metric}". {suggestion(metric, metrics)}'
