"""Reads Parquet."""

from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import parquet

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import (
    MOST_BYTES,
    Entries,
    RawRow,
    Unreadable,
    check_rows,
    check_size,
)


def _plain(value: object) -> Any:
    """The value as JSON would hold it."""
    if isinstance(value, dict):
        # Every object of a column has the keys of all the others, with null for those it lacks.
        return {str(key): _plain(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value is None or isinstance(value, str | int | float):
        return value if value == value else None
    return str(value)


def read_parquet(path: Path, field_map: FieldMapping) -> Entries:
    """A row's number stands in for its line."""
    with path.open("rb") as opened:
        try:
            file = parquet.ParquetFile(opened)
            check_rows(file.metadata.num_rows)
            number, size = 0, 0
            for batch in file.iter_batches(batch_size=256, use_threads=False):
                check_size(size := size + batch.nbytes, MOST_BYTES, "this file, unpacked,")
                for row in batch.to_pylist(maps_as_pydicts="strict"):
                    # pandas stores an index that has no name as such a column.
                    names = (name for name in row if not name.startswith("__index_level_"))
                    yield RawRow(number := number + 1, {name: _plain(row[name]) for name in names})
        except (pyarrow.ArrowException, OSError, KeyError, ValueError):
            raise Unreadable(
                "this is not a Parquet file, or it is damaged. Write it again. If it is stored "
                "with Git LFS, run `git lfs pull`."
            ) from None
