"""Gathers the reports of a run into its result. Under xdist, only the controller has one."""

from collections.abc import Iterator, Sequence

import pytest

from pytest_ragquartet.gate.suite import floor_checks
from pytest_ragquartet.gate.thresholds import idle_tags, idle_thresholds
from pytest_ragquartet.model import Check, RowKey, RowResult, RunResult, Usage
from pytest_ragquartet.session.sets import GoldenSet, covers_settings
from pytest_ragquartet.session.wire import CHANNEL, Plan, unpack_row

_BEST_TO_WORST = ("skipped", "passed", "xfailed", "failed", "error")
# The phase of the report that xdist makes for the item that a worker died in.
_CRASH = "???"


class Ledger:
    def __init__(self, sets: Sequence[GoldenSet]) -> None:
        self._sets = sets
        self._cases = {(golden.name, case.id): case for golden in sets for case in golden.cases}
        self._by_item: dict[str, RowResult] = {}
        self._crashed: set[str] = set()
        self._scored_sets: set[str] = set()
        self.was_stopped = False
        self.advice: dict[str, None] = {}

    def add(self, report: pytest.TestReport) -> None:
        if str(report.when) == _CRASH:
            self._crashed.add(report.nodeid)
        news = getattr(report, CHANNEL, {})
        self.advice.update(dict.fromkeys(news.get("advice", ())))
        self.was_stopped |= news.get("stopped", False)
        if scored_set := news.get("scored_set"):
            self._scored_sets.add(scored_set)
        # Taken off the report, which other plugins keep or serialise.
        if row := news.pop("row", None):
            is_packed = not isinstance(row, RowResult)
            self._by_item[report.nodeid] = unpack_row(row, self._cases) if is_packed else row

    def result(self, plan: Plan, usage: Usage, *, ran_to_the_end: bool) -> RunResult:
        for nodeid in self._crashed & plan.owners.keys():
            key, error = (
                plan.owners[nodeid],
                "A worker crashed on this row, or on one that it started early.",
            )
            case = self._cases[key.set, key.id]
            self._by_item[nodeid] = RowResult(key=key, case=case, outcome="error", error=error)

        rows: list[RowResult] = []
        checks: list[Check] = []
        complete = True
        for golden in self._sets:
            of_set, set_complete = self._rows(golden, plan), self._is_complete(golden, plan)
            checks += floor_checks(
                golden.name, golden.settings.suite, golden.metrics, of_set, complete=set_complete
            )
            if idle := list(self._idle_thresholds(golden, plan)):
                checks.append(Check(golden.name, "thresholds", "failed", "\n".join(idle)))
            if ran_to_the_end:
                checks += self._nothing_scored(golden, of_set)
            rows += of_set
            complete &= set_complete
        dry_run = self._sets[0].settings.dry_run
        metrics = (metric.name for golden in self._sets for metric in golden.metrics)
        return RunResult(
            judge=", ".join(dict.fromkeys(golden.judge.name for golden in self._sets)),
            complete=complete and not dry_run,
            dry_run=dry_run,
            metrics=tuple(dict.fromkeys(metrics)),
            rows=rows,
            checks=[] if dry_run else checks,
            usage=usage,
        )

    def _rows(self, golden: GoldenSet, plan: Plan) -> list[RowResult]:
        """Each row's worst result, in an order that does not depend on the order of the run."""
        worst: dict[RowKey, RowResult] = {}
        for _, row in sorted(self._by_item.items()):
            if row.key.set == golden.name:
                worst[row.key] = max(worst.get(row.key, row), row, key=_badness)
        variants = list(dict.fromkeys(key.variant for key in (*plan.rows, *worst)))
        return sorted(worst.values(), key=lambda r: (variants.index(r.key.variant), r.case.line))

    def _is_complete(self, golden: GoldenSet, plan: Plan) -> bool:
        existing = {key for key in plan.rows if key.set == golden.name}
        selected = {nodeid: key for nodeid, key in plan.owners.items() if key.set == golden.name}
        return (
            len({key.id for key in existing}) == len(golden.cases)
            and existing == set(selected.values())
            and selected.keys() <= self._by_item.keys()
        )

    def _idle_thresholds(self, golden: GoldenSet, plan: Plan) -> Iterator[str]:
        settings = golden.settings
        yield from idle_thresholds(golden.cases, golden.metrics, settings)
        yield from (message for name, message in plan.idle_thresholds if name == golden.name)
        siblings = [other for other in self._sets if other.settings.folder == settings.folder]
        if golden is siblings[0] and covers_settings(siblings, settings):
            yield from idle_tags((case for other in siblings for case in other.cases), settings)

    def _nothing_scored(self, golden: GoldenSet, rows: Sequence[RowResult]) -> Iterator[Check]:
        # Errors have made the run red already, and they say why.
        if golden.name in self._scored_sets or any(row.outcome == "error" for row in rows):
            return
        if rows:
            cause = "Every row was skipped: -rs shows why."
        elif not self._scored_sets and not self._by_item:
            cause = "No row was selected and run: widen the selection, or run without the gate."
        else:
            return
        yield Check(golden.name, "scored", "failed", f"Nothing was checked. {cause}")


def _badness(row: RowResult) -> int:
    return _BEST_TO_WORST.index(row.outcome)
