"""Reads CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import MOST_BYTES, Fault, RawRow, Unreadable, text_lines
from pytest_ragquartet.golden.readers.tables import TOP_ROWS, Header, Line, find_header, table_rows


def _records(lines: Iterable[str], delimiter: str, start: int) -> Iterator[Line]:
    # Unless it is strict, one stray quote swallows the rows after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error:
        raise Unreadable(
            "a double quote in this row is not closed, or text follows it. Put quotes around the "
            'whole cell, and write each quote inside it as "".',
            line,
        ) from None


def _header(top: list[str], delimiter: str, options: FieldMapping) -> Header | None:
    # Line by line, since a title above it need not be valid CSV.
    records = [
        (number, next(csv.reader(top[number - 1 :], delimiter=delimiter, skipinitialspace=True)))
        for number in range(1, len(top) + 1)
    ]
    return find_header(records, options)


def read_delimited(path: Path, options: FieldMapping) -> Iterator[RawRow | Fault]:
    usual_limit = csv.field_size_limit(MOST_BYTES)
    try:
        top = list(islice(text_lines(path), TOP_ROWS))
        delimiters = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
        headers = {each: found for each in delimiters if (found := _header(top, each, options))}
        if headers:
            delimiter = max(headers, key=headers.__getitem__)
            header = headers[delimiter]
            lines = islice(text_lines(path), header.line - 1, None)
            records = _records(lines, delimiter, header.line)
            yield from table_rows(records, header, options, may_spill=True)
    finally:
        csv.field_size_limit(usual_limit)
