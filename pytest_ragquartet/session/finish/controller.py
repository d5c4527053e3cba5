"""Ends a run: shows the verdict as suite checks, an exit code, a summary and files."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pytest

from pytest_ragquartet.engine.judge_service import JudgeService
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.reports.files import report_refusal
from pytest_ragquartet.reports.terminal import summary_lines
from pytest_ragquartet.results import Check, RunResult
from pytest_ragquartet.run.baselines import why_not_storable
from pytest_ragquartet.run.finishing import GRACE_SECONDS, Finisher, baseline_notes, stamped
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.finish import screen
from pytest_ragquartet.session.finish.collector import ReportCollector
from pytest_ragquartet.session.finish.header import header_lines
from pytest_ragquartet.session.flag_settings import same_command
from pytest_ragquartet.session.sets import PlacedSet
from pytest_ragquartet.store.cache import ReplyCache
from pytest_ragquartet.text import counted, printable, relative

if TYPE_CHECKING:
    from pytest_ragquartet.run.since.comparing import Comparison


class Controller:
    def __init__(
        self,
        sets: Sequence[PlacedSet],
        collector: ReportCollector,
        judging: JudgeService,
        report_paths: Sequence[Path],
        comparison: "Comparison | None",
    ) -> None:
        self._sets = sets
        self._collector = collector
        self._judging = judging
        self._report_paths = report_paths
        self._root = sets[0].root
        self._comparison = comparison
        self._finisher: Finisher | None = None
        caches = map(ReplyCache, sorted({golden.settings.cache_path for golden in sets}))
        self._empty_caches = [cache for cache in caches if cache.is_empty()]

    def pytest_report_header(self, config: pytest.Config) -> list[str]:
        return [part for line in header_lines(self._sets) for part in screen.wrapped(config, line)]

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
            grace = 0 if type(stop) is KeyboardInterrupt else GRACE_SECONDS
            self._decide(session, grace, stopped_early=True)
            if self._collector.was_stopped:
                # xdist would give the exit code of an interruption.
                raise session.Failed(str(stop)) from None
            raise
        self._decide(session, GRACE_SECONDS, stopped_early=False)
        return outcome

    def _decide(self, session: pytest.Session, grace: float, *, stopped_early: bool) -> None:
        self._judging.drain(grace)
        usage = self._judging.meter.usage()
        run = self._collector.verdict(usage, stopped_early=stopped_early)
        # If the baseline is outdated, its check gives the one command that records everything.
        if any(row.unrecorded for row in run.rows) and not any(p.outdated for p in run.sets):
            run = replace(run, record_command=same_command(session.config, "--rag-cache=auto"))
        if self._report_paths:
            run = stamped(run, self._root)
        self._finisher = Finisher(run, self._root, self._comparison)
        self._finisher.notes += self._collector.advice
        for check in run.checks:
            _report_as_a_test(session, check)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (finisher := self._finisher) is None:
            if session.exitstatus:
                report_refusal(self._report_paths, "The run ended before any test: see its log.")
            return
        run = finisher.view.run
        finisher.finish()
        if session.config.option.rag_prune:
            finisher.do(self._prune(run))
        finisher.notes += baseline_notes(self._sets)
        for cache in self._empty_caches:
            if not cache.is_empty():
                finisher.notes += [
                    f"The judge's replies are now in {relative(cache.folder, self._root)}. "
                    "Commit them, and reruns are identical and free.",
                    "They restate your answers and hold short quotes from your passages.",
                ]
        finisher.write_reports(self._report_paths)

        codes = pytest.ExitCode
        if run.shard and session.exitstatus == codes.NO_TESTS_COLLECTED:
            # A small set may leave a shard without rows.
            session.exitstatus = codes.OK
        if not session.exitstatus and not finisher.view.run.passed:
            session.exitstatus = codes.USAGE_ERROR if finisher.faults else codes.TESTS_FAILED

    def _why_not_prunable(self, run: RunResult) -> str | None:
        """Why a cache entry that this run did not use may still be needed."""
        is_update = any(plan.update_baseline for plan in run.sets)
        saw_all = all(plan.baseline and plan.baseline.knows_all_variants for plan in run.sets)
        if not (run.complete and saw_all and self._collector.selected.has_every_test):
            return "this is a partial run. Run pytest with no selection, paths or skipped modules"
        if self._collector.has_skips:
            return "some RAG tests were skipped"
        if not run.passed or (is_update and any(row.fallen for row in run.rows)):
            return "rows fail or got worse, and the system that worked may need the entries again"
        if not (run.usage.cache_hits or run.usage.requests):
            return "the run used no reply of the judge, so every one would be lost"
        return None

    def _prune(self, run: RunResult) -> Iterator[str]:
        if reason := why_not_storable(run) or self._why_not_prunable(run):
            raise SetupError(f"The cache was not pruned, since {reason}.")
        for folder, (removed, unreadable) in self._judging.prune().items():
            entries = counted(removed, "unused entry", "unused entries")
            yield f"pruned: {entries} from {relative(folder, self._root)}"
            for path in unreadable:
                yield f"  kept {relative(path, self._root)}: damaged, or of a newer format"

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._finisher is not None:
            terminalreporter.section("ragquartet")
            for line in summary_lines(self._finisher.view, terminalreporter.verbosity):
                screen.write(terminalreporter, *line)
            for note in self._finisher.notes:
                screen.write(terminalreporter, note, "bad" if note.startswith("ERROR") else None)

    def pytest_unconfigure(self) -> None:
        # Frees the rows now, ahead of pytest's last garbage collections.
        self._finisher = None


def _report_as_a_test(session: pytest.Session, check: Check) -> None:
    """So that pytest's counts, `--lf` and JUnit see a suite check."""
    name, message = f"gate[{check.name}]", printable(check.message)
    nodeid, location, hooks = f"{check.set}::{name}", (check.set, 0, name), session.config.hook

    def log(
        when: Literal["setup", "call", "teardown"],
        outcome: Literal["passed", "failed", "skipped"] = "passed",
    ) -> None:
        skip = (str(session.config.rootpath / check.set), 1, message)
        details = {"passed": None, "failed": message, "skipped": skip}[outcome]
        report = pytest.TestReport(nodeid, location, {"rag": 1}, outcome, details, when)
        hooks.pytest_runtest_logreport(report=report)

    compat.count_tests(session, 1)
    hooks.pytest_runtest_logstart(nodeid=nodeid, location=location)
    if check.outcome in ("passed", "failed"):
        log("setup")
        log("call", "passed" if check.outcome == "passed" else "failed")
    else:
        log("setup", "failed" if check.outcome == "error" else "skipped")
    log("teardown")
    hooks.pytest_runtest_logfinish(nodeid=nodeid, location=location)
