"""Reads an Excel workbook as the text that its cells show. It needs the `xlsx` extra."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.aliases import (
    CONTEXT_IDS,
    GOLD_DOCUMENTS,
    SOME_DOCUMENTS,
    fold,
)
from pytest_ragquartet.golden.mapping.cells import date_as_id
from pytest_ragquartet.golden.raw import MEGABYTE, Fault, RawRow, Unreadable, check_size
from pytest_ragquartet.golden.readers.number_formats import shown_number
from pytest_ragquartet.golden.readers.tables import TOP_ROWS, Line, find_header, table_rows
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.text import listing, shorten

MOST_UNPACKED = 250 * MEGABYTE
MOST_CELLS = 10_000_000
_LAST_ROW = 1_048_576
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NEVER_COMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_ID_ROLES = ("id", "relevant_ids", CONTEXT_IDS, GOLD_DOCUMENTS, SOME_DOCUMENTS)


class _Date(str):
    """The text of a cell that holds a date or a time."""


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return shown_number(value, cell.number_format or "")
    if isinstance(value, datetime.datetime):
        return _Date(value.isoformat(" ").removesuffix(" 00:00:00"))
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return _Date(value)
    return "" if value is None else portable(str(value).replace("_x000D_", "\r"))


def _lines(sheet: Any) -> Iterator[Line]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    count = 0
    for line, cells in enumerate(islice(sheet.iter_rows(), _LAST_ROW), 1):
        if (count := count + len(cells)) > MOST_CELLS:
            raise Unreadable(
                f"this sheet is over the limit of {MOST_CELLS:,} cells. Delete the unused columns, "
                "or split the set."
            )
        yield line, list(map(_text, cells))


def _is_banner(cells: Sequence[str], titles: Sequence[str], span: slice) -> bool:
    """The row's only text, merged across the columns of several fields."""
    return sum(map(bool, titles[span])) > 1 and sum(map(bool, cells)) == sum(map(bool, cells[span]))


def _filled_lines(sheet: Any, header_line: int) -> Iterator[Line]:
    """A cell that is merged over several rows belongs to each. A banner is left out."""
    # A read-only sheet, which alone is safe on large files, has no public way to its merges.
    with sheet._get_source() as source:
        markup = source.read()
    if formula := _NEVER_COMPUTED.search(markup):
        raise Unreadable(
            f"the formula in {formula[1].decode()} has no stored result. Open the file in a "
            "spreadsheet and save it."
        )
    merges: dict[int, list[tuple[int, int, int]]] = {}
    for span in _MERGED.findall(markup):
        left, top, right, bottom = (bound or 1 for bound in range_boundaries(span.decode()))
        if top > header_line:
            merges.setdefault(top, []).append((left - 1, right, bottom))
    carried: dict[int, tuple[str, int]] = {}
    titles: Sequence[str] = ()
    for line, given in _lines(sheet):
        titles = given if line == header_line else titles
        starting = merges.get(line, ())
        if any(_is_banner(given, titles, slice(left, right)) for left, right, _ in starting):
            continue
        cells = dict(enumerate(given))
        if any(given):
            cells.update({at: text for at, (text, bottom) in carried.items() if line <= bottom})
        carried.update({at: (cells.get(at, ""), bottom) for at, _, bottom in starting})
        yield line, [cells.get(at, "") for at in range(max(cells, default=-1) + 1)]


def _without_dates_as_ids(
    lines: Iterable[Line], header_line: int, options: FieldMapping
) -> Iterator[Line]:
    def holds_ids(title: str) -> bool:
        role = options.role(title)
        field = "relevant_ids" if role in (GOLD_DOCUMENTS, SOME_DOCUMENTS) else role
        is_read = (
            fold(options.columns.get(field or "", title)) == fold(title)
            and field not in options.unread
        )
        return role in _ID_ROLES and is_read

    titles: Sequence[str] = ()
    for line, cells in lines:
        for title, cell in zip(titles, cells, strict=False):
            if isinstance(cell, _Date) and holds_ids(title):
                raise Unreadable(f'"{title}" {date_as_id(cell)}', line)
        titles = cells if line == header_line else titles
        yield line, cells


def _book_rows(book: Any, options: FieldMapping) -> Iterator[RawRow | Fault]:
    sheets = [sheet for sheet in book.worksheets if sheet.title == options.rows] or [
        sheet for sheet in book.worksheets if sheet.sheet_state == "visible"
    ]
    headers = {
        sheet: header
        for sheet in sheets
        if (header := find_header(islice(_lines(sheet), TOP_ROWS), options))
    }
    if len(asking := [sheet.title for sheet, header in headers.items() if header.asks]) > 1:
        raise Unreadable(
            f"there are questions on several sheets: {listing(asking)}. Name one in the setting "
            "fields.rows, or give each a file."
        )
    if headers:
        sheet = max(headers, key=headers.__getitem__)
        line = headers[sheet].line
        lines = _without_dates_as_ids(_filled_lines(sheet, line), line, options)
        yield from table_rows(lines, headers[sheet], options, may_spill=False)


def read_workbook(path: Path, options: FieldMapping) -> list[RawRow | Fault]:
    # openpyxl warns of each feature that it drops, none of which is a value.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            # zipfile never unpacks more than these sizes.
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_size(unpacked, MOST_UNPACKED, "this workbook, unpacked,")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            return list(_book_rows(book, options))
        except Unreadable:
            raise
        except Exception as error:
            raise Unreadable(
                f"this is not a readable workbook ({shorten(str(error), 80)}). Save it as .xlsx "
                "with no password, or as CSV."
            ) from None
