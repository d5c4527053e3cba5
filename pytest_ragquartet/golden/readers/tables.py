"""Reads CSV and TSV, and turns any grid of cells into rows under its header."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pytest_ragquartet.golden.aliases import NAMES, fold
from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import (
    MOST_BYTES,
    MOST_ROWS,
    UNNAMED,
    Entries,
    Fault,
    RawRow,
    Unreadable,
    check_rows,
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
    """The first line that names the question and another column. Lines above it are titles."""
    lines = [(line, cells) for line, cells in top if "".join(cells).strip()]
    headers: list[Header] = []
    for line, cells in lines:
        names = [cell for cell in cells if cell.strip()]
        short = [name for name in names if len(name) < 200]
        roles = set(map(field_map.role, short)) - {None}
        header = Header(any(map(field_map.asks, short)), len(roles), len(names) > 1, -line)
        if header.has_question and header.is_wide:
            # The last title may be "Questions". Higher up, that word heads a list of questions.
            doubts = [each.line for each in headers[:-1] if each.has_question]
            doubts += [at for at, above in lines[: len(headers)] if _is_row(above, len(names))]
            if doubts:
                raise Unreadable(
                    f"this looks like a row or a header, but the header is on line {line}. Move "
                    "it below that line, or remove it.",
                    min(doubts),
                )
            return header
        headers.append(header)
    # With one column, the first line that names the question is the header.
    return next((each for each in headers if each.has_question), max(headers, default=None))


def _is_row(cells: Sequence[str], width: int) -> bool:
    texts = [cell.strip() for cell in cells if cell.strip()]
    return len(texts) >= max(width, 3) or any(text.endswith(("?", "\uff1f")) for text in texts)


def _is_header(cells: Sequence[str], field_map: FieldMapping) -> bool:
    names = [cell for cell in cells if len(cell) > 1 and field_map.role(cell)]
    return len(names) > 1 and any(map(field_map.asks, names))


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
    asking = {name for name, role in NAMES.items() if role.name == "question"}
    for line, raw in lines:
        cells = list(map(_trimmed, raw))
        if line == header.line:
            titles, names = list(map(fold, cells)), _names(line, cells, field_map)
            asking.update(fold(cell) for cell in cells if field_map.asks(cell))
        if line <= header.line:
            continue
        # A header can come again where two tables were joined.
        if any(len(cell) < 200 and fold(cell) in asking for cell in cells):
            if "|".join(map(fold, cells)).rstrip("|") == "|".join(titles).rstrip("|"):
                continue
            if _is_header(cells, field_map):
                cure = "Keep one header, and put every row's cells under it."
                yield Fault(
                    line, f"this looks like a header, unlike that on line {header.line}. {cure}"
                )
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


def _records(path: Path, delimiter: str, start: int) -> Iterator[GridRow]:
    lines = islice(text_lines(path), start - 1, None)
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
            for other in headers.values():
                if other.has_question and other.is_wide and other.line < header.line:
                    raise Unreadable(
                        f"this looks like a header, and so does line {other.line}. Keep one.",
                        header.line,
                    )
            records = partial(_records, path, delimiter, header.line)
            # A row takes at least one byte, so a smaller file is within the limit.
            if path.stat().st_size > MOST_ROWS:
                check_rows(sum(any(cells) for _, cells in records()) - 1)
            yield from table_rows(records(), header, field_map, check_width=True)
    finally:
        csv.field_size_limit(usual_limit)
