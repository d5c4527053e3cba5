"""The built-in file formats, by suffix."""

from collections.abc import Callable, Mapping
from pathlib import Path

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import Entries, Kind, Source, Unreadable
from pytest_ragquartet.golden.readers.json_files import read_json, read_jsonl
from pytest_ragquartet.golden.readers.tables import read_delimited

# The extra that a format needs.
EXTRAS = {".yaml": "yaml", ".yml": "yaml", ".parquet": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx"}
JSON_LINES = (".jsonl", ".ndjson")


def _read_with_extra(path: Path, field_map: FieldMapping) -> Entries:
    extra = EXTRAS[path.suffix.lower()]
    try:
        if extra == "yaml":
            from pytest_ragquartet.golden.readers.yaml_files import read_yaml as read
        elif extra == "parquet":
            from pytest_ragquartet.golden.readers.parquet_files import read_parquet as read
        else:
            from pytest_ragquartet.golden.readers.workbooks import read_workbook as read
    except ImportError:
        command = f"pip install 'pytest-ragquartet[{extra}]'"
        raise Unreadable(f"this format needs an extra: {command}") from None
    return read(path, field_map)


FORMATS: dict[str, tuple[Kind, Callable[[Path, FieldMapping], Entries]]] = {
    **dict.fromkeys(JSON_LINES, ("lines", read_jsonl)),
    ".json": ("document", read_json),
    **dict.fromkeys((".yaml", ".yml", ".parquet"), ("document", _read_with_extra)),
    **dict.fromkeys((".csv", ".tsv"), ("table", read_delimited)),
    **dict.fromkeys((".xlsx", ".xlsm"), ("table", _read_with_extra)),
}


def read_rows(path: Path, fields: Mapping[str, str]) -> Source | None:
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        # A file with an unknown suffix is read as JSON Lines if it starts like one.
        with path.open("rb") as file:
            if not file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
                return None
        suffix = ".jsonl"
    kind, read = FORMATS[suffix]
    return Source(kind, read(path, FieldMapping.of(fields)))
