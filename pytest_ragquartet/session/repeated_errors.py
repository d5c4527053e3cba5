"""Shows an error once, however many rows it struck. Each row keeps its line in the summary."""

from collections.abc import Generator

import pytest

from pytest_ragquartet.session.wire import CHANNEL


class RepeatedErrors:
    def __init__(self) -> None:
        self._all: list[pytest.TestReport] = []

    # pytest prints the errors in full before the plain hooks run, and in one line each after.
    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_hide_repeats(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        self._all = terminalreporter.stats.get("error", [])
        if self._all:
            first: dict[object, pytest.TestReport] = {}
            for report in self._all:
                first.setdefault(getattr(report, CHANNEL, {}).get("error", id(report)), report)
            terminalreporter.stats["error"] = list(first.values())
        yield

    @pytest.hookimpl(tryfirst=True, specname="pytest_terminal_summary")
    def pytest_restore_repeats(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._all:
            terminalreporter.stats["error"] = self._all
