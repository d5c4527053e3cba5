"""Writes our lines in pytest's terminal, and shortens its lists of failures."""

import copy
import os
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterable
from functools import partial
from typing import Any, cast

import pytest

from pytest_ragquartet.reports.wording import kind_of
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.finish.collector import ReportCollector
from pytest_ragquartet.session.report_data import ReportData
from pytest_ragquartet.text import printable

# The column of a failure's labels, such as "question". Further lines start after it.
_LABEL = re.compile(r"  (?=[a-z ]{8} \S)[a-z]* +")
_COLOURS = {"good": "green", "bad": "red", "warning": "yellow"}


def wrapped(config: pytest.Config, line: str) -> list[str]:
    """Lines stay whole in a log, so that they can be searched. So do commands, to be copied."""
    width = config.get_terminal_writer().fullwidth
    has_width = sys.stdout.isatty() or "COLUMNS" in os.environ
    if len(line) <= width or not has_width or line.startswith(("  pytest ", "  if wrong ")):
        return [line]
    label = _LABEL.match(line)
    hanging = " " * (label.end() if label else len(line) - len(line.lstrip()) + 2)
    return textwrap.wrap(
        line, width, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
    )


def write(reporter: pytest.TerminalReporter, text: str, tone: str | None = None) -> None:
    markup = {"bold": True} if tone == "title" else {_COLOURS[tone]: True} if tone else {}
    for line in printable(text).split("\n"):
        for piece in wrapped(reporter.config, line):
            reporter.line(printable(piece), **markup)


# Up to this many rows are all shown. Past it, a few of each kind are.
_FEW, _OF_EACH_KIND = 10, 2
Reports = list[pytest.TestReport]


def _first(
    reports: Iterable[pytest.TestReport], key: Callable[[Any], Hashable], most: int
) -> Reports:
    """The first `most` of each kind. All reports of no kind stay, such as other tests'."""
    seen: Counter[Hashable] = Counter()
    kept = []
    for report in reports:
        seen[kind := key(report)] += 1
        if kind is None or seen[kind] <= most:
            kept.append(report)
    return kept


def _draw(reporter: pytest.TerminalReporter, message: str) -> None:
    headline, _, rest = message.partition("\n")
    write(reporter, headline, "bad")
    write(reporter, rest)


class ShortFailureLists:
    """pytest prints failures in full before the plain hooks run, and in one line each after."""

    def __init__(self, collector: ReportCollector) -> None:
        self._collector = collector
        self._whole: dict[str, Reports] = {}

    def _data(self, report: pytest.TestReport) -> ReportData:
        return self._collector.failed_reports.get(report) or ReportData()

    def _kind(self, report: pytest.TestReport) -> Hashable:
        data = self._data(report)
        return kind_of(data.error) if data.error else data.cause or data.function

    def _coloured(
        self, reporter: pytest.TerminalReporter, report: pytest.TestReport
    ) -> pytest.TestReport:
        if not self._data(report).cause:
            return report
        shown: Any = copy.copy(report)
        shown.longrepr = compat.DrawnFailure(report, partial(_draw, reporter))
        return cast("pytest.TestReport", shown)

    def _condensed(self, reporter: pytest.TerminalReporter, reports: Reports) -> Reports:
        if reporter.verbosity > 0 or sum(map(bool, map(self._kind, reports))) <= _FEW:
            return reports
        return _first(reports, self._kind, _OF_EACH_KIND)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_condense(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        stats = terminalreporter.stats
        self._whole = {name: stats[name] for name in ("failed", "error") if name in stats}
        for name, reports in self._whole.items():
            distinct = _first(reports, lambda report: self._data(report).error, 1)
            shown = self._condensed(terminalreporter, distinct)
            stats[name] = [self._coloured(terminalreporter, report) for report in shown]
        try:
            yield
        finally:
            stats.update(self._whole)

    @pytest.hookimpl(tryfirst=True, specname="pytest_terminal_summary")
    def pytest_restore_for_other_plugins(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.stats.update(self._whole)

    @pytest.hookimpl(trylast=True, specname="pytest_terminal_summary")
    def pytest_condense_short_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        # With -r on the command line, the user wants the whole list. In addopts it is a habit.
        if any(
            str(word).startswith("-r") for word in terminalreporter.config.invocation_params.args
        ):
            return
        hidden = 0
        for name, reports in self._whole.items():
            terminalreporter.stats[name] = self._condensed(terminalreporter, reports)
            hidden += len(reports) - len(terminalreporter.stats[name])
        if hidden:
            hint = (
                f"{hidden} more rows like these are not shown: -rfE lists them, and -v shows all."
            )
            write(terminalreporter, hint, "warning")
