"""The history as text for the terminal."""

from collections.abc import Iterator, Sequence

from pytest_ragquartet.reports.changes import MOST_ROWS
from pytest_ragquartet.reports.history.trend import Mean, Step, Trend
from pytest_ragquartet.reports.history.words import FLIPS, remark, state, step_notes
from pytest_ragquartet.reports.means import decimal
from pytest_ragquartet.text import counted, group_title, listing, shorten

_MOST_STEPS = 20


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(mean: Mean | None) -> str:
    return f"{decimal(mean.value)} {remark(mean)}".rstrip() if mean else "-"


def _cells(step: Step, metrics: Sequence[str]) -> list[str]:
    version, rows = step.version, "-" if step.problem else str(step.rows)
    means = (_cell(step.means.get(name)) for name in metrics)
    return [version.name, version.date, rows, *means, shorten(version.subject, 60)]


def _details(step: Step, most: int | None) -> Iterator[str]:
    yield from (text for _, text in step_notes(step))
    moves = step.moves[:most]
    for move in moves:
        yield f"  {shorten(move.id, 80)}: {move.direction}, {move.scores}".rstrip(", ")
    if more := len(step.moves) - len(moves) + step.more_moves:
        yield f"  and {more} more"


def table_lines(trend: Trend, *, verbose: bool) -> Iterator[str]:
    steps, metrics = trend.steps if verbose else trend.steps[-_MOST_STEPS:], trend.metrics
    yield shorten(group_title(trend.set, trend.variant), 200)
    if earlier := len(trend.steps) - len(steps):
        yield f"  {counted(earlier, 'earlier commit')} not shown (-v shows all)"
    titles = ["commit", "date", "rows", *(shorten(name, 40) for name in metrics), "subject"]
    head, *lines = _aligned([titles, *(_cells(step, metrics) for step in steps)])
    yield head
    for step, line in zip(steps, lines, strict=True):
        yield line
        yield from (f"      {text}" for text in _details(step, None if verbose else MOST_ROWS))
    if trend.flips:
        yield f"\n  {FLIPS}, between passing and failing:"
        rows = (
            [shorten(f.id, 80), str(f.count), state(f), f.last.name, listing(f.metrics)]
            for f in trend.flips
        )
        yield from _aligned([["row", "flips", "now", "last", "metrics"], *rows])
