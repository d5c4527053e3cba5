"""Overlaps rows: while one waits for its pipeline or its judge, the coming ones are started."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, InvalidStateError

from pytest_ragquartet.pipelines.caller import PipelineCaller, Waitable

# Advances a row as far as it can without waiting. Returns what it waits for, if anything.
Job = Callable[[], Waitable | None]


class Window:
    """Jobs run only during `finish` and `start`, on the thread that calls it."""

    def __init__(self, caller: PipelineCaller) -> None:
        self._caller = caller
        self._waiting: set[Job] = set()
        self._woken: deque[Job] = deque()
        self._has_more = False
        self._wakeup: Future[None] = Future()

    def finish(self, job: Job, coming: Callable[[], Iterator[Job]], pipeline_workers: int) -> bool:
        """Run `job` to its end, starting `coming` jobs while it waits. Returns whether it did."""
        self._step(job)
        had_to_wait, jobs = job in self._waiting, coming()
        while self._woken or job in self._waiting:
            if self._woken:
                self._step(self._woken.popleft())
            elif self._has_more:
                self._has_more, jobs = False, coming()
            elif self._caller.has_room(pipeline_workers) and (ahead := next(jobs, None)):
                self._step(ahead)
            else:
                self._sleep()
        return had_to_wait

    def start(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            self._step(job)

    def note_more_jobs(self) -> None:
        """Any thread may say that `coming` would now give more."""
        self._has_more = True
        self._end_sleep()

    def _step(self, job: Job) -> None:
        if (awaited := job()) is None:
            self._waiting.discard(job)
        else:
            self._waiting.add(job)
            awaited.add_done_callback(lambda _: self._wake(job))

    def _wake(self, job: Job) -> None:
        self._woken.append(job)
        self._end_sleep()

    def _end_sleep(self) -> None:
        with contextlib.suppress(InvalidStateError):
            self._wakeup.set_result(None)

    def _sleep(self) -> None:
        self._wakeup = Future()
        if not (self._woken or self._has_more):
            self._caller.wait_for(self._wakeup)
