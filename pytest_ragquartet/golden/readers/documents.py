"""Finds the rows in a JSON or YAML document, and flattens nested rows."""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_ragquartet.golden.aliases import ENVELOPE, fold, role_of
from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.literals import parse_literal
from pytest_ragquartet.golden.raw import (
    EXAMPLE_ROW,
    Entries,
    Fault,
    Fields,
    NoQuestions,
    RawRow,
    Unreadable,
    check_rows,
)
from pytest_ragquartet.text import listing

_CORPUS = "corpus"
_TURNS = ("conversationturns", "turns", "conversation")


def document_rows(document: object, lines: Mapping[int, int], field_map: FieldMapping) -> Entries:
    """`lines` maps each object's `id()` to its line. If rows share a line, they are numbered."""
    if isinstance(document, dict) and field_map.rows in document:
        document = document[field_map.rows]
    found = _rows(document, field_map)
    if found is None:
        keys = f" Its keys are {listing(document)}." if isinstance(document, dict) else ""
        raise NoQuestions(
            f'no rows with a "question" were found.{keys} Write a list of rows such as '
            f"{EXAMPLE_ROW}, or name the key of the questions in the setting fields.question."
        )
    check_rows(len(found))
    starts = [lines.get(id(row), 0) for row in found]
    if 0 in starts or len(set(starts)) < len(starts):
        starts = list(range(1, len(found) + 1))
    for line, row in zip(starts, found, strict=True):
        if isinstance(row, dict):
            yield RawRow(line, row)
        elif row is not None:
            yield Fault(line, f"row {line} must be an object, such as {EXAMPLE_ROW}")


def _rows(value: object, field_map: FieldMapping) -> list[Any] | None:
    if isinstance(value, list):
        if all(isinstance(each, str) for each in value):
            return [{"question": each} for each in value]
        if isinstance(value[0], list) and any(field_map.asks(str(name)) for name in value[0]):
            return _under_header(value[0], value[1:])
        return value
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _under_header(value["columns"], value["data"])
    if _is_row(value, field_map):
        return [value]
    for shape in (_keyed_by_id, _under_wrapper_key, _parallel_columns):
        if (found := shape(value, field_map)) is not None:
            return found
    return [value] if holds_question(value, field_map) else None


def _is_row(value: Fields, field_map: FieldMapping) -> bool:
    return any(field_map.asks(key) and isinstance(value[key], str) for key in value)


def _under_header(header: list[Any], rows: list[Any]) -> list[Any]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(header):
            raise Unreadable(
                f"row {number} must be a list of {len(header)} values, one for each column."
            )
    return [dict(zip(map(str, header), row, strict=True)) for row in rows]


def _with_ids(rows: Mapping[str, Fields], field_map: FieldMapping) -> list[Any]:
    """Use the keys as ids, unless a row has its own id or the keys are just 0, 1, 2..."""
    unnamed = [key for key, row in rows.items() if "id" not in map(field_map.role, row)]
    strays = len(rows.keys() - map(str, range(len(rows))))
    if field_map.columns.get("id") != "id" and (not strays or "id" in field_map.unread):
        return list(rows.values())
    # One row more or less would turn such keys into positions, and so change every id.
    if unnamed and strays == 1 and len(rows) > 1 and "id" not in field_map.columns:
        raise Unreadable(
            "the rows' keys may be ids, or only count the rows. In the settings, write "
            'fields.id = "id" to use them as ids, or fields.id = "none" not to.'
        )
    for key in unnamed:
        rows[key]["id"] = key
    return list(rows.values())


def _keyed_by_id(value: Fields, field_map: FieldMapping) -> list[Any] | None:
    rows = value.values()
    if all(isinstance(row, dict) for row in rows) and any(_is_row(row, field_map) for row in rows):
        return _with_ids(value, field_map)
    return None


def _under_wrapper_key(value: Fields, field_map: FieldMapping) -> list[Any] | None:
    found = {}
    for key, each in value.items():
        # Skip known columns. Their objects, such as chat messages, can look like rows.
        if field_map.role(key) and not field_map.asks(key):
            continue
        if isinstance(each, list) and any(holds_question(row, field_map) for row in each):
            found[key] = each
        elif isinstance(each, dict):
            inner = _rows(each, field_map)
            # Skip an object that is a single row: it is a template or a set of defaults.
            if inner and inner[0] is not each:
                found[key] = inner
    if len(found) > 1:
        raise Unreadable(
            f"there are rows under several keys: {listing(found)}. Name one in the setting "
            "fields.rows, or give each a file."
        )
    return next(iter(found.values()), None)


