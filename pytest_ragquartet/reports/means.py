"""Means with their intervals: for one group of rows, and for variants side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from pytest_ragquartet.gate.stats.intervals import change_interval, mean_interval
from pytest_ragquartet.gate.suite_checks import differences, values_of
from pytest_ragquartet.model import PASS_RATE
from pytest_ragquartet.results import RowResult, RunResult
from pytest_ragquartet.text import shorten

_MOST_COLUMNS = 5


@dataclass(frozen=True)
class Figures:
    """`change` is from the baseline, over the `pairs` of rows that both scored."""

    mean: float | None
    scored: int
    interval: tuple[float, float] | None
    change: float | None
    pairs: int
    change_interval: tuple[float, float] | None

    @classmethod
    def of(cls, scores: Sequence[float], changes: Sequence[float]) -> "Figures":
        return cls(
            mean=fmean(scores) if scores else None,
            scored=len(scores),
            interval=mean_interval(scores),
            change=fmean(changes) if changes else None,
            pairs=len(changes),
            change_interval=change_interval(changes),
        )


def figures(name: str, rows: Sequence[RowResult]) -> Figures:
    return Figures.of(values_of(name, rows), differences(name, rows))


def decimal(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"


def signed(value: float) -> str:
    # Adding 0 turns -0.0 into 0.0.
    return f"{round(value, 3) + 0:+.3f}"


def mean_lines(run: RunResult, rows: Sequence[RowResult]) -> Iterator[str]:
    width = max(map(len, run.metrics))
    for name in run.metrics:
        found = figures(name, rows)
        interval = "[{:.2f}, {:.2f}]".format(*found.interval) if found.interval else ""
        line = f"  {name:<{width}}  {decimal(found.mean):>5} {interval:<12}"
        line += f"  scored on {found.scored} of {len(rows)}"
        yield line if found.change is None else f"{line}  change {signed(found.change)}"


def side_by_side(run: RunResult, variants: Mapping[str, Sequence[RowResult]]) -> Iterator[str]:
    names, everyone = [*run.metrics, PASS_RATE], list(variants)
    width = max(map(len, names))
    for start in range(0, len(everyone), _MOST_COLUMNS):
        columns = [
            [shorten(each, 40), *(decimal(figures(name, variants[each]).mean) for name in names)]
            for each in everyone[start : start + _MOST_COLUMNS]
        ]
        for line, name in enumerate(["", *names]):
            cells = (f"{column[line]:>{max(map(len, column))}}" for column in columns)
            yield f"  {name:<{width}}  {'  '.join(cells)}"
