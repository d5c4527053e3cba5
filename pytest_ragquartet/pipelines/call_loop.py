"""Runs the event loop on which calls of the pipeline overlap. It runs only while a row waits."""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import RagOutput
from pytest_ragquartet.pipelines.call_clock import CallClock
from pytest_ragquartet.pipelines.call_context import PipelineCall
from pytest_ragquartet.pipelines.overlap_check import Attempt
from pytest_ragquartet.pipelines.process_lock import ProcessLock
from pytest_ragquartet.pipelines.time_limits import CallTimeout, alarm, on_real_time, real_time
from pytest_ragquartet.tracebacks import raised


class CallLoop:
    def __init__(self, lock: ProcessLock) -> None:
        # One loop for all rows: async clients keep connections between calls. With a factory,
        # the runner leaves the thread's current loop alone.
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._own_loop = self._runner.get_loop()
        self._lock = lock
        # Each with its time limit.
        self.tasks: dict[asyncio.Task[Attempt], float] = {}
        self.threads: set[threading.Thread] = set()
        self.running: set[PipelineCall] = set()
        self.clock = CallClock(self.running)
        # For how long the loop has been paused in all, and when it last stopped.
        self.paused_seconds, self._paused_at = 0.0, real_time()

    def add(
        self,
        call: PipelineCall,
        work: Coroutine[Any, Any, Attempt],
        timeout: float,
        loop: asyncio.AbstractEventLoop | None,
    ) -> asyncio.Task[Attempt]:
        """`loop` is the one that the pipeline was made on, if any."""

        def forget(task: asyncio.Task[Attempt]) -> None:
            self.tasks.pop(task, None)
            self.note_ended(call)

        loop = loop or self._own_loop
        with self.clock.watching(loop):
            task = loop.create_task(work)
        self.tasks[task] = timeout
        task.add_done_callback(forget)
        return task

    def note_ended(self, call: PipelineCall) -> None:
        self.running.discard(call)
        if not self.tasks:
            self._lock.release()

    async def in_a_thread(
        self, ask: Callable[[], RagOutput | Awaitable[object]], call: PipelineCall
    ) -> object:
        result: Future[RagOutput | Awaitable[object]] = Future()
        result.set_running_or_notify_cancel()

        seconds = 0.0

        def run() -> None:
            nonlocal seconds
            try:
                began, returned = real_time(), ask()
                seconds = real_time() - began
                result.set_result(returned)
            except BaseException as error:
                # An asyncio future cannot hold a StopIteration.
                is_stop = isinstance(error, StopIteration)
                result.set_exception(RowError(raised("The pipeline", error)) if is_stop else error)
            self.threads.discard(thread)

        # A daemon thread, because Python would wait at exit for an executor's stuck thread.
        thread = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
        self.threads.add(thread)
        thread.start()
        returned = await asyncio.wrap_future(result)
        # A thread goes on while the loop is paused, so it has timed itself.
        call.seconds = seconds
        return returned if isinstance(returned, RagOutput) else await returned

    def run_until(self, wakeup: Future[None]) -> None:
        """Also returns when any call ends, since a call whose result is held wakes no row."""

        async def first_event(loop: asyncio.AbstractEventLoop) -> None:
            tasks = [task for task in self.tasks if task.get_loop() is loop]
            events: list[asyncio.Future[Any]] = [asyncio.wrap_future(wakeup, loop=loop), *tasks]
            await asyncio.wait(events, return_when=asyncio.FIRST_COMPLETED)

        self._run(first_event)

    def finish(self) -> None:
        while self.tasks:
            self._run(lambda _: next(iter(self.tasks)))

    def cancel(self, grace: float) -> None:
        """Threads cannot be cancelled, so they get `grace` seconds to end before teardown."""
        deadline = real_time() + grace
        if tasks := list(self.tasks):
            for task in tasks:
                task.cancel()
            self._run(lambda _: asyncio.wait(tasks, timeout=grace))
            self.tasks.clear()
            self._lock.release()
            for thread in list(self.threads):
                thread.join(max(0, deadline - real_time()))

    def _run(self, until: Callable[[asyncio.AbstractEventLoop], Awaitable[object]]) -> None:
        task, timeout = next(iter(self.tasks.items()))
        loop = task.get_loop()
        # asyncio's time-out cannot interrupt a coroutine that blocks the loop.
        with (
            contextlib.suppress(CallTimeout),
            alarm(timeout + 1),
            _ignoring_running_loop(),
            on_real_time(loop),
            self.clock.watching(loop),
            self.clock.timing(self.running),
        ):
            self.paused_seconds += real_time() - self._paused_at
            loop.run_until_complete(until(loop))
        self._paused_at = real_time()

    def close(self, last_work: Awaitable[None]) -> None:
        with _ignoring_running_loop(), self._runner:
            self._own_loop.run_until_complete(last_work)


@contextlib.contextmanager
def _ignoring_running_loop() -> Iterator[None]:
    """A notebook, or Playwright's sync API, leaves a loop marked as running on this thread."""
    outer = asyncio._get_running_loop()
    # From Python 3.14, a thread has one current task, whatever the number of its loops.
    if outer and (task := asyncio.current_task(outer)):
        asyncio._leave_task(outer, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(outer)
        if outer and task:
            asyncio._enter_task(outer, task)
