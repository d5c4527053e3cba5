"""Reads CSV and TSV, and turns any grid of cells into rows under its header."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import (
    MOST_BYTES,
    UNNAMED,
    Entries,
    Fault,
    RawRow,
    Unreadable,
    text_lines,
)

# The header must be within this many lines of the top.
TOP_ROWS = 50
_INDEX = re.compile(r"(Unnamed: \d+(\.\d+)?)?")
_SPACE = re.compile(r"\A[\s\u200b]+|(?<![\s\u200b])[\s\u200b]+\Z")

# A line's number and its cells.
GridRow = tuple[int, Sequence[str]]


class Header(NamedTuple):
    """A line that may be the header. The best candidate compares as the greatest."""

    has_question: bool
    known_columns: int
    is_wide: bool
    # Negative, so that the earlier line wins a tie.
    minus_line: int

    @property
    def line(self) -> int:
        return -self.minus_line


def find_header(top: Iterable[GridRow], field_map: FieldMapping) -> Header | None:
    def rated(line: int, cells: Sequence[str]) -> Header:
        names = [cell for cell in cells if cell.strip()]
        short = [name for name in names if len(name) < 200]
        roles = set(map(field_map.role, short)) - {None}
        return Header(any(map(field_map.asks, short)), len(roles), len(names) > 1, -line)

    return max((rated(line, cells) for line, cells in top if "".join(cells).strip()), default=None)


def _trimmed(cell: str) -> str:
    return _SPACE.sub("", cell) if "\u200b" in cell else cell.strip()


def _names(line: int, header: Sequence[str], field_map: FieldMapping) -> list[str | None]:
    """The column names. None marks a data frame's index column, which is not read."""
    names: list[str | None] = []
    seen: set[str] = set()
    for position, name in enumerate(header, 1):
        if _INDEX.fullmatch(name) and not seen:
            names.append(None)
            continue
        if name in seen and field_map.role(name):
            raise Unreadable(f'two columns are named "{name}". Rename or join them.', line)
        names.append(f"{name} (column {position})" if name in seen else name)
        seen.update([name] if name else [])
    return names


def table_rows(
    lines: Iterable[GridRow], header: Header, field_map: FieldMapping, *, check_width: bool
) -> Entries:
    """With `check_width`, a row wider than the header is a fault. In CSV it lacks quotes."""
    titles: list[str] = []
    names: list[str | None] = []
    for line, raw in lines:
        cells = list(map(_trimmed, raw))
        if line == header.line:
            titles, names = cells, _names(line, cells, field_map)
        if not titles or cells == titles:
            continue
        if check_width and any(cells[len(names) :]):
            yield Fault(
                line,
                f"this row has {len(cells)} cells, and the header {len(names)}. Put double quotes "
                "around a cell that holds the separator.",
            )
            continue
        fields: dict[str, str | None] = dict.fromkeys(filter(None, names))
        for position, cell in enumerate(cells):
            name = names[position] if position < len(names) else ""
            if cell and name is not None:
                fields[name or f"{UNNAMED} {position + 1}"] = cell
        if any(fields.values()):
            yield RawRow(line, fields)


def _records(lines: Iterable[str], delimiter: str, start: int) -> Iterator[GridRow]:
    # Without `strict`, an unclosed quote would put all later rows into one cell.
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


def _header(top: list[str], delimiter: str, field_map: FieldMapping) -> Header | None:
    # Parse from each line separately, since a title above the header may not be valid CSV.
    records = [
        (number, next(csv.reader(top[number - 1 :], delimiter=delimiter, skipinitialspace=True)))
        for number in range(1, len(top) + 1)
    ]
    return find_header(records, field_map)


def read_delimited(path: Path, field_map: FieldMapping) -> Entries:
    usual_limit = csv.field_size_limit(MOST_BYTES)
    try:
        top = list(islice(text_lines(path), TOP_ROWS))
        delimiters = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
        headers = {each: found for each in delimiters if (found := _header(top, each, field_map))}
        if headers:
            delimiter = max(headers, key=headers.__getitem__)
            header = headers[delimiter]
            lines = islice(text_lines(path), header.line - 1, None)
            records = _records(lines, delimiter, header.line)
            yield from table_rows(records, header, field_map, check_width=True)
    finally:
        csv.field_size_limit(usual_limit)
