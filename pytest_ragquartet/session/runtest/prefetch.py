"""Chooses the coming rows that can be started under the current row's fixtures."""

from __future__ import annotations

import inspect
from collections.abc import Generator, Hashable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_ragquartet.engine.overlap import Job, Window
from pytest_ragquartet.engine.requests.sender import ceiling_of
from pytest_ragquartet.pipelines.caller import PipelineCaller
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.collect.markers import TagMarkers
from pytest_ragquartet.session.fixtures import ROW_TEST
from pytest_ragquartet.session.wire import MOST_AHEAD
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.text import listing
from pytest_ragquartet.tracebacks import is_installed

if TYPE_CHECKING:
    from pytest_ragquartet.session.runtest.item import RowTest

__tracebackhide__ = True

# A pipeline that has blocked for this long in all is worth a word of advice.
SLOW_SECONDS = 5.0
_GRACE_SECONDS = 10.0
_INERT_MARKERS = frozenset({"rag", "rag_rows", "rag_thresholds", "parametrize"})
# These may run from a checkout.
_PYTEST_AND_US = frozenset({"_pytest", "pytest_ragquartet"})
_PER_TEST_HOOKS = ("pytest_runtest_protocol", "pytest_runtest_setup", "pytest_runtest_teardown")


class LookAhead:
    """Only an unbroken run of like items overlaps, so nothing is under way in any other test."""

    def __init__(self, session: pytest.Session, caller: PipelineCaller, tags: TagMarkers) -> None:
        self._session = session
        self._caller = caller
        self._window = Window(caller)
        self._inert_markers = _INERT_MARKERS | tags.names
        self._positions: dict[pytest.Item, int] = {}
        self._next_item: pytest.Item | None = None
        self._started: set[RowTest] = set()
        self._advice: list[str] = []
        self._advised: set[str] = set()

    def finish(self, test: RowTest, job: Job, pipeline: object) -> None:
        settings = test.row.golden.settings
        waited = self._window.finish(job, self._coming(test, pipeline), settings.pipeline_workers)
        is_slow = self._caller.blocked_seconds > SLOW_SECONDS
        if (waited or is_slow) and (obstacle := _obstacle(test)):
            self._advise(f"Rows ran one at a time, because {obstacle}")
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
        if _obstacle(test):
            return
        conditions = self._conditions(test)
        for item in self._items_after(test.item, self._window_size(test) - 1):
            other = item.stash.get(ROW_TEST, None)
            if other in self._started or item.get_closest_marker("skip"):
                continue
            if other is None or self._conditions(other) != conditions:
                return
            self._started.add(other)
            if job := other.job_ahead(pipeline):
                yield job

    def _window_size(self, test: RowTest) -> int:
        golden, options = test.row.golden, self._session.config.option
        if golden.settings.concurrency == 1:
            return 1
        calls = self._caller.capacity(golden.settings.pipeline_workers)
        size = max(
            ceiling_of(golden.judge, golden.settings), min(calls, golden.settings.concurrency)
        )
        may_stop_early = options.maxfail or getattr(options, "stepwise", False)
        # Twice as many keep the judge busy behind a slow row.
        return size if may_stop_early else 2 * size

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
            test.wiring.circumstances(item),
            tuple(marks),
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        self._next_item = nextitem

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        # Before the fixtures that the calls are using are torn down.
        if nextitem is None or self._session.shouldfail or self._session.shouldstop:
            self._caller.cancel_calls(_GRACE_SECONDS)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            self._caller.cancel_calls(_GRACE_SECONDS)


def _obstacle(test: RowTest) -> str | None:
    """What is set up anew for each row, and so would be another row's if this one looked ahead."""
    if test.row.golden.settings.pipeline == RECORDED:
        return None
    if names := test.wiring.per_test:
        return (
            f"these fixtures are function-scoped: {listing(names)}. Widen their scope, or keep "
            "them from the RAG tests, to overlap rows."
        )
    for name in _PER_TEST_HOOKS:
        for hook in getattr(test.item.ihook, name).get_hookimpls():
            file = Path(inspect.getfile(inspect.unwrap(hook.function)))
            # An installed plugin acts on markers, which are compared. The user's may do anything.
            if not is_installed(file) and _PYTEST_AND_US.isdisjoint(file.parts):
                return f"{file.name} has a {name} hook. Keep it from the RAG tests to overlap rows."
    return None
