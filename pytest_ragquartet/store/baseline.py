"""The baseline file. Each row stands alone, so that branches which change other rows merge.

A row is one line in format 1, and several in format 2: see `row_lines`.
"""

import codecs
import dataclasses
import gc
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.codec import UNREADABLE, decode, encode, too_new, why_unreadable
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.store.reading import stored_bytes
from pytest_ragquartet.store.row_lines import MixedRowError, as_lines, from_lines
from pytest_ragquartet.store.writing import write_redacted

FORMAT = 2
_START = b'{"format": %d,' % FORMAT
# Each line of a row but its first is a list.
_BETWEEN_ROWS = re.compile(rb"\n(?!\[)")
_CURE = "Restore it from version control, or delete it and run pytest with --rag-update-baseline."
_CURE_OF_A_MERGE = (
    "Take the whole file from the branch that you merge into, as with "
    "`git checkout main -- FILE`. Then run pytest with --rag-update-baseline."
)
_CONFLICT = re.compile(rb"^(?:<{7}|={7}|>{7})", re.MULTILINE)
_DEFAULTS = {
    field.name: field.default_factory() if callable(field.default_factory) else field.default
    for field in dataclasses.fields(Snapshot)
}


def _fields(row: Snapshot) -> dict[str, Any]:
    """All but the key, and those that have their default."""
    return {
        name: value
        for name, value in encode(row).items()
        if name != "key" and value != _DEFAULTS[name]
    }


def as_json(row: Snapshot) -> dict[str, Any]:
    """The row as one object, as format 1 and the JSON report have it."""
    return {"format": 1, **row.key._asdict(), **_fields(row)}


def with_key(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A stored row has the parts of its key among its other fields. The codec wants them apart."""
    return {**fields, "key": (fields["set"], fields["id"], fields["variant"])}


class _RowError(Exception):
    """What is wrong with a row, in words that follow its place."""


def _parse_row(lines: bytes) -> Snapshot:
    try:
        if lines.startswith(_START):
            return decode(Snapshot, with_key(from_lines(lines)))
        first, _, others = lines.partition(b"\n")
        fields = json.loads(first)
        if "question" in fields or not {"format", "scores"} & fields.keys():
            raise _RowError(" is not a line of a baseline. Is it the right file?")
        if newer := too_new("", fields["format"], FORMAT):
            raise _RowError(newer)
        if others:
            raise ValueError("the next line is not part of any row")
        return decode(Snapshot, with_key(fields))
    except MixedRowError:
        raise _RowError(
            " starts a row that does not match its checksum. It was edited, or a merge has mixed "
            f"two runs in it.\n{_CURE_OF_A_MERGE}"
        ) from None
    except UNREADABLE as error:
        raise _RowError(f" is damaged: {why_unreadable(error)}.\n{_CURE}") from None


class BaselineParser:
    """Reads versions of one baseline. A row that the last version had too is not parsed again."""

    def __init__(self) -> None:
        self._known: dict[bytes, Snapshot] = {}

    def parse(self, data: bytes, name: str) -> dict[RowKey, Snapshot]:
        """`name` is the file as messages show it."""
        data = data.removeprefix(codecs.BOM_UTF8)
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n")
        texts = _BETWEEN_ROWS.split(data)
        rows: dict[RowKey, Snapshot] = {}
        known: dict[bytes, Snapshot] = {}
        index = 0
        try:
            for index in range(len(texts)):
                if not (text := texts[index].strip()):
                    continue
                row = known[text] = self._known.get(text) or _parse_row(text)
                if (first := rows.setdefault(row.key, row)) is not row and first != row:
                    again = f' has the row "{row.key.id}" again, as after a merge.'
                    raise _RowError(f"{again}\n{_CURE_OF_A_MERGE}")
        except _RowError as error:
            if conflict := _CONFLICT.search(data):
                number = data.count(b"\n", 0, conflict.start()) + 1
                problem = f" has an unresolved merge conflict.\n{_CURE_OF_A_MERGE}"
            else:
                number = 1 + sum(text.count(b"\n") + 1 for text in texts[:index])
                problem = str(error)
            raise SetupError(f"The baseline {name}:{number}{problem}") from None
        self._known = known
        return rows


def read_baseline(path: Path, name: str) -> dict[RowKey, Snapshot]:
    """Empty if there is no such file. `name` is the path as messages show it."""
    data = stored_bytes(path, f"The baseline {name}", _CURE)
    # Rows hold no cycles, and the search for them would slow the reading of a large file.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return BaselineParser().parse(data, name)
    finally:
        if was_collecting:
            gc.enable()


def _texts(rows: Iterable[Snapshot]) -> Iterator[str]:
    # Secrets go first: the checksum is of what is stored, and a text is cut into lines.
    # A stored key has its secrets hidden, so a fresh row must replace the one with that key.
    latest = {row.key: row for row in redacted(list(rows))}
    for key in sorted(latest, key=lambda key: (key.set, key.id, key.variant or "")):
        yield as_lines({"format": FORMAT, **key._asdict()}, _fields(latest[key]))


def write_baseline(path: Path, rows: Iterable[Snapshot]) -> None:
    write_redacted(path, _texts(rows))
