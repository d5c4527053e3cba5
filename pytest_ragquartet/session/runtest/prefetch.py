"""Chooses the coming rows that can be started under the current row's fixtures."""

import inspect
import os
from collections.abc import Generator, Hashable, Iterator, Sequence
from functools import partial
from pathlib import Path

import pytest

from pytest_ragquartet.engine.overlap import Job, Window
from pytest_ragquartet.pipelines.caller import PipelineCaller
from pytest_ragquartet.run.finishing import GRACE_SECONDS
from pytest_ragquartet.run.measuring import rows_at_once
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.report_data import MOST_AHEAD
from pytest_ragquartet.session.runtest.item import FORKED, ROW_TEST, RowTest
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.text import listing
from pytest_ragquartet.tracebacks import is_installed

__tracebackhide__ = True

# A pipeline that has blocked for this long in all gets a word of advice.
SLOW_SECONDS = 5.0
# They make items, or change how an outcome is shown. No fixture acts on them.
_PYTESTS_MARKERS = frozenset({"parametrize", "skip", "skipif", "xfail", "filterwarnings"})
_PER_TEST_HOOKS = ("pytest_runtest_protocol", "pytest_runtest_setup", "pytest_runtest_teardown")


class Prefetcher:
    """Only neighbours with the same set-up overlap, so no row runs during any other test."""

    def __init__(
        self, session: pytest.Session, caller: PipelineCaller, inert_markers: frozenset[str]
    ) -> None:
        self._session = session
        self._caller = caller
        self._window = Window(caller)
        self._inert_markers = inert_markers
        self._positions: dict[pytest.Item, int] = {}
        self._next_item: pytest.Item | None = None
        self._started: set[RowTest] = set()
        self._advice: list[str] = []
        self._advised: set[str] = set()
        self._process = os.getpid()
        options = session.config.option
        self._may_stop_early = bool(options.maxfail or getattr(options, "stepwise", False))
        # A worker's queue may arrive after its first row has begun to wait.
        compat.when_queued_on_worker(session.config, self._window.note_more_jobs)

    def finish(self, test: RowTest, job: Job, pipeline: object) -> None:
        if os.getpid() != self._process:
            # The thread that sends the judge's requests does not exist after a fork.
            pytest.fail(FORKED, pytrace=False)
        settings, coming = test.row.golden.settings, partial(self._coming, test, pipeline)
        waited = self._window.finish(job, coming, settings.pipeline_workers)
        if settings.pipeline == RECORDED and test not in self._started and not self._may_stop_early:
            # No code of the app runs. Rows are scored faster together than between pytest's steps.
            self._window.start(coming())
        for advice in self._caller.advice:
            self._advise(advice)
        is_slow = self._caller.blocked_seconds > SLOW_SECONDS
        if (waited or is_slow) and (why_serial := self._why_serial(test)):
            self._advise(f"Rows ran one at a time, because {why_serial}")
        elif is_slow and settings.pipeline != RECORDED and not self._advised:
            self._advise(
                "The pipeline ran one row at a time. To overlap its calls, make it async or, if it "
                'is thread-safe, set "pipeline_workers".'
            )

    def _advise(self, advice: str) -> None:
        if advice not in self._advised:
            self._advised.add(advice)
            self._advice.append(advice)

    def take_advice(self) -> list[str]:
        advice, self._advice = self._advice, []
        return advice

    def _coming(self, test: RowTest, pipeline: object) -> Iterator[Job]:
        if self._why_serial(test):
            return
        conditions = self._conditions(test)
        for item in self._items_after(test.item, self._window_size(test) - 1):
            other = item.stash.get(ROW_TEST, None)
            if other in self._started or item.get_closest_marker("skip"):
                continue
            if other is None or self._conditions(other) != conditions:
                return
            self._started.add(other)
            if job := other.early_job(pipeline):
                yield job

    def _why_serial(self, test: RowTest) -> str | None:
        """What is set up for each row. A row that is started early would get the wrong row's."""
        if test.row.golden.settings.pipeline == RECORDED:
            return None
        if names := test.fixtures.per_test:
            return (
                f"these fixtures are function-scoped: {listing(names)}. Widen their scope, or keep "
                "them from the RAG tests, to overlap rows."
            )
        if names := test.fixtures.per_test_of_plugins:
            marks = {mark.name for mark in test.item.iter_markers()}
            if marks := marks - self._inert_markers - _PYTESTS_MARKERS:
                return (
                    f"function-scoped fixtures of plugins ({listing(names)}) may act on these "
                    f"markers: {listing(sorted(marks))}."
                )
        for name in _PER_TEST_HOOKS:
            for hook in getattr(test.item.ihook, name).get_hookimpls():
                file = Path(inspect.getfile(inspect.unwrap(hook.function)))
                # An installed plugin acts on markers, which we compare. The user's may do anything.
                if not is_installed(file) and not compat.is_from_pytest(hook.function):
                    cure = "Keep it from the RAG tests to overlap rows."
                    return f"{file.name} has a {name} hook. {cure}"
        return None

    def _window_size(self, test: RowTest) -> int:
        return rows_at_once(test.row.golden, self._caller, may_stop_early=self._may_stop_early)

    def _items_after(self, item: pytest.Item, most: int) -> Sequence[pytest.Item]:
        items, config = self._session.items, self._session.config
        if (workerinput := getattr(config, "workerinput", None)) is not None:
            most = min(most, workerinput.get(MOST_AHEAD, most))
            queued = (items[position] for position in compat.queued_on_worker(config, most))
            return [each for each in [self._next_item, *queued][:most] if each is not None]
        if not self._positions:
            self._positions = {each: position for position, each in enumerate(items)}
        start = self._positions.get(item, len(items)) + 1
        return items[start : start + most]

    def _conditions(self, test: RowTest) -> Hashable:
        """Equal for items whose pipelines would be called in the same circumstances."""
        item = test.item
        marks = [repr(mark) for mark in item.own_markers if mark.name not in self._inert_markers]
        return (
            item.parent,
            test.row.golden.settings.folder,
            test.fixtures.fixture_key(item),
            tuple(marks),
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        self._next_item = nextitem

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        # Before the fixtures that the calls are using are torn down.
        if nextitem is None or self._session.shouldfail or self._session.shouldstop:
            self._caller.cancel_calls(GRACE_SECONDS)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            self._caller.cancel_calls(GRACE_SECONDS)
