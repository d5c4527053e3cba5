"""Reads an Excel workbook as the text that its cells show. It needs the `xlsx` extra."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from pytest_ragquartet.golden.options import Options
from pytest_ragquartet.golden.rows import MEGABYTE, Fault, RawRow, Unreadable, check_size
from pytest_ragquartet.golden.tables import TOP_ROWS, Line, find_header, table_rows
from pytest_ragquartet.text import listing, portable, shorten

MOST_UNPACKED = 250 * MEGABYTE
MOST_CELLS = 10_000_000
_LAST_ROW = 1_048_576
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NEVER_COMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def _number(value: float, style: str) -> str:
    if abs(value) >= 1e15:
        # Excel keeps 15 digits. In this form it is refused as an id.
        return f"{value:.14E}"
    if style.endswith("%"):
        return f"{value * 100:.12g}%"
    if re.fullmatch("00+", style) and value == int(value):
        return str(int(value)).zfill(len(style))
    return f"{value:.15g}"


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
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


def _filled_lines(sheet: Any, header_line: int) -> Iterator[Line]:
    """A cell that is merged over several rows belongs to each."""
    # A read-only sheet, which alone is safe on large files, has no public way to its merges.
    with sheet._get_source() as source:
        markup = source.read()
    if formula := _NEVER_COMPUTED.search(markup):
        raise Unreadable(
            f"the formula in {formula[1].decode()} has no stored result. Open the file in a "
            "spreadsheet and save it."
        )
    merges: dict[int, list[tuple[int, int]]] = {}
    for span in _MERGED.findall(markup):
        column, top, _, bottom = (bound or 1 for bound in range_boundaries(span.decode()))
        if top > header_line:
            merges.setdefault(top, []).append((column - 1, bottom))
    carried: dict[int, tuple[str, int]] = {}
    for line, given in _lines(sheet):
        cells = dict(enumerate(given))
        if any(given):
            cells.update({at: text for at, (text, bottom) in carried.items() if line <= bottom})
        carried.update({at: (cells.get(at, ""), bottom) for at, bottom in merges.get(line, ())})
        yield line, [cells.get(at, "") for at in range(max(cells, default=-1) + 1)]


def _book_rows(book: Any, options: Options) -> Iterator[RawRow | Fault]:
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
        lines = _filled_lines(sheet, headers[sheet].line)
        yield from table_rows(lines, headers[sheet], options, may_spill=False)


def read_workbook(path: Path, options: Options) -> list[RawRow | Fault]:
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
