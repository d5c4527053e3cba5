"""What a reviewer reads first: whether the run blocks the merge, and why."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal, get_args

from pytest_ragquartet.gate.blame import Change, change_of, has_another_answer
from pytest_ragquartet.gate.diagnosis import OWN_TEST, cause_of
from pytest_ragquartet.gate.suite_checks import by_group
from pytest_ragquartet.model import PASS_RATE, Component, RowKey
from pytest_ragquartet.reports.changes import severity, tally
from pytest_ragquartet.reports.failure import failure_message
from pytest_ragquartet.reports.given_up import GivenUp
from pytest_ragquartet.reports.overrules import Overrules
from pytest_ragquartet.results import CITATION_CHECK, RowResult, RunResult
from pytest_ragquartet.text import counted

State = Literal["passed", "blocked", "unchecked"]


def outcome_tally(rows: Iterable[RowResult]) -> str:
    outcomes = Counter(row.outcome for row in rows)
    parts = [
        counted(count, "error") if outcome == "error" else f"{count} {outcome}"
        for outcome, count in outcomes.most_common()
    ]
    return ", ".join([counted(outcomes.total(), "row"), *parts])


class Overview:
    def __init__(self, run: RunResult) -> None:
        self.run = run
        self.plans = {plan.name: plan for plan in run.sets}
        self.groups = by_group(run.rows)
        self.failed_checks = [c for c in run.checks if c.outcome in ("failed", "error")]
        skipped = (c for c in run.checks if c.outcome == "skipped")
        self.unscored_citations = [c for c in skipped if c.subject == CITATION_CHECK]
        self.failed = [row for row in run.rows if row.outcome == "failed"]
        self.errors = [row for row in run.rows if row.outcome == "error"]

    @cached_property
    def changes(self) -> dict[RowKey, Change]:
        changes = (change_of(row, self.run.metrics) for row in self.run.rows)
        return {change.after.key: change for change in changes if change}

    @cached_property
    def overrules(self) -> Overrules:
        return Overrules(self.run)

    @cached_property
    def given_up(self) -> GivenUp | None:
        since = self.run.since
        return GivenUp(since, has_several_sets=len(self.plans) > 1) if since else None

    def _is_worse(self, row: RowResult) -> bool:
        return row.key in self.changes and self.changes[row.key].direction == "worse"

    @cached_property
    def blocking_rows(self) -> list[RowResult]:
        """The rows that failed, or lie behind a failed suite check. The worst regression first."""
        on_scores = {*self.run.metrics, PASS_RATE}
        failed = (check for check in self.failed_checks if check.outcome == "failed")
        blocked = {check.set for check in failed if check.subject in on_scores}
        behind = [
            row
            for row in self.run.rows
            if row.outcome == "xfailed" and row.key.set in blocked and self._is_worse(row)
        ]

        def rank(row: RowResult) -> tuple[bool, float]:
            return severity(self.changes[row.key]) if self._is_worse(row) else (False, 0.0)

        return sorted([*self.failed, *behind], key=rank, reverse=True)

    @cached_property
    def causes(self) -> list[tuple[str, int]]:
        """The causes of the blocking rows, the most common first."""
        return Counter(map(cause_of, self.blocking_rows)).most_common()

    def message(self, row: RowResult) -> str:
        """Why a row failed or could not be scored."""
        if row.error or cause_of(row) == OWN_TEST:
            return row.error or row.failure or ""
        plan = self.plans[row.key.set]
        # A report of format 1 may lack the metrics of each set.
        plan = plan if plan.metrics else replace(plan, metrics=self.run.metrics)
        return failure_message(row, plan, self.changes.get(row.key))

    def since_baseline(self, set_name: str, variant: str | None) -> str | None:
        plan = self.plans[set_name]
        scored = [row for row in self.groups[set_name, variant] if row.is_scored]
        if not plan.compared or not scored:
            return None
        moved = [self.changes[row.key] for row in scored if row.key in self.changes]
        new = sum(row.before is None for row in scored)
        rewritten = sum(has_another_answer(row) for row in scored if row.key not in self.changes)
        unmoved = len(scored) - len(moved) - new - rewritten
        return tally(moved, rewritten, unmoved=unmoved, new=new, removed=len(plan.gone))

    @property
    def state(self) -> State:
        if not self.run.passed:
            return "blocked"
        is_checked = self.run.complete and any(row.is_scored for row in self.run.rows)
        return "passed" if is_checked else "unchecked"

    @property
    def verdict(self) -> str:
        scored = sum(row.is_scored for row in self.run.rows)
        if self.state == "blocked":
            return f"Blocked: {', '.join(self._blockers(scored))}"
        if self.run.dry_run:
            return "Dry run: nothing was checked"
        if self.run.shard:
            return f"Shard {self.run.shard}: {counted(scored, 'row')} checked, and none blocks"
        if self.state == "unchecked":
            partial = f"Partial run: {counted(scored, 'row')} checked, and none blocks"
            return "; ".join([partial, *self.unchecked_halves])
        outcomes = Counter(row.outcome for row in self.run.rows)
        caveats = {
            "low but not blocking": outcomes["xfailed"],
            "with no metric that applies": outcomes["skipped"],
            "with an overrule": len({(each.set, each.row) for each in self.overrules.applied}),
            "removed": sum(len(plan.gone) for plan in self.run.sets),
        }
        parts = [f"{count} {what}" for what, count in caveats.items() if count]
        parts += ["some citations not scored"] if self.unscored_citations else []
        passed = ", ".join([f"Passed: {counted(scored, 'row')} checked", *parts])
        return "; ".join([passed, *self.unchecked_halves])

    @cached_property
    def unchecked_halves(self) -> list[str]:
        """Says so for each half of the system that some set has no score on."""
        unchecked: dict[str, set[str]] = {}
        for (set_name, _), rows in self.groups.items():
            scored = {
                name for row in rows for name, score in row.scores.items() if score is not None
            }
            for half in get_args(Component) if scored else ():
                if half not in map(self.run.metrics.get, scored):
                    unchecked.setdefault(half, set()).add(set_name)
        return [
            f"the {half} was not checked"
            + ("" if len(sets) == len(self.plans) else f" on {counted(len(sets), 'set')}")
            for half, sets in unchecked.items()
        ]

    def _blockers(self, scored: int) -> Iterator[str]:
        if self.failed:
            yield f"{len(self.failed)} of {counted(scored, 'row')} failed"
        if self.errors:
            yield f"{counted(len(self.errors), 'row')} could not be scored"
        if self.run.missing:
            yield f"no result for {counted(len(self.run.missing), 'row')}"
        elif self.run.stopped_early:
            yield "the run stopped early"
        if checks := sum(check.outcome == "failed" for check in self.failed_checks):
            yield f"{counted(checks, 'suite check')} failed"
        if others := len(self.run.other_failures):
            yield counted(others, "other failure") if self.run.rows else "no row was checked"
