"""Our fields, their JSON Schema, and the checks of one row against it."""

import difflib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pytest_ragquartet.golden.aliases import NAMES, fold
from pytest_ragquartet.json_schema import Check, checker
from pytest_ragquartet.text import shorten, suggestion

_SCHEMA = json.loads(Path(__file__).with_name("row.schema.json").read_text("utf-8"))
FIELDS: Mapping[str, Any] = _SCHEMA["properties"]
_LABELS = ("reference", "evidence", "relevant_ids")
_LABEL_NAMES = [name for name, role in NAMES.items() if role.name in _LABELS and len(name) > 9]


@cache
def _checker(field: str) -> Check:
    return checker(FIELDS[field])


def _closest(name: str, known: Iterable[str], likeness: float) -> str | None:
    alike_in_length = [each for each in known if abs(len(each) - len(name)) <= 1]
    return next(iter(difflib.get_close_matches(name, alike_in_length, cutoff=likeness)), None)


@cache
def field_meant_by(name: str) -> str | None:
    """The field that `name` is probably a misspelling of. `idx` does not count as `id`."""
    if field := _closest(re.sub(r"[\s-]+", "_", name.strip().lower()), FIELDS, 0.82):
        return field
    # "expected_answer2" is another column, not a misspelling.
    if not name[-1:].isdigit() and (alias := _closest(fold(name), _LABEL_NAMES, 0.92)):
        return NAMES[alias].name
    return None


def _mistyped(row: Mapping[str, Any]) -> set[str]:
    names = {name for name in row if name in FIELDS and _checker(name)(row[name])}
    # NaN passes a schema's bounds.
    for name in ("thresholds", "relevant_ids"):
        numbers = row.get(name)
        if isinstance(numbers, Mapping) and any(each != each for each in numbers.values()):
            names.add(name)
    return names


def row_faults(
    row: Mapping[str, Any], columns: Mapping[str, str], metrics: Collection[str]
) -> Iterator[str]:
    """Yield a message for each invalid value. `columns` maps fields to the file's column names."""
    mistyped = _mistyped(row)
    for name in sorted(mistyped):
        given = shorten(json.dumps(row[name], ensure_ascii=False, default=repr), 60)
        column = columns.get(name, name)
        subject = f'"{name}"' if column == name else f'"{column}", read as "{name}",'
        cure = f' If it is something else, set fields.{name} = "none".' * (name != "question")
        yield f"{subject} must be {FIELDS[name]['description']}, not {given}.{cure}"
    for name in sorted({"thresholds", "known_bad"} - mistyped):
        for metric in row.get(name) or ():
            if metric not in metrics:
                yield f'"{name}": there is no metric "{metric}". {suggestion(metric, metrics)}'
