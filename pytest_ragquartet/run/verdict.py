"""The one place where a run becomes green or red. It is a pure function."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from pytest_ragquartet.gate.assessment import assess
from pytest_ragquartet.gate.ratchet import improved, with_held_scores
from pytest_ragquartet.gate.suite_checks import suite_checks
from pytest_ragquartet.gate.thresholds import unchecked_thresholds
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.results import Check, Measurement, RowResult, RunResult, SetPlan, Shard
from pytest_ragquartet.run.citation_checks import citation_checks
from pytest_ragquartet.text import counted, group_title, listing
from pytest_ragquartet.usage import Usage

_BEST_TO_WORST = ("skipped", "passed", "xfailed", "failed", "error")


def decide(
    plans: Sequence[SetPlan],
    measurements: Iterable[Measurement],
    usage: Usage,
    *,
    other_failures: Sequence[str] = (),
    shard: Shard | None = None,
    stopped_early: bool = False,
    not_storable: str | None = None,
    scored_by_tests: Collection[str] = (),
) -> RunResult:
    """A row that a plan expects, and that has no measurement, makes the run red.

    If several tests measured one row, its worst result counts. `RunResult` explains the keywords.
    """
    results = _worst_results(plans, measurements)
    anything_ran = bool(results or scored_by_tests)
    rows: list[RowResult] = []
    missing: list[RowKey] = []
    checks: list[Check] = []
    for plan in plans:
        expected = [key for key in plan.expected if shard is None or shard.holds(key.id)]
        absent = [key for key in expected if key not in results]
        of_set = [results.pop(key) for key in expected if key in results]
        of_set += [row for key, row in results.items() if key.set == plan.name]
        checks += _suite_checks(plan, of_set, shard, is_whole=plan.is_whole and not absent)
        failed = {**plan.failed_checks, **_unsaved_fixes(plan, of_set)}
        if unchecked := list(unchecked_thresholds(plan, of_set)):
            failed["thresholds"] = "\n".join([failed.get("thresholds", ""), *unchecked]).strip()
        checks += citation_checks(plan, of_set, is_whole=plan.is_whole and not (absent or shard))
        checks += (Check(plan.name, name, "failed", message) for name, message in failed.items())
        if not stopped_early:
            may_be_empty = bool(shard) or plan.name in scored_by_tests
            faults = _unchecked(of_set, absent, may_be_empty, anything_ran)
            checks += (Check(plan.name, "scored", "failed", fault) for fault in faults)
        rows += of_set
        missing += absent
    dry_run = any(plan.dry_run for plan in plans)
    return RunResult(
        judge=", ".join(dict.fromkeys(plan.judge_name for plan in plans)),
        complete=all(plan.is_whole for plan in plans) and not (missing or shard or dry_run),
        dry_run=dry_run,
        metrics={
            name: half
            for plan in plans
            for name, half in plan.metrics.items()
            if name not in plan.hidden_if_unused or any(name in row.scores for row in rows)
        }
        # Every view needs a metric, even if no row got a score.
        or {name: half for plan in plans for name, half in plan.metrics.items()},
        sets=plans,
        rows=rows,
        missing=missing,
        checks=[] if dry_run else checks,
        other_failures=other_failures,
        usage=usage,
        shard=shard,
        stopped_early=stopped_early,
        not_storable=not_storable,
        scored_by_tests=sorted(scored_by_tests),
    )


def _worst_results(
    plans: Sequence[SetPlan], measurements: Iterable[Measurement]
) -> dict[RowKey, RowResult]:
    by_name = {plan.name: plan for plan in plans}
    worst: dict[RowKey, RowResult] = {}
    for measurement in measurements:
        row = assess(measurement, by_name[measurement.key.set])
        first = worst.setdefault(row.key, row)
        if _BEST_TO_WORST.index(row.outcome) > _BEST_TO_WORST.index(first.outcome):
            worst[row.key] = row
    return worst


def _suite_checks(
    plan: SetPlan, rows: Sequence[RowResult], shard: Shard | None, *, is_whole: bool
) -> Iterable[Check]:
    if plan.needs_every_row and not plan.is_whole:
        why_not = (
            "needs every row to run, and in CI it must be checked. Select all the rows, or split "
            "the run with --rag-shard and `ragquartet merge`"
        )
        return (replace(check, outcome="failed") for check in suite_checks(plan, rows, why_not))
    if shard:
        return suite_checks(plan, rows, "waits for `ragquartet merge`")
    return suite_checks(
        plan, with_held_scores(rows), None if is_whole else "needs every row to run"
    )


def _unsaved_fixes(plan: SetPlan, rows: Sequence[RowResult]) -> dict[str, str]:
    """While the baseline has a row's old failure, the row could break again and pass."""
    if not plan.keeps_fixes or plan.update_baseline:
        return {}
    scored = (row for row in rows if row.is_scored)
    fixes = [
        f"{group_title(row.id, row.key.variant)} ({', '.join(names)})"
        for row in scored
        if (names := improved(row, plan))
    ]
    message = (
        f"Better than in the baseline: {listing(fixes)}.\n"
        "To keep the fix, run again with --rag-update-baseline and commit the baseline."
    )
    return {"fixed": message} if fixes else {}


def _unchecked(
    rows: Sequence[RowResult], absent: Sequence[RowKey], may_be_empty: bool, anything_ran: bool
) -> Iterator[str]:
    """Says why a set went unchecked, unless the errors of its rows say so already."""
    if absent:
        ids = listing(dict.fromkeys(key.id for key in absent))
        yield f"There is no result for {counted(len(absent), 'selected row')}: {ids}."
    elif may_be_empty or any(row.outcome != "skipped" for row in rows):
        return
    elif rows:
        yield (
            "Nothing was checked. No metric applies to any row: add labels, or widen the "
            '"metrics" setting.'
        )
    elif not anything_ran:
        yield (
            "Nothing was checked. No row was selected and run: widen the selection, or run "
            "without the gate."
        )
