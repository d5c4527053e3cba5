"""The checks on a whole golden set: floors, limits, and the test for a real drop."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.gate.assessment import KNOWN_BAD
from pytest_ragquartet.gate.limits import against_limit
from pytest_ragquartet.gate.stats.drops import FEWEST_PAIRS, Drop, Pair, Sample, find_drops
from pytest_ragquartet.gate.stats.intervals import change_interval
from pytest_ragquartet.model import PASS_RATE, Case, meets
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.results import Check, Outcome, RowResult, SetPlan
from pytest_ragquartet.text import counted, listing, tell_apart

_FALLBACK = "Its rows are held to the baseline rule instead."
_BEST_TO_WORST = ("passed", "skipped", "failed", "error")
# An outcome and its message.
_Result = tuple[Outcome, str]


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
    """The metrics that have enough rows in the baseline (`known`) for the suite gate."""
    pairs = {metric.name: sum(metric.name in row.scores for row in known) for metric in metrics}
    return tuple(
        metric.name
        for metric in metrics
        if pairs[metric.name] >= max(FEWEST_PAIRS, sum(map(metric.applies, cases)) / 2)
    )


def suite_checks(plan: SetPlan, rows: Sequence[RowResult], why_not: str | None) -> Iterator[Check]:
    """`why_not` says why the checks cannot be made, if they cannot. Then they are skipped."""
    for (_, variant), group in (by_group(rows) or {(plan.name, None): []}).items():
        findings: dict[str, list[_Result]] = {}
        for name, floor in plan.floors.items():
            skipped: _Result = "skipped", f"A suite floor {why_not}."
            findings[name] = [skipped if why_not else _against_floor(name, floor, group)]
        for name in plan.limits:
            findings.setdefault(name, []).append(_limit(name, plan, group, why_not))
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


def _against_floor(name: str, floor: float, rows: Sequence[RowResult]) -> _Result:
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


def _limit(name: str, plan: SetPlan, rows: Sequence[RowResult], why_not: str | None) -> _Result:
    if why_not:
        return "skipped", f"A limit {why_not}."
    if unscored := _unscored(rows):
        return "error", f"The 95th percentile of {name} is unknown, since {unscored}."
    return against_limit(name, plan, rows)


def _drops(
    plan: SetPlan, rows: Sequence[RowResult], why_not: str | None
) -> Iterator[tuple[str, _Result]]:
    tested = plan.tested_metrics(rows[0].key.variant)
    if why_not:
        for name in plan.metrics:
            if name in plan.hidden_if_unused and not any(name in row.scores for row in rows):
                continue
            fallback = "" if name in tested else f" {_FALLBACK}"
            yield name, ("skipped", f"The suite gate {why_not}.{fallback}")
        return
    applying = {name for row in rows for name in row.applies}
    # The sampled test gives each place its signs, so the golden file's order must not matter.
    rows = sorted(rows, key=lambda row: row.id)
    samples = {name: _sample(name, rows) for name in plan.metrics if name in applying}
    family = {name: each for name, each in samples.items() if name in tested and each.pairs}
    unscored = _unscored(rows)
    drops = {} if unscored else find_drops(family, plan.min_effect)
    for name, sample in samples.items():
        if unscored:
            yield name, ("error", f"The change in {name} is unknown, since {unscored}.")
        elif name in drops:
            outcome, message = _finding(name, sample, drops[name], plan.min_effect)
            yield name, (outcome, message + _about_new_rows(name, sample, rows))
        elif name in tested:
            yield name, ("error", f"The change in {name} is unknown, since no row has a pair.")
        else:
            yield name, ("skipped", _too_small(name, len(sample.pairs)))


def _was(name: str, row: RowResult) -> float | None:
    return row.before.scores.get(name) if row.before else None


def _new_failing(name: str, rows: Iterable[RowResult]) -> list[str]:
    return [
        row.id
        for row in rows
        if _was(name, row) is None and name in row.low and row.excuses.get(name) != KNOWN_BAD
    ]


def _sample(name: str, rows: Sequence[RowResult]) -> Sample:
    scored = [(row, now) for row in rows if (now := row.scores.get(name)) is not None]
    pairs = [
        Pair(was, now, row.thresholds.get(name, 0.0))
        for row, now in scored
        if (was := _was(name, row)) is not None
    ]
    return Sample(pairs, len(scored) - len(pairs), len(_new_failing(name, rows)))


def _too_small(name: str, pairs: int) -> str:
    if pairs >= FEWEST_PAIRS:
        return f"Most rows have no {name} in the baseline. {_FALLBACK}"
    return (
        f"The set is too small to tell: with {counted(pairs, 'row')} to compare, it could detect "
        f"no drop in {name} at all. That takes {FEWEST_PAIRS}. {_FALLBACK}"
    )


def _about_new_rows(name: str, sample: Sample, rows: Iterable[RowResult]) -> str:
    if not sample.new_failing:
        return ""
    return (
        f" Under the threshold are {sample.failed_before} of {len(sample.pairs)} rows in the "
        f"baseline, and {sample.new_failing} of {counted(sample.new, 'new row')}: "
        f"{listing(_new_failing(name, rows))}."
    )


def _finding(name: str, sample: Sample, drop: Drop, min_effect: float) -> _Result:
    interval = change_interval(sample.differences)
    assert interval is not None
    figures = (
        f"{sample.change:+.3f} over {counted(len(sample.pairs), 'row')} "
        f"(95% interval {interval[0]:+.3f} to {interval[1]:+.3f}, p = {drop.p_value:.2g})"
    )
    if drop.mean_dropped:
        return "failed", f"The mean {name} dropped: {figures}."
    if drop.new_rows_fail:
        return "failed", f"Too many new rows fail on {name} (p = {drop.new_p_value:.2g})."
    if drop.collapsed:
        return "failed", (
            f"The set collapsed on {name}. Of {len(sample.pairs)} rows in the baseline, "
            f"{sample.fell} fell, and {sample.rose} rose."
        )
    could = (
        "only a collapse" if drop.detectable is None else f"a drop of about {drop.detectable:.2f}"
    )
    if -sample.change >= min_effect and sample.change < 0:
        finding = f"The set is too small to tell whether {name} dropped"
    else:
        finding = f"No drop in {name}"
    return "passed", f"{finding}: {figures}. It could detect {could}."
