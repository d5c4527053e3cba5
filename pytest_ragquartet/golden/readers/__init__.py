"""The built-in file formats, by suffix."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import Fault, Kind, RawRow, Source, missing_extra
from pytest_ragquartet.golden.readers.csv_files import read_delimited
from pytest_ragquartet.golden.readers.json_files import read_json, read_jsonl

Entries = Iterable[RawRow | Fault]


def _read_yaml(path: Path, options: FieldMapping) -> Entries:
    try:
        from pytest_ragquartet.golden.readers.yaml_files import read_yaml
    except ImportError:
        raise missing_extra("yaml") from None
    return read_yaml(path, options)


def _read_workbook(path: Path, options: FieldMapping) -> Entries:
    try:
        from pytest_ragquartet.golden.readers.workbooks import read_workbook
    except ImportError:
        raise missing_extra("xlsx") from None
    return read_workbook(path, options)


FORMATS: dict[str, tuple[Kind, Callable[[Path, FieldMapping], Entries]]] = {
    ".jsonl": ("lines", read_jsonl),
    ".ndjson": ("lines", read_jsonl),
    ".json": ("document", read_json),
    ".yaml": ("document", _read_yaml),
    ".yml": ("document", _read_yaml),
    ".csv": ("table", read_delimited),
    ".tsv": ("table", read_delimited),
    ".xlsx": ("table", _read_workbook),
    ".xlsm": ("table", _read_workbook),
}


def read_rows(path: Path, fields: Mapping[str, str]) -> Source | None:
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        # Our own format may go by any name.
        with path.open("rb") as file:
            if not file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
                return None
        suffix = ".jsonl"
    kind, read = FORMATS[suffix]
    return Source(kind, read(path, FieldMapping.of(fields)))
