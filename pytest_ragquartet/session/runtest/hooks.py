"""Holds each item to its thresholds, and puts what happened on its reports."""

from collections.abc import Generator
from typing import Any
from unittest import SkipTest

import pytest

from pytest_ragquartet.redaction import without_credentials
from pytest_ragquartet.results import Outcome
from pytest_ragquartet.session.fixtures import ROW, ROW_TEST, refuse_use_without_a_row
from pytest_ragquartet.session.runtest.item import STOPPED, RowTest
from pytest_ragquartet.session.wire import CHANNEL
from pytest_ragquartet.session.workbench import Workbench
from pytest_ragquartet.text import printable

__tracebackhide__ = True

_OPTING_OUT = (pytest.skip.Exception, pytest.xfail.Exception, SkipTest)


class Runner:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._current: RowTest | None = None

    # Not through `request`, for which pytest builds a fixture definition each time.
    @pytest.fixture(name=ROW)
    def current_test(self) -> RowTest:
        return self._current or refuse_use_without_a_row()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._current = item.stash.get(ROW_TEST, None)
        if self._current is not None:
            self._current.reset()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        yield
        if ROW_TEST in item.stash:
            item.stash[ROW_TEST].hold_to_thresholds()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        test = item.stash.get(ROW_TEST, None)
        if test is not None and call.excinfo and not getattr(call.excinfo.value, "pytrace", True):
            # pytest would sift a traceback that it does not show, which is slow.
            call.excinfo.traceback = call.excinfo.traceback[-1:]
        report = yield
        if test is None:
            return report
        if advice := self._bench.look_ahead.take_advice():
            _news(report)["advice"] = advice
        if report.when == "call":
            # Subtests report before their test does.
            test.outcome = "failed" if test.outcome == "failed" else _call_outcome(report)
            _tidy_headline(report, test, test.failure)
            if test.cause and report.failed:
                _news(report)["cause"] = test.cause
            elif report.failed:
                _news(report)["function"] = test.item.originalname
        elif call.excinfo and not call.excinfo.errisinstance(_OPTING_OUT):
            self._note_error(test, report)
        if report.skipped and not hasattr(report, "wasxfail") and not test.is_moot:
            _news(report)["skipped"] = True
        if report.when == "teardown":
            self._note_result(test, report)
        return report

    def _note_error(self, test: RowTest, report: pytest.TestReport) -> None:
        # An xfail marker expects a failure. It does not excuse a row that was never scored.
        vars(report).pop("wasxfail", None)
        report.outcome = "failed"
        test.outcome = "error"
        if test.error is not None:
            _tidy_headline(report, test, test.error)
        else:
            crash = getattr(report.longrepr, "reprcrash", None)
            test.error = printable(
                without_credentials(crash.message if crash else report.longreprtext)
            )
        _news(report).update(error=test.error, stopped=test.item.session.shouldfail == STOPPED)

    def _note_result(self, test: RowTest, report: pytest.TestReport) -> None:
        if test.scored and test.outcome != "skipped":
            _news(report)["scored_set"] = test.key.set
        if test.owns:
            result = test.result()
            _news(report)["row"] = result
            properties = {**result.quartet.scores, "diagnosis": result.diagnosis}
            report.user_properties += [pair for pair in properties.items() if pair[1] is not None]


def _news(report: pytest.TestReport) -> dict[str, Any]:
    news: dict[str, Any] = vars(report).setdefault(CHANNEL, {})
    return news


def _call_outcome(report: pytest.TestReport) -> Outcome:
    return "xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome


def _tidy_headline(report: pytest.TestReport, test: RowTest, message: str | None) -> None:
    """One line for the short summary, which under CI would repeat the whole message."""
    if message and (crash := getattr(report.longrepr, "reprcrash", None)):
        crash.message = " ".join(message.partition("\n")[0].split())
        crash.path, crash.lineno = test.row.golden.name, test.row.case.line
