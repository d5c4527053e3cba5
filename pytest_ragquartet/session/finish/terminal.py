"""Writes our lines in pytest's terminal, and shortens its lists of failures."""

import copy
import os
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import pytest

from pytest_ragquartet.reports.wording import kind_of
from pytest_ragquartet.session.wire import CHANNEL
from pytest_ragquartet.text import printable

# The column of a failure's labels, such as "question". Further lines start after it.
_LABEL = re.compile(r"  (?=[a-z ]{8} \S)[a-z]* +")
_COLOURS = {"good": "green", "bad": "red", "warning": "yellow"}


def wrapped(config: pytest.Config, line: str) -> list[str]:
    """A log keeps whole lines, to be searched, and so does a command, to be copied."""
    width = config.get_terminal_writer().fullwidth
    has_width = sys.stdout.isatty() or "COLUMNS" in os.environ
    if len(line) <= width or not has_width or line.startswith("  pytest "):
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


def _news(report: pytest.TestReport, name: str) -> Any:
    return getattr(report, CHANNEL, {}).get(name)


def _first(
    reports: Iterable[pytest.TestReport], key: Callable[[Any], Hashable], most: int
) -> Reports:
    """Reports of no kind, such as those of the user's other tests, all stay."""
    seen: Counter[Hashable] = Counter()
    kept = []
    for report in reports:
        seen[kind := key(report)] += 1
        if kind is None or seen[kind] <= most:
            kept.append(report)
    return kept


def _kind(report: pytest.TestReport) -> Hashable:
    error = _news(report, "error")
    return kind_of(error) if error else _news(report, "cause") or _news(report, "function")


@dataclass
class _Painted:
    """A row's failure, laid out only now that the terminal is known."""

    reporter: pytest.TerminalReporter
    reprcrash: object
    message: str

    def __str__(self) -> str:
        return self.message

    def toterminal(self, _: object) -> None:
        headline, _, rest = self.message.partition("\n")
        write(self.reporter, headline, "bad")
        write(self.reporter, rest)


def _painted(reporter: pytest.TerminalReporter, report: pytest.TestReport) -> pytest.TestReport:
    if not _news(report, "cause"):
        return report
    painted: Any = copy.copy(report)
    crash = getattr(report.longrepr, "reprcrash", None)
    painted.longrepr = _Painted(reporter, crash, report.longreprtext)
    shown: pytest.TestReport = painted
    return shown


class Condensing:
    """pytest prints failures in full before the plain hooks run, and in one line each after."""

    def __init__(self) -> None:
        self._whole: dict[str, Reports] = {}

    def _condensed(self, reporter: pytest.TerminalReporter, reports: Reports) -> Reports:
        if reporter.verbosity > 0 or sum(_kind(report) is not None for report in reports) <= _FEW:
            return reports
        return _first(reports, _kind, _OF_EACH_KIND)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_condense(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        stats = terminalreporter.stats
        self._whole = {name: stats[name] for name in ("failed", "error") if name in stats}
        for name, reports in self._whole.items():
            distinct = _first(reports, lambda report: _news(report, "error"), 1)
            shown = self._condensed(terminalreporter, distinct)
            stats[name] = [_painted(terminalreporter, report) for report in shown]
        try:
            yield
        finally:
            stats.update(self._whole)

    @pytest.hookimpl(tryfirst=True, specname="pytest_terminal_summary")
    def pytest_restore_for_other_plugins(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.stats.update(self._whole)

    @pytest.hookimpl(trylast=True, specname="pytest_terminal_summary")
    def pytest_condense_short_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        # The user has asked for the list, which an -ra in the project's addopts has not.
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
