"""Asks the hook for a file's rows, and flattens them."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.literals import plain_value
from pytest_ragquartet.golden.raw import (
    EXAMPLE_ROW,
    Entries,
    Fault,
    Kind,
    NoQuestions,
    RawRow,
    Source,
    Unreadable,
    check_rows,
)
from pytest_ragquartet.golden.readers import FORMATS
from pytest_ragquartet.golden.readers.documents import flat_rows, with_paths
from pytest_ragquartet.tracebacks import raised

HOOK = "pytest_ragquartet_golden_rows"


def _cell(given: object) -> object:
    """A data frame marks an empty cell with NaN, `pandas.NA` or `pandas.NaT`."""
    value = plain_value(given)
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def _hook_rows(given: Iterable[object]) -> Entries:
    for number, row in enumerate(given, 1):
        if not isinstance(row, Mapping):
            raise Unreadable(f"{HOOK} must give dicts, not a {type(row).__name__}.", number)
        yield RawRow(number, {str(name): _cell(value) for name, value in row.items()})


def _gather(source: Source, field_map: FieldMapping) -> tuple[list[RawRow], list[Fault]]:
    rows, faults = [], []
    for entry in source:
        if isinstance(entry, Fault):
            faults.append(entry)
        else:
            fields = with_paths(entry.fields, field_map)
            may_be_ours = source.kind == "lines" and "question" in entry.fields
            flat = [fields] if may_be_ours else flat_rows(fields, field_map)
            rows += [RawRow(entry.line, each) for each in flat]
        check_rows(len(rows) + len(faults))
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
        # Rows with no file behind them were built in Python, and follow the rules of JSON Lines.
        kind: Kind = "document" if path.exists() else "lines"
        source = given if isinstance(given, Source) else Source(kind, _hook_rows(given))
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
