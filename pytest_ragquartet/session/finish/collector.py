"""Gathers the reports of a run for the verdict. Under xdist, only the controller does."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pytest

from pytest_ragquartet.codec import decode
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.results import Measurement, RunResult
from pytest_ragquartet.run.measuring import set_aside
from pytest_ragquartet.run.planning import plan_of
from pytest_ragquartet.run.verdict import decide
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.collect.selection import Selection
from pytest_ragquartet.session.report_data import CHANNEL, ReportData, Selected
from pytest_ragquartet.session.sets import PlacedSet, Row
from pytest_ragquartet.text import shorten
from pytest_ragquartet.usage import Usage

_CRASHED = "A worker crashed on this row, or on one that it started early."


class ReportCollector:
    def __init__(self, sets: Sequence[PlacedSet], selection: Selection) -> None:
        self._sets = sets
        self._selection = selection
        self._sets_by_name = {each.name: each for each in sets}
        self._from_worker: Selected | None = None
        # These three are by node id.
        self._measured: dict[str, Measurement] = {}
        self._failures: dict[str, str] = {}
        self._crashed: set[str] = set()
        self._scored_sets: set[str] = set()
        self.failed_reports: dict[pytest.TestReport, ReportData] = {}
        self._collection_failures: list[str] = []
        self.advice: dict[str, None] = {}
        # Among all RAG tests, also those that own no row.
        self._has_errors = self.has_skips = self.was_stopped = False

    @property
    def selected(self) -> Selected:
        return self._from_worker or self._selection.selected

    @cached_property
    def _rows(self) -> dict[tuple[str, str], Row]:
        return {(each.name, row.case.id): row for each in self._sets for row in each.rows()}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._collection_failures.append(_failure_line(report))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if self._from_worker is None and (sent := getattr(node, "workeroutput", {}).get(CHANNEL)):
            self._from_worker = decode(Selected, json.loads(sent))

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str) -> None:
        self._crashed.add(crashitem)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which other plugins keep or write to a file.
        data = vars(report).pop(CHANNEL, None)
        if isinstance(data, str):
            data = decode(ReportData, json.loads(data))
            data.measurement = data.measurement and self._with_its_row(data.measurement)
        if report.failed and not (data and data.cause):
            self._failures.setdefault(report.nodeid, _failure_line(report))
        if data is None:
            return
        if report.failed:
            self.failed_reports[report] = data
            self._has_errors |= data.error is not None
        self.advice.update(dict.fromkeys(data.advice))
        self.was_stopped |= data.stopped_the_run
        self.has_skips |= data.skipped
        if data.scored_set:
            self._scored_sets.add(data.scored_set)
        if row := data.measurement:
            self._measured[report.nodeid] = set_aside(row, self._sets_by_name[row.key.set])

    def _with_its_row(self, sent: Measurement) -> Measurement:
        """A worker leaves out the case and the baseline, which every process has."""
        golden, case = self._rows[sent.key.set, sent.key.id]
        return replace(sent, case=case, before=golden.before(case, sent.key.variant))

    def _crashed_row(self, key: RowKey) -> Measurement:
        return Measurement(key=key, case=self._rows[key.set, key.id].case, error=_CRASHED)

    def verdict(self, usage: Usage, *, stopped_early: bool) -> RunResult:
        owners, measured = self.selected.owners, dict(self._measured)
        measured |= {id_: self._crashed_row(owners[id_]) for id_ in self._crashed & owners.keys()}
        others = list(self._collection_failures)
        for nodeid, line in sorted(self._failures.items()):
            if (row := measured.get(nodeid)) is None:
                others.append(line)
            elif row.error is None:
                measured[nodeid] = replace(row, failure=line)
        # If no worker lived to say what it collected, no row counts as selected.
        plans = self.selected.plans or [
            plan_of(golden, self._sets, (), ()) for golden in self._sets
        ]
        return decide(
            plans,
            (measured[nodeid] for nodeid in sorted(measured)),
            usage,
            other_failures=others,
            shard=self._sets[0].settings.shard,
            stopped_early=stopped_early,
            not_storable=self._why_not_storable(),
            scored_by_tests=self._scored_sets,
        )

    def _why_not_storable(self) -> str | None:
        if self._collection_failures:
            return "some tests could not be collected"
        return "some rows could not be scored" if self._has_errors else None

    def pytest_unconfigure(self) -> None:
        # Frees the rows now, ahead of pytest's last garbage collections.
        self._measured.clear()


def _failure_line(report: pytest.TestReport | pytest.CollectReport) -> str:
    crash = compat.crash_of(report)
    said = crash.message if crash else report.longreprtext.strip().rpartition("\n")[2]
    return f"{report.nodeid}: {shorten(said, 300)}"
