"""Rows that could not be scored, by their kind of error."""

from collections.abc import Iterable, Iterator

from pytest_ragquartet.model import RowResult
from pytest_ragquartet.text import counted, shorten

_MOST_KINDS = 8


def kind_of(error: str) -> str:
    """Such as "The pipeline raised KeyError", without the particulars."""
    return error.partition("\n")[0].partition(": ")[0]


def error_groups(rows: Iterable[RowResult]) -> list[tuple[str, list[str]]]:
    """A line on each kind of error, with the ids of its rows. The most common come first."""
    kinds: dict[str, list[RowResult]] = {}
    for row in rows:
        if row.error:
            kinds.setdefault(kind_of(row.error), []).append(row)
    groups = []
    for alike in sorted(kinds.values(), key=len, reverse=True):
        first, *others = dict.fromkeys((row.error or "").partition("\n")[0] for row in alike)
        line = (
            f"{counted(len(alike), 'error')}{' such as' if others else ''}: {shorten(first, 160)}"
        )
        groups.append((line, [row.key.id for row in alike]))
    return groups


def error_lines(rows: Iterable[RowResult]) -> Iterator[str]:
    groups = error_groups(rows)
    yield from (f"  {line}" for line, _ in groups[:_MOST_KINDS])
    if more := len(groups[_MOST_KINDS:]):
        yield f"  and {counted(more, 'more kind')} of error"
