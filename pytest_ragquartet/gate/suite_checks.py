"""Means over rows, and the checks that hold a whole golden set to account."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from pytest_ragquartet.gate.assessment import Assessment, Rule
from pytest_ragquartet.gate.stats.intervals import change_interval
from pytest_ragquartet.gate.stats.paired import PairedTest, fewest_pairs, paired_tests
from pytest_ragquartet.gate.thresholds import meets
from pytest_ragquartet.model import PASS_RATE, Case
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.results import Check, Outcome, RowResult, Snapshot
from pytest_ragquartet.settings import Thresholds
from pytest_ragquartet.text import counted, listing, tell_apart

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


def merge_by_name(checks: Iterable[Check]) -> list[Check]:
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


_FALLBACK = "Its rows are held to the baseline rule instead."


def differences(name: str, rows: Iterable[RowResult]) -> list[float]:
    """Now minus the baseline, for each row that both scored."""
    return [
        now - row.before.scores[name]
        for row in rows
        if row.before
        and name in row.before.scores
        and (now := row.quartet.scores.get(name)) is not None
    ]


def testable(
    metrics: Sequence[Metric], cases: Sequence[Case], known: Sequence[Snapshot]
) -> list[str]:
    """The metrics on which the test can fail, and speaks for most rows. `known` have a pair."""
    pairs = {metric.name: sum(metric.name in row.scores for row in known) for metric in metrics}
    fewest = fewest_pairs(max(1, sum(map(bool, pairs.values()))))
    return [
        metric.name
        for metric in metrics
        if pairs[metric.name] >= max(fewest, sum(map(metric.applies, cases)) / 2)
    ]


def drop_checks(
    set_name: str, rule: Rule, rows: Sequence[RowResult], *, complete: bool
) -> Iterator[Check]:
    """`rows` are those of one golden set."""
    for (_, variant), group in by_group(rows).items():
        scored = [
            metric.name
            for metric in rule.metrics
            if any(metric.applies(row.case) for row in group) or not complete
        ]
        paired = {name: differences(name, group) for name in scored}
        known = [row.before for row in group if row.before and row.is_scored]
        tested = testable(rule.metrics, [row.case for row in group], known) if complete else []
        family = {name: pairs for name, pairs in paired.items() if pairs}
        tests = paired_tests(family, rule.settings.min_effect) if tested else {}
        for name, pairs in paired.items():
            finding: tuple[Outcome, str]
            if not complete:
                finding = "skipped", f"The suite gate needs every row to run. {_FALLBACK}"
            elif unscored := unscored_rows(group):
                finding = "error", f"The change in {name} is unknown, since {unscored}."
            elif name in tested:
                outcome, message = _finding(name, tests[name], pairs, rule.settings.min_effect)
                finding = outcome, message + _untested(name, group)
            else:
                finding = "skipped", _too_small(name, len(pairs), len(family))
            yield Check(set_name, check_name(name, variant), *finding)
        if owed := _forgiven_in_vain(group, rule, tested):
            message = (
                "The suite gate could not run, as rows were skipped or not reached, and these are "
                f"new failures or worse than in the baseline: {listing(owed)}."
            )
            yield Check(set_name, check_name("baseline", variant), "failed", message)


def _too_small(name: str, pairs: int, family: int) -> str:
    if pairs >= (fewest := fewest_pairs(max(family, 1))):
        return f"Most rows have no {name} in the baseline, or were skipped. {_FALLBACK}"
    return (
        f"The set is too small to tell: with {counted(pairs, 'row')} to compare, it could detect "
        f"no drop in {name} at all. That takes {fewest}. {_FALLBACK}"
    )


def _untested(name: str, rows: Iterable[RowResult]) -> str:
    new = [row.key.id for row in rows if row.before is None and name in Assessment.of(row).low]
    return f" New rows under the threshold, which it leaves out: {listing(new)}." if new else ""


def _finding(
    name: str, test: PairedTest, pairs: Sequence[float], min_effect: float
) -> tuple[Outcome, str]:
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


def _forgiven_in_vain(rows: Iterable[RowResult], rule: Rule, tested: Collection[str]) -> list[str]:
    """The rows that were left to a test which then did not take place."""
    stricter = replace(rule, tested=tested)
    return [
        row.key.id
        for row in rows
        if row.outcome == "xfailed"
        and not row.blocking
        and stricter.assess(row.case, row.quartet, row.thresholds, row.before).blocking
    ]
