"""Means over rows, and the checks that hold a whole golden set to account."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from pytest_ragquartet.gate.thresholds import meets
from pytest_ragquartet.model import PASS_RATE, Check, Outcome, RowResult
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.settings import Thresholds
from pytest_ragquartet.text import counted, tell_apart

# Unlike a row that another test ran, a check that was half skipped has not passed.
_BEST_TO_WORST = ("passed", "skipped", "failed", "error")


class Mean(NamedTuple):
    mean: float | None
    scored: int


def values_of(name: str, rows: Iterable[RowResult]) -> list[float]:
    """A metric's scores where it has any. For the pass rate, 1 or 0 for each row that ran."""
    if name == PASS_RATE:
        return [float(row.outcome == "passed") for row in rows if row.outcome != "skipped"]
    return [score for row in rows if (score := row.quartet.scores.get(name)) is not None]


def mean_of(name: str, rows: Iterable[RowResult]) -> Mean:
    values = values_of(name, rows)
    return Mean(fmean(values) if values else None, len(values))


def unscored_rows(rows: Iterable[RowResult]) -> str | None:
    errors = sum(row.outcome == "error" for row in rows)
    return f"{counted(errors, 'row')} could not be scored" if errors else None


def check_name(name: str, variant: str | None) -> str:
    return name if variant is None else f"{name}-{variant}"


def one_to_a_name(checks: Iterable[Check]) -> list[Check]:
    """A metric's floor and its paired test are one item, with the worse outcome."""
    merged: dict[tuple[str, str], Check] = {}
    for check in checks:
        if (first := merged.setdefault((check.set, check.name), check)) is not check:
            outcome = max(first.outcome, check.outcome, key=_BEST_TO_WORST.index)
            message = f"{first.message}\n{check.message}"
            merged[check.set, check.name] = Check(check.set, check.name, outcome, message)
    return list(merged.values())


def by_group(rows: Iterable[RowResult]) -> dict[tuple[str, str | None], list[RowResult]]:
    """Each golden set and variant is summarised and gated on its own."""
    groups: dict[tuple[str, str | None], list[RowResult]] = {}
    for row in rows:
        groups.setdefault((row.key.set, row.key.variant), []).append(row)
    return groups


def _against_floor(
    name: str, floor: float, rows: Sequence[RowResult], metrics: Sequence[Metric]
) -> tuple[Outcome, str]:
    label = "The pass rate" if name == PASS_RATE else f"The mean {name}"
    if unscored := unscored_rows(rows):
        return "error", f"{label} is unknown, since {unscored}."
    mean, scored = mean_of(name, rows)
    if mean is None:
        return "failed", f"{label} has a floor, but no row was scored on it."
    shown, wanted = tell_apart(mean, floor)
    finding = f"{label} of {counted(scored, 'row')} is {shown}"
    if not meets(mean, floor):
        return "failed", f"{finding}, under the floor of {wanted}."
    counting = [metric for metric in metrics if name in (metric.name, PASS_RATE)]
    skipped = [row.case for row in rows if row.outcome == "skipped"]
    if missing := sum(any(metric.applies(case) for metric in counting) for case in skipped):
        return "skipped", f"{finding}, but that leaves out {counted(missing, 'skipped row')}."
    return "passed", f"{finding}, which meets the floor of {wanted}."


def floor_checks(
    set_name: str,
    floors: Thresholds,
    metrics: Sequence[Metric],
    rows: Sequence[RowResult],
    *,
    complete: bool,
) -> Iterator[Check]:
    """`rows` are those of one golden set."""
    for (_, variant), group in (by_group(rows) or {(set_name, None): []}).items():
        for name, floor in floors.items():
            title = check_name(name, variant)
            if complete:
                yield Check(set_name, title, *_against_floor(name, floor, group, metrics))
            else:
                yield Check(set_name, title, "skipped", "A suite floor needs every row to run.")
