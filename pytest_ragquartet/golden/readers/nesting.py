"""Flattens rows whose fields lie deeper: `inputs.question`, or a list of turns or questions."""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.aliases import ENVELOPE, fold, role_of
from pytest_ragquartet.golden.mapping.literals import literal

Row = dict[str, Any]
_TURNS = ("conversationturns", "turns", "conversation")


def _object(value: object) -> object:
    """A table holds an object as text."""
    is_written = isinstance(value, str) and value.startswith("{")
    return literal(str(value)) if is_written else value


def with_paths(row: Row, options: FieldMapping) -> Row:
    """With a column for each path in the settings, such as `metadata.ids`."""
    for path in options.columns.values():
        if "." in path and path not in row and (found := _at(row, path.split("."))) is not None:
            row = {**row, path: found}
    return row


def _at(value: object, steps: list[str]) -> object:
    for step in steps:
        value = _object(value)
        if isinstance(value, list) and step.isdecimal():
            value = dict(enumerate(value)).get(int(step))
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _opened(row: Row, options: FieldMapping) -> Row:
    flat = {}
    for name, value in row.items():
        is_envelope = ENVELOPE.fullmatch(name) and name not in options.columns.values()
        inner = _object(value) if is_envelope else None
        if isinstance(inner, Mapping) and any(role_of(f"{name}.{key}") for key in inner):
            flat.update({f"{name}.{key}": each for key, each in inner.items()})
        else:
            flat[name] = value
    return flat


def _groups(row: Row, options: FieldMapping) -> list[str]:
    """The keys that hold lists of rows."""
    return [
        name
        for name, value in row.items()
        if isinstance(value, list)
        and options.role(name) in (None, "question")
        and all(isinstance(each, dict) for each in value)
        and any(holds_question(each, options) for each in value)
    ]


def holds_question(value: object, options: FieldMapping) -> bool:
    if not isinstance(value, dict):
        return False
    row = _opened(with_paths(value, options), options)
    return any(map(options.asks, row)) or bool(_groups(row, options))


def flat_rows(row: Row, options: FieldMapping) -> Iterator[Row]:
    """The row itself or, if it only groups others, those with what it says of them all."""
    row = _opened(row, options)
    lists = _groups(row, options)
    if not lists or any(options.asks(name) for name in row if name not in lists):
        yield row
        return
    shared = {
        name: value
        for name, value in row.items()
        if name not in lists and options.role(name) != "id"
    }
    for name in lists:
        for position, member in enumerate(row[name]):
            earlier = {"history": row[name][:position]} if position and fold(name) in _TURNS else {}
            for each in flat_rows(with_paths(member, options), options):
                yield {**shared, **earlier, **each}
