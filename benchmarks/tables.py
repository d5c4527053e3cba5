"""Markdown tables, and ratios of figures that may be missing."""

from collections.abc import Iterable, Sequence

ABSENT = "-"


def markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], notes: str) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}", "", *lines, "", notes])


def ratio(top: float | None, bottom: float | None) -> float | None:
    return None if top is None or bottom is None or bottom <= 0 else top / bottom


def times(factor: float | None) -> str:
    return ABSENT if factor is None else f"{factor:.2f}x"
