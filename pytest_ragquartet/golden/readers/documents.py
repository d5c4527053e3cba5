"""Finds the rows in a JSON or YAML document: a list, a wrapper key, parallel columns or id maps."""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.aliases import fold
from pytest_ragquartet.golden.raw import EXAMPLE_ROW, Fault, NoQuestions, RawRow, Unreadable
from pytest_ragquartet.golden.readers.nesting import holds_question
from pytest_ragquartet.text import listing

_CORPUS = "corpus"


def document_rows(
    document: object, lines: Mapping[int, int], options: FieldMapping
) -> Iterator[RawRow | Fault]:
    """`lines` says where the objects start, by `id`. Rows with no line of their own are counted."""
    if isinstance(document, dict) and options.rows in document:
        document = document[options.rows]
    found = _rows(document, options)
    if found is None:
        keys = f" Its keys are {listing(document)}." if isinstance(document, dict) else ""
        raise NoQuestions(
            f'no rows with a "question" were found.{keys} Write a list of rows such as '
            f"{EXAMPLE_ROW}, or name the key of the questions in the setting fields.question."
        )
    starts = [lines.get(id(row), 0) for row in found]
    if 0 in starts or len(set(starts)) < len(starts):
        starts = list(range(1, len(found) + 1))
    for line, row in zip(starts, found, strict=True):
        if isinstance(row, dict):
            yield RawRow(line, row)
        elif row is not None:
            yield Fault(line, f"row {line} must be an object, such as {EXAMPLE_ROW}")


def _rows(value: object, options: FieldMapping) -> list[Any] | None:
    if isinstance(value, list):
        if all(isinstance(each, str) for each in value):
            return [{"question": each} for each in value]
        if isinstance(value[0], list) and any(options.asks(str(name)) for name in value[0]):
            return _under_header(value[0], value[1:])
        return value
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _under_header(value["columns"], value["data"])
    asking = [each for key, each in value.items() if options.asks(key)]
    if any(isinstance(each, str) for each in asking):
        return [value]
    for shape in (_by_id, _wrapped, _columns):
        if (found := shape(value, options)) is not None:
            return found
    return [value] if holds_question(value, options) else None


def _under_header(header: list[Any], rows: list[Any]) -> list[Any]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(header):
            raise Unreadable(f"row {number} must be a list of {len(header)} values, as named.")
    return [dict(zip(map(str, header), row, strict=True)) for row in rows]


def _with_ids(rows: Mapping[str, dict[str, Any]], options: FieldMapping) -> list[Any]:
    """The keys are the ids, unless the rows have their own or the keys only count them."""
    if list(rows) != [str(number) for number in range(len(rows))]:
        for key, row in rows.items():
            if not any(options.role(name) == "id" for name in row):
                row["id"] = key
    return list(rows.values())


def _by_id(value: dict[str, Any], options: FieldMapping) -> list[Any] | None:
    def is_row(each: object) -> bool:
        return isinstance(each, dict) and any(
            options.asks(key) and isinstance(each[key], str) for key in each
        )

    if all(isinstance(each, dict) for each in value.values()) and any(map(is_row, value.values())):
        return _with_ids(value, options)
    return None


def _wrapped(value: dict[str, Any], options: FieldMapping) -> list[Any] | None:
    found = {}
    for key, each in value.items():
        # A column holds no rows, though its objects may look like them, as chat messages do.
        if options.role(key) and not options.asks(key):
            continue
        if isinstance(each, list) and any(holds_question(row, options) for row in each):
            found[key] = each
        elif isinstance(each, dict):
            inner = _rows(each, options)
            # An object that is one row by itself is a default or a template beside the rows.
            if inner and inner[0] is not each:
                found[key] = inner
    if len(found) > 1:
        raise Unreadable(
            f"there are rows under several keys: {listing(found)}. Name one in the setting "
            "fields.rows, or give each a file."
        )
    return next(iter(found.values()), None)


def _columns(value: dict[str, Any], options: FieldMapping) -> list[Any] | None:
    """Lists of one length, or objects with the same keys."""
    asking = next((key for key in value if options.asks(key)), None)
    if asking is None or not isinstance(questions := value[asking], list | dict):
        return None
    columns = {key: each for key, each in value.items() if isinstance(each, list | dict)}
    corpus = next((columns.pop(key) for key in list(columns) if fold(key) == _CORPUS), None)
    keys = list(questions) if isinstance(questions, dict) else range(len(questions))
    rows: dict[Any, dict[str, Any]] = {key: {} for key in keys}
    for name, column in columns.items():
        if isinstance(questions, list):
            fits = isinstance(column, list) and len(column) == len(questions)
        else:
            fits = isinstance(column, dict) and not questions.keys().isdisjoint(column)
        if fits:
            for key, row in rows.items():
                row[name] = column[key] if isinstance(column, list) else column.get(key)
        elif column and options.role(name) not in (None, "tags"):
            raise Unreadable(
                f'"{name}" ({len(column)} entries) does not line up with "{asking}" '
                f"({len(questions)}). Give each question one entry, in its place or under its key."
            )
    if isinstance(corpus, dict) and options.columns.get("evidence") == _CORPUS:
        for row in rows.values():
            row[_CORPUS] = _passages(row, corpus, options)
    return _with_ids(rows, options) if isinstance(questions, dict) else list(rows.values())


def _passages(row: dict[str, Any], corpus: dict[str, Any], options: FieldMapping) -> list[Any]:
    """The text of a row's relevant documents."""
    wanted: list[str] = []
    for name, ids in row.items():
        if options.role(name) and isinstance(ids, list | dict):
            wanted += [str(id_) for id_ in ids if isinstance(ids, list) or ids[id_]]
    if absent := [id_ for id_ in wanted if id_ not in corpus]:
        raise Unreadable(f'"{_CORPUS}" lacks {listing(absent)}. Add the text, or drop the label.')
    return [corpus[id_] for id_ in wanted]
