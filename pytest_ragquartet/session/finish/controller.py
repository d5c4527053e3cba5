"""The end of a run: suite checks, the summary and the report files."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from pytest_ragquartet.engine.judge_service import JudgeService
from pytest_ragquartet.errors import RagError, SetupError
from pytest_ragquartet.reports.files import report_refusal, write_report
from pytest_ragquartet.reports.terminal import summary_lines
from pytest_ragquartet.results import RunResult
from pytest_ragquartet.session.baseline_update import update_baselines
from pytest_ragquartet.session.checks import report_check
from pytest_ragquartet.session.collect.selection import Selection
from pytest_ragquartet.session.commands import same_command
from pytest_ragquartet.session.extent import Extent
from pytest_ragquartet.session.finish import terminal
from pytest_ragquartet.session.finish.collector import Ledger
from pytest_ragquartet.session.header import header_lines
from pytest_ragquartet.session.paths import shown_path
from pytest_ragquartet.session.pruning import prune
from pytest_ragquartet.session.sets import GoldenSet
from pytest_ragquartet.session.wire import CHANNEL, Plan, unpack_plan
from pytest_ragquartet.store.cache import ReplyCache

# How long a run that stops early waits for the replies that it has paid for.
_GRACE_SECONDS = 10.0


class Controller:
    def __init__(
        self,
        sets: Sequence[GoldenSet],
        selection: Selection,
        judge_service: JudgeService,
        report_paths: Sequence[Path],
    ) -> None:
        self._sets = sets
        self._selection = selection
        self._judge_service = judge_service
        self._report_paths = report_paths
        self._ledger = Ledger(sets)
        self._workers_plan: Plan | None = None
        self._result: RunResult | None = None
        self._notes: list[str] = []
        self._faults: list[str] = []
        caches = {golden.settings.cache_path for golden in sets}
        self._empty_caches = [
            cache for cache in map(ReplyCache, sorted(caches)) if cache.is_empty()
        ]

    def pytest_report_header(self, config: pytest.Config) -> list[str]:
        lines = header_lines(config, self._sets)
        return [piece for line in lines for piece in terminal.wrapped(config, line)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._ledger.add(report)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._ledger.uncollected.append(report)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if self._workers_plan is None and (plan := getattr(node, "workeroutput", {}).get(CHANNEL)):
            self._workers_plan = unpack_plan(plan)

    # Inside the terminal's wrapper, which ends the line of progress.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        options = session.config.option
        if options.collectonly or options.setuponly or options.setupplan:
            return (yield)
        try:
            outcome = yield
        except (session.Failed, KeyboardInterrupt, pytest.exit.Exception) as stop:
            # pytest and xdist end a run early with subclasses. Ctrl-C itself does not wait.
            grace = 0 if type(stop) is KeyboardInterrupt else _GRACE_SECONDS
            self._conclude(session, grace, ran_to_the_end=False)
            if self._ledger.was_stopped:
                # xdist would give the exit code of an interruption.
                raise session.Failed(str(stop)) from None
            raise
        self._conclude(session, _GRACE_SECONDS, ran_to_the_end=True)
        return outcome

    def _conclude(self, session: pytest.Session, grace: float, *, ran_to_the_end: bool) -> None:
        self._judge_service.drain(grace)
        usage = self._judge_service.meter.usage()
        result = self._ledger.result(self._plan, usage, ran_to_the_end=ran_to_the_end)
        if any(row.unrecorded for row in result.rows):
            result = replace(
                result, record_command=same_command(session.config, "--rag-cache=auto")
            )
        self._result = result
        self._notes += self._ledger.advice
        for check in result.checks:
            report_check(session, check)

    @property
    def _plan(self) -> Plan:
        return self._workers_plan or self._selection.plan

    def _fail(self, session: pytest.Session, message: str) -> None:
        self._notes.append(f"ERROR: {message}")
        self._faults.append(message)
        session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def _do_upkeep(self, session: pytest.Session, result: RunResult) -> None:
        flags = session.config.option
        extent = Extent(session.config, self._plan, self._ledger, result)
        jobs = [update_baselines(self._sets, extent)] if flags.rag_update_baseline else []
        jobs += [prune(self._sets, extent, self._judge_service)] if flags.rag_prune else []
        for job in jobs:
            try:
                self._notes += job
            except RagError as refusal:
                self._fail(session, str(refusal))
        if not flags.rag_update_baseline:
            obstacles = (golden.baseline_obstacle for golden in self._sets)
            self._notes += dict.fromkeys(filter(None, obstacles))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._result is None:
            if session.exitstatus:
                report_refusal(self._report_paths, "The run ended before any test: see its log.")
            return
        self._do_upkeep(session, self._result)
        result = replace(self._result, other_failures=[*self._result.other_failures, *self._faults])
        for cache in self._empty_caches:
            if not cache.is_empty():
                self._notes += [
                    f"The judge's replies are now in {shown_path(session.config, cache.folder)}. "
                    "Commit them, and reruns are identical and free.",
                    "They restate your answers and hold short quotes from your passages.",
                ]
        for path in self._report_paths:
            try:
                write_report(path, result)
            except SetupError as fault:
                self._fail(session, str(fault))
            else:
                self._notes.append(f"report: {shown_path(session.config, path)}")

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._result is not None:
            terminalreporter.section("ragquartet")
            for line in summary_lines(self._result, terminalreporter.verbosity):
                terminal.write(terminalreporter, *line)
            for note in self._notes:
                terminal.write(terminalreporter, note, "bad" if note.startswith("ERROR") else None)

    def pytest_unconfigure(self) -> None:
        # Frees the rows now, ahead of the last garbage collections.
        self._result, self._ledger = None, Ledger(())
