"""Gathers the reports of a run into its result. Under xdist, only the controller has one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pytest

from pytest_ragquartet.gate.suite_checks import drop_checks, floor_checks, merge_by_name
from pytest_ragquartet.gate.thresholds import idle_tags, idle_thresholds
from pytest_ragquartet.redaction import without_credentials
from pytest_ragquartet.results import Check, RowKey, RowResult, RunResult, SetResult
from pytest_ragquartet.session.sets import GoldenSet, covers_settings
from pytest_ragquartet.session.wire import CHANNEL, Plan, unpack_row
from pytest_ragquartet.text import shorten
from pytest_ragquartet.usage import Usage

_BEST_TO_WORST = ("skipped", "passed", "xfailed", "failed", "error")
# The phase of the report that xdist makes for the item that a worker died in.
_CRASH = "???"


class Ledger:
    def __init__(self, sets: Sequence[GoldenSet]) -> None:
        self._sets = sets
        self._golden_rows = {(each.name, row.case.id): row for each in sets for row in each.rows()}
        self._by_item: dict[str, RowResult] = {}
        # By node id, what no score and no error of a row explains.
        self._failures: dict[str, str] = {}
        self._crashed: set[str] = set()
        self._scored_sets: set[str] = set()
        self._ran_to_the_end = self.was_stopped = False
        # Among all RAG tests, also those that own no row.
        self.has_errors = self.has_skips = False
        # The reports of modules that failed or skipped as a whole.
        self.uncollected: list[pytest.CollectReport] = []
        self.advice: dict[str, None] = {}

    def add(self, report: pytest.TestReport) -> None:
        if str(report.when) == _CRASH:
            self._crashed.add(report.nodeid)
        news = getattr(report, CHANNEL, {})
        if report.failed and "cause" not in news:
            self._failures.setdefault(report.nodeid, _failure_line(report))
        self.advice.update(dict.fromkeys(news.get("advice", ())))
        self.was_stopped |= news.get("stopped", False)
        self.has_errors |= "error" in news and report.failed
        self.has_skips |= "skipped" in news
        if scored_set := news.get("scored_set"):
            self._scored_sets.add(scored_set)
        # Taken off the report, which other plugins keep or serialise.
        if row := news.pop("row", None):
            is_packed = not isinstance(row, RowResult)
            self._by_item[report.nodeid] = unpack_row(row, self._golden_rows) if is_packed else row

    def result(self, plan: Plan, usage: Usage, *, ran_to_the_end: bool) -> RunResult:
        self._ran_to_the_end = ran_to_the_end
        for nodeid in self._crashed & plan.owners.keys():
            key, error = (
                plan.owners[nodeid],
                "A worker crashed on this row, or on one that it started early.",
            )
            case = self._golden_rows[key.set, key.id].case
            self._by_item[nodeid] = RowResult(key=key, case=case, outcome="error", error=error)

        others = [_failure_line(report) for report in self.uncollected if report.failed]
        for nodeid, line in sorted(self._failures.items()):
            if (row := self._by_item.get(nodeid)) is None:
                others.append(line)
            elif row.outcome == "failed":
                self._by_item[nodeid] = replace(row, failure=line)

        rows: list[RowResult] = []
        checks: list[Check] = []
        complete = True
        for golden in self._sets:
            of_set, set_complete = self._rows(golden, plan), self._is_complete(golden, plan)
            checks += floor_checks(
                golden.name, golden.settings.suite, golden.metrics, of_set, complete=set_complete
            )
            if golden.has_suite_gate:
                checks += drop_checks(golden.name, golden.rule, of_set, complete=set_complete)
            if idle := list(self._idle_thresholds(golden, plan)):
                checks.append(Check(golden.name, "thresholds", "failed", "\n".join(idle)))
            if ran_to_the_end:
                checks += self._nothing_scored(golden, of_set)
            rows += of_set
            complete &= set_complete
        dry_run = self._sets[0].settings.dry_run
        return RunResult(
            judge=", ".join(dict.fromkeys(golden.judge.name for golden in self._sets)),
            complete=complete and not dry_run,
            dry_run=dry_run,
            metrics={name: half for golden in self._sets for name, half in golden.halves.items()},
            sets=[_set_result(golden) for golden in self._sets],
            rows=rows,
            checks=[] if dry_run else merge_by_name(checks),
            usage=usage,
            other_failures=others,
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
        selected = {nodeid for nodeid, key in plan.owners.items() if key.set == golden.name}
        return plan.selects_all(golden) and selected <= self._by_item.keys()

    def reached_all(self, plan: Plan) -> bool:
        return self._ran_to_the_end and plan.owners.keys() <= self._by_item.keys()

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


def _failure_line(report: pytest.TestReport | pytest.CollectReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    said = crash.message if crash else report.longreprtext.strip().rpartition("\n")[2]
    return f"{report.nodeid}: {shorten(without_credentials(said), 300)}"


def _set_result(golden: GoldenSet) -> SetResult:
    known = {id_ for id_, _ in golden.baseline.rows} if golden.baseline else set()
    return SetResult(
        name=golden.name,
        judge=golden.judge_version,
        gate=golden.settings.gate,
        compared=golden.baseline is not None,
        gone=tuple(sorted(known.difference(case.id for case in golden.cases))),
    )


def _badness(row: RowResult) -> int:
    return _BEST_TO_WORST.index(row.outcome)
