"""Merges the reports of a run's shards into the verdict of one whole run."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

from pytest_ragquartet.results import RunResult, SetPlan
from pytest_ragquartet.run.verdict import decide
from pytest_ragquartet.text import listing
from pytest_ragquartet.usage import Usage

# What a difference in each field of a plan means to the user. Other fields are settings.
_MEANINGS = {
    "inputs": "golden file, thresholds, pipeline or baseline",
    "overrules": "overrules",
    "overrules_without_row": "overrules",
    "expected": "selected rows",
    "is_whole": "selected rows",
    "judge": "judge",
    "judge_name": "judge",
}


def merge(
    reports: Sequence[tuple[str, RunResult]], *, update_baseline: bool, reason: str | None = None
) -> tuple[RunResult, bool]:
    """The verdict, and whether the reports are all of one run and each there once.

    `reports` come with their files' names. One that does not belong is left out, and is a failure.
    """
    faults: list[str] = []
    shards: dict[int, tuple[str, RunResult]] = {}
    for name, run in reports:
        # A shard that ran outside a git checkout has no commit to compare with.
        first = max(shards.values(), key=lambda each: bool(each[1].commit), default=None)
        if run.shard is None:
            cause = run.other_failures[0] if run.other_failures and not run.sets else ""
            cure = cause or "Run each part with --rag-shard=N/COUNT."
            faults.append(f"{name} is not the report of a shard. {cure}")
        elif first and (what := listing(dict.fromkeys(_differences(run, first[1])))):
            faults.append(f"{name} is from another run than {first[0]}. They differ in: {what}.")
        elif run.shard.number in shards:
            other, _ = shards[run.shard.number]
            faults.append(f"Shard {run.shard} is given twice, as {other} and {name}.")
        else:
            shards[run.shard.number] = name, run
    runs = [run for _, (_, run) in sorted(shards.items())]
    if not runs:
        return RunResult(other_failures=faults), False
    assert runs[0].shard is not None
    count = runs[0].shard.count
    if absent := [f"{number}/{count}" for number in range(1, count + 1) if number not in shards]:
        faults.append(f"These shards are missing: {listing(absent)}.")
    plans = [
        replace(
            plan,
            update_baseline=plan.update_baseline or update_baseline,
            reason=reason or plan.reason,
            inputs=None,
        )
        for plan in runs[0].sets
    ]
    # A test that uses no row runs in every shard, so its failure is in every report.
    failures = dict.fromkeys(line for run in runs for line in run.other_failures)
    verdict = decide(
        plans,
        (row for run in runs for row in run.rows),
        _total([run.usage for run in runs]),
        other_failures=[*faults, *failures],
        stopped_early=any(run.stopped_early for run in runs),
        not_storable=next(filter(None, (run.not_storable for run in runs)), None),
        scored_by_tests={name for run in runs for name in run.scored_by_tests},
    )
    merged = replace(
        verdict,
        since=next(filter(None, (run.since for run in runs)), None),
        record_command=next(filter(None, (run.record_command for run in runs)), None),
        commit=next(filter(None, (run.commit for run in runs)), None),
        time=max(run.time or "" for run in runs) or None,
    )
    return merged, not faults


def _differences(run: RunResult, other: RunResult) -> Iterator[str]:
    if run.shard and other.shard and run.shard.count != other.shard.count:
        yield "number of shards"
    if run.commit and other.commit and run.commit != other.commit:
        yield "commit"
    if [plan.name for plan in run.sets] != [plan.name for plan in other.sets]:
        yield "golden sets"
        return
    for ours, theirs in zip(run.sets, other.sets, strict=True):
        for each in fields(SetPlan):
            if getattr(ours, each.name) != getattr(theirs, each.name):
                yield _MEANINGS.get(each.name, "settings")


def _total(usages: Sequence[Usage]) -> Usage:
    totals: dict[str, Any] = {}
    for each in fields(Usage):
        counts = [getattr(usage, each.name) for usage in usages]
        totals[each.name] = None if None in counts else round(sum(counts), 9)
    return Usage(**totals)
