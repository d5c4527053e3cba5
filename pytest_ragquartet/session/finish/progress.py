"""Says what the run is waiting for, whenever no test has ended for a while."""

import contextlib
import os
import threading
from collections.abc import Generator

import pytest

from pytest_ragquartet.engine.judge_service import JudgeService
from pytest_ragquartet.pipelines.time_limits import real_time
from pytest_ragquartet.session.runtest.item import ROW_TEST
from pytest_ragquartet.text import printable

# Each line comes twice as late as the one before, so that a long wait does not fill a log.
FIRST_PAUSE, LONGEST_PAUSE = 5.0, 60.0
_STDERR = 2


class Progress:
    """It has a thread of its own, since a pipeline or a model may block the main one."""

    def __init__(self, judging: JudgeService) -> None:
        self._judging = judging
        self._quiet_since = real_time()
        self._is_in_a_row = self._is_debugging = False
        self._ended = threading.Event()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        self._is_in_a_row = ROW_TEST in item.stash

    def pytest_runtest_logfinish(self) -> None:
        self._quiet_since, self._is_in_a_row = real_time(), False

    def pytest_enter_pdb(self) -> None:
        self._is_debugging = True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            # A copy, since pytest redirects stderr while a test runs.
            stderr, self._quiet_since = os.dup(_STDERR), real_time()
        except OSError:
            stderr = os.open(os.devnull, os.O_WRONLY)
        watcher = threading.Thread(
            target=self._watch, args=[stderr], name="ragquartet-progress", daemon=True
        )
        watcher.start()
        try:
            return (yield)
        finally:
            self._ended.set()
            watcher.join()
            os.close(stderr)

    def _watch(self, stderr: int) -> None:
        since, due = self._quiet_since, FIRST_PAUSE
        while not self._ended.wait(FIRST_PAUSE / 5):
            if since != self._quiet_since:
                since, due = self._quiet_since, FIRST_PAUSE
            waited = real_time() - since
            awaited = self._judging.awaited() or ("your pipeline" if self._is_in_a_row else None)
            if waited >= due and awaited and not self._is_debugging:
                # The first line comes after pytest's dots.
                start = "\n" if due == FIRST_PAUSE else ""
                line = printable(f"{start}ragquartet: waiting {waited:.0f} s for {awaited}\n")
                with contextlib.suppress(OSError):
                    os.write(stderr, line.encode(errors="replace"))
                due = waited + min(due, LONGEST_PAUSE)
