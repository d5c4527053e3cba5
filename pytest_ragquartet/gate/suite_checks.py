"""The checks on a whole golden set: floors under its means, and the test for a real drop."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from pytest_ragquartet.gate.stats.intervals import change_interval
from pytest_ragquartet.gate.stats.paired import PairedTest, fewest_pairs, paired_tests
from pytest_ragquartet.model import PASS_RATE, Case, meets
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.results import Check, Outcome, RowResult, SetPlan, Snapshot
from pytest_ragquartet.text import counted, listing, tell_apart

_FALLBACK = "Its rows are held to the baseline rule instead."
_BEST_TO_WORST = ("passed", "skipped", "failed", "error")
Finding = tuple[Outcome, str]


def values_of(name: str, rows: Iterable[RowResult]) -> list[float]:
    """A metric's scores where it has any. For the pass rate, 1 or 0 for each row that ran."""
    if name == PASS_RATE:
        return [float(row.outcome == "passed") for row in rows if row.outcome != "skipped"]
    return [score for row in rows if (score := row.quartet.scores.get(name)) is not None]


def differences(name: str, rows: Iterable[RowResult]) -> list[float]:
    """Now minus the baseline, for each row that both scored."""
    return [
        now - row.before.scores[name]
        for row in rows
        if row.before
        and name in row.before.scores
        and (now := row.quartet.scores.get(name)) is not None
    ]


def by_group(rows: Iterable[RowResult]) -> dict[tuple[str, str | None], list[RowResult]]:
    """Each golden set and variant is summarised and gated on its own."""
    groups: dict[tuple[str, str | None], list[RowResult]] = {}
    for row in rows:
        groups.setdefault((row.key.set, row.key.variant), []).append(row)
    return groups


def testable(
    metrics: Sequence[Metric], cases: Sequence[Case], known: Sequence[Snapshot]
) -> tuple[str, ...]:
    """The metrics that have enough rows in the baseline (`known`) for the paired test."""
    pairs = {metric.name: sum(metric.name in row.scores for row in known) for metric in metrics}
    fewest = fewest_pairs(sum(map(bool, pairs.values())))
    return tuple(
        metric.name
        for metric in metrics
        if pairs[metric.name] >= max(fewest, sum(map(metric.applies, cases)) / 2)
    )


def suite_checks(plan: SetPlan, rows: Sequence[RowResult], why_not: str | None) -> Iterator[Check]:
    """`why_not` says why the checks cannot be made, if they cannot. Then they are skipped."""
    for (_, variant), group in (by_group(rows) or {(plan.name, None): []}).items():
        findings: dict[str, list[Finding]] = {}
        for name, floor in plan.floors.items():
            skipped: Finding = "skipped", f"A suite floor {why_not}."
            findings[name] = [skipped if why_not else _against_floor(name, floor, group)]
        if plan.has_suite_gate and group:
            for name, finding in _drops(plan, group, why_not):
                findings.setdefault(name, []).append(finding)
        # A metric's floor and its paired test are one item, with the worse outcome.
        for name, found in findings.items():
            yield Check(
                plan.name,
                name if variant is None else f"{name}-{variant}",
                max((outcome for outcome, _ in found), key=_BEST_TO_WORST.index),
                "\n".join(message for _, message in found),
            )


def _unscored(rows: Iterable[RowResult]) -> str | None:
    errors = sum(row.outcome == "error" for row in rows)
    return f"{counted(errors, 'row')} could not be scored" if errors else None


def _against_floor(name: str, floor: float, rows: Sequence[RowResult]) -> Finding:
    label = "The pass rate" if name == PASS_RATE else f"The mean {name}"
    if unscored := _unscored(rows):
        return "error", f"{label} is unknown, since {unscored}."
    if not (values := values_of(name, rows)):
        return "failed", f"{label} has a floor, but no row was scored on it."
    shown, wanted = tell_apart(fmean(values), floor)
    finding = f"{label} of {counted(len(values), 'row')} is {shown}"
    if meets(fmean(values), floor):
        return "passed", f"{finding}, which meets the floor of {wanted}."
    return "failed", f"{finding}, under the floor of {wanted}."


def _drops(
    plan: SetPlan, rows: Sequence[RowResult], why_not: str | None
) -> Iterator[tuple[str, Finding]]:
    tested = plan.tested_metrics(rows[0].key.variant)
    if why_not:
        for name in plan.metrics:
            fallback = "" if name in tested else f" {_FALLBACK}"
            yield name, ("skipped", f"The suite gate {why_not}.{fallback}")
        return
    applying = {name for row in rows for name in row.applies}
    paired = {name: differences(name, rows) for name in plan.metrics if name in applying}
    family = {name: pairs for name, pairs in paired.items() if pairs}
    unscored = _unscored(rows)
    tests = paired_tests(family, plan.min_effect) if tested and not unscored else {}
    for name, pairs in paired.items():
        if unscored:
            yield name, ("error", f"The change in {name} is unknown, since {unscored}.")
        elif name in tested:
            outcome, message = _test_result(name, tests[name], pairs, plan.min_effect)
            yield name, (outcome, message + _untested(name, rows))
        else:
            yield name, ("skipped", _too_small(name, len(pairs), len(family)))


def _too_small(name: str, pairs: int, family: int) -> str:
    if pairs >= (fewest := fewest_pairs(family)):
        return f"Most rows have no {name} in the baseline. {_FALLBACK}"
    return (
        f"The set is too small to tell: with {counted(pairs, 'row')} to compare, it could detect "
        f"no drop in {name} at all. That takes {fewest}. {_FALLBACK}"
    )


def _untested(name: str, rows: Iterable[RowResult]) -> str:
    new = [row.id for row in rows if row.before is None and name in row.low]
    return f" New rows under the threshold, which it leaves out: {listing(new)}." if new else ""


def _test_result(name: str, test: PairedTest, pairs: Sequence[float], min_effect: float) -> Finding:
    interval = change_interval(pairs)
    assert interval is not None
    figures = (
        f"{test.change:+.3f} over {counted(test.pairs, 'row')} "
        f"(95% interval {interval[0]:+.3f} to {interval[1]:+.3f}, p = {test.p_value:.2g})"
    )
    if test.dropped:
        return "failed", f"The mean {name} dropped: {figures}."
    could = (
        "no drop reliably" if test.detectable is None else f"a drop of about {test.detectable:.2f}"
    )
    if -test.change >= min_effect and test.change < 0:
        finding = f"The set is too small to tell whether {name} dropped"
    else:
        finding = f"No drop in {name}"
    return "passed", f"{finding}: {figures}. It could detect {could}."
