"""Turns a grid of text into rows: finds the header, and leaves out what is only layout."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import Fault, RawRow, Unreadable

# How far down the header may be.
TOP_ROWS = 50
UNNAMED = "unnamed column"
_INDEX = re.compile(r"(Unnamed: \d+(\.\d+)?)?")
_SPACE = re.compile(r"\A[\s\u200b]+|(?<![\s\u200b])[\s\u200b]+\Z")

Line = tuple[int, Sequence[str]]


class Header(NamedTuple):
    """The best is the greatest: it names the question, the most fields, and more than a title."""

    asks: bool
    roles: int
    is_wide: bool
    # Minus its line, so that the higher of two equals wins.
    height: int

    @property
    def line(self) -> int:
        return -self.height


def find_header(top: Iterable[Line], options: FieldMapping) -> Header | None:
    def rated(line: int, cells: Sequence[str]) -> Header:
        names = [cell for cell in cells if cell.strip()]
        short = [name for name in names if len(name) < 200]
        roles = set(map(options.role, short)) - {None}
        return Header(any(map(options.asks, short)), len(roles), len(names) > 1, -line)

    return max((rated(line, cells) for line, cells in top if "".join(cells).strip()), default=None)


def _trimmed(cell: str) -> str:
    return _SPACE.sub("", cell) if "\u200b" in cell else cell.strip()


def _names(line: int, header: Sequence[str], options: FieldMapping) -> list[str | None]:
    """None stands for the index that a data frame puts first."""
    names: list[str | None] = []
    seen: set[str] = set()
    for position, name in enumerate(header, 1):
        if _INDEX.fullmatch(name) and not seen:
            names.append(None)
            continue
        if name in seen and options.role(name):
            raise Unreadable(f'two columns are named "{name}". Rename or join them.', line)
        names.append(f"{name} (column {position})" if name in seen else name)
        seen.update([name] if name else [])
    return names


def table_rows(
    lines: Iterable[Line], header: Header, options: FieldMapping, *, may_spill: bool
) -> Iterator[RawRow | Fault]:
    """Where a cell `may_spill` into the next for want of quotes, one past the header is a fault."""
    titles: list[str] = []
    names: list[str | None] = []
    for line, raw in lines:
        cells = list(map(_trimmed, raw))
        if line == header.line:
            titles, names = cells, _names(line, cells, options)
        if not titles or cells == titles:
            continue
        if may_spill and any(cells[len(names) :]):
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
