"""Overlaps rows: while one waits for its pipeline or its judge, the coming ones are started."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError

from pytest_ragquartet.pipelines.caller import PipelineCaller, Waitable

# OpenCalls a row as far as it goes without waiting, and returns what it waits for, if anything.
Job = Callable[[], Waitable | None]


class Window:
    """Jobs run on the thread that calls `finish`, and only while it is in there."""

    def __init__(self, caller: PipelineCaller) -> None:
        self._caller = caller
        self._waiting: set[Job] = set()
        self._woken: deque[Job] = deque()
        self._wakeup: Future[None] = Future()

    def finish(self, job: Job, coming: Iterator[Job], pipeline_workers: int) -> bool:
        """Returns whether `job` had to wait. If not, `coming` is not even looked at."""
        self._step(job)
        had_to_wait = job in self._waiting
        while self._woken or job in self._waiting:
            if self._woken:
                self._step(self._woken.popleft())
            elif self._caller.has_room(pipeline_workers) and (ahead := next(coming, None)):
                self._step(ahead)
            else:
                self._sleep()
        return had_to_wait

    def _step(self, job: Job) -> None:
        if (awaited := job()) is None:
            self._waiting.discard(job)
        else:
            self._waiting.add(job)
            awaited.add_done_callback(lambda _: self._wake(job))

    def _wake(self, job: Job) -> None:
        self._woken.append(job)
        with contextlib.suppress(InvalidStateError):
            self._wakeup.set_result(None)

    def _sleep(self) -> None:
        self._wakeup = Future()
        if not self._woken:
            self._caller.wait_for(self._wakeup)