def _parallel_columns(value: Fields, field_map: FieldMapping) -> list[Any] | None:
    """Rows from parallel columns: lists of equal length, or objects with the same keys."""
    title = next(filter(field_map.asks, value), None)
    if title is None or not isinstance(questions := value[title], list | dict):
        return None
    columns = {key: each for key, each in value.items() if isinstance(each, list | dict)}
    corpus = next((columns.pop(key) for key in list(columns) if fold(key) == _CORPUS), None)
    check_rows(len(questions))
    keys = list(questions) if isinstance(questions, dict) else range(len(questions))
    rows: dict[Any, Fields] = {key: {} for key in keys}
    for name, column in columns.items():
        if isinstance(questions, list):
            fits = isinstance(column, list) and len(column) == len(questions)
        else:
            fits = isinstance(column, dict) and not questions.keys().isdisjoint(column)
        if fits:
            for key, row in rows.items():
                row[name] = column[key] if isinstance(column, list) else column.get(key)
        elif column and field_map.role(name) not in (None, "tags"):
            raise Unreadable(
                f'"{name}" ({len(column)} entries) does not line up with "{title}" '
                f"({len(questions)}). Give each question one entry, in its place or under its key."
            )
    if isinstance(corpus, dict) and field_map.columns.get("evidence") == _CORPUS:
        for row in rows.values():
            row[_CORPUS] = _passages(row, corpus, field_map)
    return _with_ids(rows, field_map) if isinstance(questions, dict) else list(rows.values())


def _passages(row: Fields, corpus: Fields, field_map: FieldMapping) -> list[Any]:
    """The text of a row's relevant documents."""
    wanted: list[str] = []
    for name, ids in row.items():
        if field_map.role(name) and isinstance(ids, list | dict):
            wanted += [str(id_) for id_ in ids if isinstance(ids, list) or ids[id_]]
    if absent := [id_ for id_ in wanted if id_ not in corpus]:
        raise Unreadable(f'"{_CORPUS}" lacks {listing(absent)}. Add the text, or drop the label.')
    return [corpus[id_] for id_ in wanted]


def _object(value: object) -> object:
    """Parse an object that a table's cell holds as text."""
    is_written = isinstance(value, str) and value.startswith("{")
    return parse_literal(str(value)) if is_written else value


def with_paths(row: Fields, field_map: FieldMapping) -> Fields:
    """The row, plus a column for each dotted path in the settings, such as `metadata.ids`."""
    for path in field_map.columns.values():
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


def _unwrapped(row: Fields, field_map: FieldMapping) -> Fields:
    flat = {}
    for name, value in row.items():
        is_envelope = ENVELOPE.fullmatch(name) and name not in field_map.columns.values()
        inner = _object(value) if is_envelope else None
        if isinstance(inner, Mapping) and any(role_of(f"{name}.{key}") for key in inner):
            flat.update({f"{name}.{key}": each for key, each in inner.items()})
        else:
            flat[name] = value
    return flat


def _groups(row: Fields, field_map: FieldMapping) -> list[str]:
    """The keys that hold lists of rows."""
    return [
        name
        for name, value in row.items()
        if isinstance(value, list)
        and field_map.role(name) in (None, "question")
        and all(isinstance(each, dict) for each in value)
        and any(holds_question(each, field_map) for each in value)
    ]


def holds_question(value: object, field_map: FieldMapping) -> bool:
    if not isinstance(value, dict):
        return False
    row = _unwrapped(with_paths(value, field_map), field_map)
    return any(map(field_map.asks, row)) or bool(_groups(row, field_map))


def flat_rows(row: Fields, field_map: FieldMapping) -> Iterator[Fields]:
    """Yield the row. If it only groups other rows, yield those, each with the group's fields."""
    row = _unwrapped(row, field_map)
    lists = _groups(row, field_map)
    if not lists or any(field_map.asks(name) for name in row if name not in lists):
        yield row
        return
    shared = {
        name: value
        for name, value in row.items()
        if name not in lists and field_map.role(name) != "id"
    }
    for name in lists:
        for position, member in enumerate(row[name]):
            earlier = {"history": row[name][:position]} if position and fold(name) in _TURNS else {}
            for each in flat_rows(with_paths(member, field_map), field_map):
                yield {**shared, **earlier, **each}
