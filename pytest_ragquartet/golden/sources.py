"""Asks the hook for a file's rows, and flattens them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import (
    EXAMPLE_ROW,
    MOST_ROWS,
    Fault,
    Kind,
    NoQuestions,
    RawRow,
    Source,
    Unreadable,
)
from pytest_ragquartet.golden.readers import FORMATS
from pytest_ragquartet.golden.readers.nesting import flat_rows, with_paths
from pytest_ragquartet.tracebacks import raised

HOOK = "pytest_ragquartet_golden_rows"


def _numbered(given: Iterable[object]) -> Iterator[RawRow | Fault]:
    for number, row in enumerate(given, 1):
        if not isinstance(row, Mapping):
            raise Unreadable(f"{HOOK} must give dicts, not a {type(row).__name__}.", number)
        yield RawRow(number, {str(name): value for name, value in row.items()})


def _gather(source: Source, options: FieldMapping) -> tuple[list[RawRow], list[Fault]]:
    rows, faults = [], []
    for entry in source:
        if isinstance(entry, Fault):
            faults.append(entry)
        elif source.kind == "lines" and "question" in entry.fields:
            fields = with_paths(entry.fields, options) if options.columns else entry.fields
            rows.append(entry if fields is entry.fields else RawRow(entry.line, fields))
        else:
            flat = flat_rows(with_paths(entry.fields, options), options)
            rows += [RawRow(entry.line, fields) for fields in flat]
        if len(rows) + len(faults) > MOST_ROWS:
            raise Unreadable(f"this file is over the limit of {MOST_ROWS:,} rows. Split the set.")
    return rows, faults


def read_source(
    path: Path, fields: Mapping[str, str], hook: Callable[..., Iterable[object] | None]
) -> tuple[Kind, list[RawRow], list[Fault]]:
    try:
        given = hook(path=path, fields=fields)
        if given is None:
            raise NoQuestions(
                f"this format is not known. Save the set as one of {', '.join(FORMATS)}, or read "
                f"it in a {HOOK} hook."
            )
        source = given if isinstance(given, Source) else Source("document", _numbered(given))
        rows, faults = _gather(source, FieldMapping.of(fields))
    except Unreadable:
        raise
    except OSError as error:
        raise Unreadable(
            f"this golden file cannot be read ({error.strerror}). Check the path: {path}"
        ) from None
    except Exception as error:
        raise SetupError(raised(f"Reading {path.name} through {HOOK}", error)) from None
    if not rows and not faults:
        example = "a question under its header" if source.kind == "table" else EXAMPLE_ROW
        raise NoQuestions(f"this golden file is empty. Add a row, such as {example}")
    return source.kind, rows, faults
