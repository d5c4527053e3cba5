"""Times each call of the pipeline, without the time that it waits for us or for other calls."""

import asyncio
import contextlib
from collections.abc import Callable, Collection, Iterator
from contextvars import Context
from typing import Any

from pytest_ragquartet.pipelines.call_context import PipelineCall, call_of_context
from pytest_ragquartet.pipelines.time_limits import real_time


class CallClock:
    """Adds each moment of the main thread to the `seconds` of the calls that it belongs to.

    A call's own code belongs to that call. The loop's waiting belongs to all `running` calls.
    All other time is ours, and belongs to none.
    """

    def __init__(self, running: Collection[PipelineCall]) -> None:
        self._running = running
        self._timed: Collection[PipelineCall] = ()
        self._since = real_time()

    def catch_up(self) -> None:
        now = real_time()
        for call in self._timed:
            call.seconds += now - self._since
        self._since = now

    @contextlib.contextmanager
    def timing(self, calls: Collection[PipelineCall]) -> Iterator[None]:
        self.catch_up()
        outer, self._timed = self._timed, calls
        try:
            yield
        finally:
            self.catch_up()
            self._timed = outer

    @contextlib.contextmanager
    def watching(self, loop: asyncio.AbstractEventLoop) -> Iterator[None]:
        """Times each step of a task that is scheduled in this block, also of a call's subtasks."""
        schedule = loop.call_soon

        def call_soon(
            callback: Callable[..., object], *args: Any, context: Context | None = None
        ) -> asyncio.Handle:
            return schedule(self._step, callback, *args, context=context)

        # Other loops, such as uvloop's, cannot be changed.
        attributes = vars(loop) if isinstance(loop, asyncio.BaseEventLoop) else {}
        attributes["call_soon"] = call_soon
        try:
            yield
        finally:
            attributes.pop("call_soon", None)

    def _step(self, callback: Callable[..., object], *args: Any) -> None:
        call = call_of_context()
        # A task that outlives its call, such as one that sends batches, works for all calls.
        with self.timing([call] if call and call.is_open else self._running):
            callback(*args)
