"""Shows each row's verdict as its item's outcome, and puts the measurement on the reports."""

from collections.abc import Generator
from unittest import SkipTest

import pytest

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.gate.assessment import assess
from pytest_ragquartet.gate.blame import change_of
from pytest_ragquartet.gate.diagnosis import cause_of
from pytest_ragquartet.redaction import without_credentials
from pytest_ragquartet.reports.failure import failure_message, xfail_reason
from pytest_ragquartet.results import RowResult
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.fixtures import ROW, refuse_use_without_a_row
from pytest_ragquartet.session.report_data import CHANNEL, ReportData
from pytest_ragquartet.session.runtest.item import ROW_TEST, STOPPED, RowTest
from pytest_ragquartet.session.runtest.prefetch import Prefetcher
from pytest_ragquartet.text import printable, shorten

__tracebackhide__ = True

_SKIP_OR_XFAIL = (pytest.skip.Exception, pytest.xfail.Exception, SkipTest)


class Runner:
    def __init__(self, prefetcher: Prefetcher) -> None:
        self._prefetcher = prefetcher
        self._test: RowTest | None = None
        self._verdict: RowResult | None = None
        self._has_failed = False

    # Not through `request`, for which pytest builds a fixture definition each time.
    @pytest.fixture(name=ROW)
    def current_test(self) -> RowTest:
        return self._test or refuse_use_without_a_row()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        # A wrapper, so that it runs even if another hook skips the item.
        self._test, self._verdict = item.stash.get(ROW_TEST, None), None
        if self._test is not None:
            self._test.reset()
        self._has_failed = False
        yield

    def _verdict_of(self, test: RowTest | None) -> RowResult | None:
        """None unless the test owns its row, and the row is measured or has an error."""
        if test is None or test.plan is None or not (test.is_measured or test.error):
            return None
        if self._verdict is None or (test.error and not self._verdict.error):
            self._verdict = assess(test.measurement(), test.plan)
        return self._verdict

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        yield
        if self._test and (row := self._verdict_of(self._test)):
            if row.blocking:
                _fail(_message(self._test, row))
            if row.outcome == "xfailed":
                # `pytest.xfail` would render a traceback that nobody sees, which is slow.
                raise pytest.xfail.Exception(xfail_reason(row), pytrace=False)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if (test := item.stash.get(ROW_TEST, None)) is None:
            return (yield)
        compat.drop_hidden_traceback(call)
        report = yield
        data = ReportData(advice=self._prefetcher.take_advice())
        if call.when != "call" and call.excinfo and not call.excinfo.errisinstance(_SKIP_OR_XFAIL):
            # An xfail marker expects a failure. It does not excuse a row that was never scored.
            compat.make_failed(report)
            _note_error(test, report, data)
        elif report.skipped and test.plan and not test.is_measured:
            test.error = _skipped(call)
            compat.make_failed(report, printable(f"{test.row.place}: {test.error}"))
            _note_error(test, report, data)
        elif not report.passed:
            self._note_failure(test, call, report, data)
        self._has_failed |= report.failed
        if call.when == "teardown":
            data.scored_set = test.key.set if test.has_score else None
            data.measurement = row = self._verdict_of(test)
            properties = {**row.scores, "diagnosis": row.diagnosis} if row else {}
            report.user_properties += [pair for pair in properties.items() if pair[1] is not None]
            if not self._has_failed:
                test.note_passed()
        if call.when == "teardown" or data.advice or not report.passed:
            setattr(report, CHANNEL, data)
        return report

    def _note_failure(
        self,
        test: RowTest,
        call: pytest.CallInfo[None],
        report: pytest.TestReport,
        data: ReportData,
    ) -> None:
        row = self._verdict_of(test)
        message = _message(test, row) if row and row.blocking else None
        is_ours = call.excinfo is not None and getattr(call.excinfo.value, "msg", "") == message
        if row and message and (is_ours or report.skipped):
            # The verdict stands, whether the user's test is skipped or expected to fail.
            compat.make_failed(report, None if is_ours else message)
            _set_headline(report, test, message)
            data.cause = cause_of(row)
        elif report.failed:
            data.function = test.item.originalname
        else:
            data.skipped = not (compat.is_xfail(report) or test.not_applicable)


def _fail(message: str) -> None:
    # pytest needs one frame that is not hidden, or it prints a remark about that.
    __tracebackhide__ = False
    raise pytest.fail.Exception(message, pytrace=False)


def _message(test: RowTest, row: RowResult) -> str:
    assert test.plan is not None
    return failure_message(row, test.plan, change_of(row, test.plan.metrics))


def _skipped(call: pytest.CallInfo[None]) -> RowError:
    reason = without_credentials(str(call.excinfo.value) if call.excinfo else "")
    return RowError(
        f"The row was skipped, so nothing checked it: {shorten(reason, 200) or 'no reason given'}\n"
        "To leave rows out, deselect them with -k, -m or --deselect."
    )


def _note_error(test: RowTest, report: pytest.TestReport, data: ReportData) -> None:
    if test.error is None:
        crash = compat.crash_of(report)
        test.error = RowError(without_credentials(crash.message if crash else report.longreprtext))
    else:
        _set_headline(report, test, str(test.error))
    data.error = printable(str(test.error))
    data.stopped_the_run = test.item.session.shouldfail == STOPPED


def _set_headline(report: pytest.TestReport, test: RowTest, message: str) -> None:
    """One line for the short summary, which under CI would repeat the whole message."""
    if crash := compat.crash_of(report):
        crash.message = printable(" ".join(message.partition("\n")[0].split()))
        crash.path, crash.lineno = test.row.golden.name, test.row.case.line
