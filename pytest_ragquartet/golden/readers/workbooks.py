"""Reads an Excel workbook as the text that its cells show. It needs the `xlsx` extra."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl.reader.excel
from openpyxl.utils import range_boundaries

from pytest_ragquartet.golden.aliases import CONTEXT_IDS, GOLD_DOCUMENTS, SOME_DOCUMENTS, fold
from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import (
    MEGABYTE,
    Entries,
    Unreadable,
    check_rows,
    check_size,
    date_as_id,
)
from pytest_ragquartet.golden.readers.tables import TOP_ROWS, GridRow, find_header, table_rows
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.text import listing, shorten

_TOKEN = re.compile(
    r"""
      "(?P<quoted>[^"]*)" | \\(?P<escaped>.) | \[\$(?P<currency>[^\]-]*)[^\]]*\]
    | (?P<unseen>\[[^\]]*\]|[_*].|,)
    | (?P<digit>[0\#?]|General|@) | (?P<point>\.(?=[0\#?])) | (?P<other>.)
    """,
    re.VERBOSE,
)
_SCIENTIFIC_OR_FRACTION = re.compile(r"[0#]E[-+]|[?#]/", re.IGNORECASE)
MOST_UNPACKED = 250 * MEGABYTE
MOST_CELLS = 10_000_000
_LAST_ROW = 1_048_576
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NEVER_COMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_FILLED_ROW_END = re.compile(rb"</(?:v|is)></c>(?:<c [^<>]*/>)*+</row>")
_ID_FIELDS = ("id", "relevant_ids", CONTEXT_IDS)


def shown_number(value: float, style: str) -> str:
    """The number as its cell shows it, but with no digit lost to rounding."""
    if abs(value) >= 1e15:
        # Excel keeps 15 digits. Written like this, the number is rejected as an id.
        return f"{value:.14E}"
    if style.endswith("%"):
        return f"{value * 100:.12g}%"
    plain = f"{value:.15g}"
    if style == "General" or "e" in plain or _SCIENTIFIC_OR_FRACTION.search(style):
        return plain
    tokens = [t for t in _TOKEN.finditer(style.partition(";")[0]) if not t["unseen"]]
    places = [at for at, token in enumerate(tokens) if token["digit"]]
    point = next((at for at, token in enumerate(tokens) if token["point"]), len(tokens))
    if not (wholes := [at for at in places if at < point]):
        return plain
    whole, _, fraction = plain.lstrip("-").partition(".")
    fraction = fraction.ljust(sum(tokens[at][0] == "0" for at in places if at > point), "0")
    parts = ["" if t["digit"] or t["point"] else t[t.lastgroup or 0] for t in tokens]
    # Digits fill their places from the right, and the first place takes all that remain.
    for at in reversed(wholes):
        digits, whole = (whole, "") if at == wholes[0] else (whole[-1:], whole[:-1])
        parts[at] = digits or ("0" if tokens[at][0] == "0" else "")
    parts[wholes[-1]] += f".{fraction}" if fraction else ""
    return ("-" if value < 0 else "") + "".join(parts).strip()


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


def _lines(sheet: Any) -> Iterator[GridRow]:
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
    """Whether the row's only text is in one cell that is merged across several columns."""
    return sum(map(bool, titles[span])) > 1 and sum(map(bool, cells)) == sum(map(bool, cells[span]))


def _filled_lines(
    sheet: Any, markup: bytes, header_line: int, field_map: FieldMapping
) -> Iterator[GridRow]:
    """Copy a merged cell to each of its rows, and skip banners. `markup` is the sheet's XML."""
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
        for at, title in enumerate(titles if line > header_line else ()):
            if isinstance(cells.get(at), _Date) and _holds_ids(title, field_map):
                raise Unreadable(f'"{title}" {date_as_id(cells[at])}', line)
        yield line, [cells.get(at, "") for at in range(max(cells, default=-1) + 1)]


def _holds_ids(title: str, field_map: FieldMapping) -> bool:
    role = field_map.role(title) or ""
    field = "relevant_ids" if role in (GOLD_DOCUMENTS, SOME_DOCUMENTS) else role
    is_read = fold(field_map.columns.get(field, title)) == fold(title)
    return field in _ID_FIELDS and is_read and field not in field_map.unread


def _book_rows(reader: Any, field_map: FieldMapping) -> Entries:
    book = reader.wb
    sheets = [sheet for sheet in book.worksheets if sheet.title == field_map.rows] or [
        sheet for sheet in book.worksheets if sheet.sheet_state == "visible"
    ]
    headers = {
        sheet: header
        for sheet in sheets
        if (header := find_header(islice(_lines(sheet), TOP_ROWS), field_map))
    }
    if len(titles := [sheet.title for sheet, header in headers.items() if header.has_question]) > 1:
        raise Unreadable(
            f"there are questions on several sheets: {listing(titles)}. Name one in the setting "
            "fields.rows, or give each a file."
        )
    if headers:
        sheet = max(headers, key=headers.__getitem__)
        # Large files need read-only mode, in which openpyxl does not list the merged cells.
        parts = {each.name: link.target for each, link in reader.parser.find_sheets()}
        markup = reader.archive.read(parts[sheet.title])
        lines = _filled_lines(sheet, markup, headers[sheet].line, field_map)
        yield from table_rows(lines, headers[sheet], field_map, check_width=False)


def read_workbook(path: Path, field_map: FieldMapping) -> Entries:
    # openpyxl warns about features that it cannot read. None of them affects a cell's value.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            # zipfile never unpacks more than these sizes.
            archive = zipfile.ZipFile(file)
            unpacked = sum(member.file_size for member in archive.infolist())
            check_size(unpacked, MOST_UNPACKED, "this workbook, unpacked,")
            for part in archive.namelist():
                if part.startswith("xl/worksheets/"):
                    # Count before openpyxl parses anything. One row is the header.
                    check_rows(len(_FILLED_ROW_END.findall(archive.read(part))) - 1)
            reader = openpyxl.reader.excel.ExcelReader(
                file, read_only=True, data_only=True, keep_links=False
            )
            reader.read()
            return iter(list(_book_rows(reader, field_map)))
        except Unreadable:
            raise
        except Exception as error:
            raise Unreadable(
                f"this is not a readable workbook ({shorten(str(error), 80)}). Save it as .xlsx "
                "with no password, or as CSV."
            ) from None
