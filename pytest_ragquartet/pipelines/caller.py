"""Calls the user's pipeline, with a time limit: directly, on an event loop or in threads."""

import asyncio
import contextlib
import contextvars
import inspect
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from functools import partial
from time import perf_counter
from typing import Any, Literal

from pytest_ragquartet.errors import RowError, RunStopped, SetupError
from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.pipelines.call_context import OpenCalls, PipelineCall, ServiceBusy
from pytest_ragquartet.pipelines.frameworks import Ask, as_function
from pytest_ragquartet.pipelines.loading import NamedPipelines
from pytest_ragquartet.pipelines.output import as_output, is_async_stream, kind_of, read_to_the_end
from pytest_ragquartet.settings import Endpoint, Settings
from pytest_ragquartet.tracebacks import raised, users_frames

# An exception is raised later, in the row's test. It is a `RowError` or, say, pytest's skip.
Produced = RagOutput | BaseException
Call = Produced | asyncio.Task[Produced]
Waitable = Future[Any] | asyncio.Future[Any]
# "early": before the row's test starts. "alone": while no other call is running.
Timing = Literal["early", "in turn", "alone"]

# More calls at once could reach the rate limit of the user's model.
_MAX_ASYNC_CALLS = 16
_TIMEOUTS_BEFORE_STOPPING = 3


class RetryAlone(RowError):
    """The call failed, perhaps only because it overlapped with other work. Call it alone."""


class PipelineCaller:
    def __init__(self) -> None:
        # One loop for all rows: async clients keep connections between calls. With a factory,
        # the runner leaves the thread's current loop alone.
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._own_loop = self._runner.get_loop()
        self._tasks: dict[asyncio.Task[Produced], float] = {}
        self._threads: set[threading.Thread] = set()
        self._is_async = False
        self._alone: asyncio.Task[Produced] | None = None
        self._started = 0
        self._timeouts = 0
        self._has_answered = False
        self.blocked_seconds = 0.0
        self.calls = OpenCalls()
        self._named = NamedPipelines()
        self._latest: tuple[object, Ask] | None = None

    def prepare(self, settings: Settings) -> None:
        """Loads the pipeline that the settings name. Raises `SetupError` if that fails."""
        self._named.load(settings)

    def _function(self, pipeline: object, settings: Settings) -> Ask:
        if not settings.uses_fixture:
            try:
                pipeline = self._named.load(settings)
            except SetupError as error:
                # A plugin may run an item that the checks before the run did not see.
                raise RunStopped(str(error)) from None
        if self._latest is None or self._latest[0] is not pipeline:
            if (function := as_function(pipeline)) is None:
                raise RowError(
                    f"The rag_pipeline fixture gave {kind_of(pipeline)}.\nIt must return a "
                    "function that takes the question, or a retriever, chain, engine or pipeline."
                )
            self._latest = pipeline, function
        return self._latest[1]

    def capacity(self, workers: int) -> int:
        return max(workers, _MAX_ASYNC_CALLS) if self._is_async else workers

    def has_room(self, workers: int) -> bool:
        return len(self._tasks) < self.capacity(workers) and self._alone not in self._tasks

    def start(
        self,
        pipeline: object,
        case: Case,
        settings: Settings,
        loop: asyncio.AbstractEventLoop | None,
        timing: Timing,
    ) -> Call:
        """`pipeline` is the fixture's value, and `loop` the one that it was made on, if any."""
        try:
            function = self._function(pipeline, settings)
        except Exception as error:
            return self._row_error(error, settings, overlapped=False)
        if timing == "alone":
            self.finish_calls()
        with self.calls.begin() as call:
            (_, timeout), began = settings.time_limit, perf_counter()
            ask = partial(_ask, function, case, settings.doc_id_field)
            if settings.pipeline_workers > 1 and not inspect.iscoroutinefunction(function):
                return self._task(self._in_a_thread(ask), call, settings, loop, timing)
            try:
                with alarm(timeout, for_another_row=timing == "early"):
                    returned = ask()
            except BaseException as error:
                overlapped = timing == "early" and isinstance(error, CallTimeout)
                return self._end(call, self._row_error(error, settings, overlapped=overlapped))
            self.blocked_seconds += perf_counter() - began
            self._is_async = not isinstance(returned, RagOutput)
            if isinstance(returned, RagOutput):
                return self._end(call, returned)
            return self._task(returned, call, settings, loop, timing)

    def _end(self, call: PipelineCall, produced: Produced) -> Produced:
        self._has_answered |= isinstance(produced, RagOutput)
        return self.calls.end(call) or produced

    def _task(
        self,
        pending: Awaitable[object],
        call: PipelineCall,
        settings: Settings,
        loop: asyncio.AbstractEventLoop | None,
        timing: Timing,
    ) -> Call:
        self._started += 1
        number, began_with_others = self._started, timing == "early" or bool(self._tasks)
        _, timeout = settings.time_limit

        async def produce() -> Produced:
            try:
                async with asyncio.timeout(timeout) as limit:
                    returned = await pending
                    if is_async_stream(returned):
                        returned = await read_to_the_end(returned)
                    output = as_output(returned, settings.doc_id_field)
            except BaseException as error:
                timed_out = CallTimeout().with_traceback((error.__cause__ or error).__traceback__)
                cause = timed_out if limit.expired() else error
                overlapped = began_with_others or self._started > number
                return self._end(call, self._row_error(cause, settings, overlapped=overlapped))
            return self._end(call, output)

        task = (loop or self._own_loop).create_task(produce())
        self._tasks[task] = timeout
        self._alone = task if timing == "alone" else self._alone
        task.add_done_callback(lambda _: self._tasks.pop(task, None))
        if inspect.iscoroutine(pending):
            # A coroutine that is cancelled before it starts would warn that it was never awaited.
            task.add_done_callback(lambda _: pending.close())
        return task

    async def _in_a_thread(self, ask: Callable[[], RagOutput | Awaitable[object]]) -> object:
        result: Future[RagOutput | Awaitable[object]] = Future()
        result.set_running_or_notify_cancel()

        def run() -> None:
            try:
                result.set_result(ask())
            except BaseException as error:
                # An asyncio future cannot hold a StopIteration.
                is_stop = isinstance(error, StopIteration)
                result.set_exception(RowError(raised("The pipeline", error)) if is_stop else error)
            self._threads.discard(thread)

        # A daemon thread, because Python would wait at exit for an executor's stuck thread.
        thread = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
        self._threads.add(thread)
        thread.start()
        returned = await asyncio.wrap_future(result)
        return returned if isinstance(returned, RagOutput) else await returned

    def _row_error(
        self, error: BaseException, settings: Settings, *, overlapped: bool
    ) -> BaseException:
        if isinstance(error, KeyboardInterrupt | GeneratorExit):
            raise error
        # Time-outs inside the pipeline, such as its HTTP client's, share no base class.
        if overlapped and (
            isinstance(error, CallTimeout | ServiceBusy) or "Timeout" in type(error).__name__
        ):
            return RetryAlone()
        if isinstance(error, ServiceBusy):
            return error.row_error
        if isinstance(error, CallTimeout):
            self._timeouts += 1
            must_stop = self._timeouts >= _TIMEOUTS_BEFORE_STOPPING and not self._has_answered
            key, timeout = settings.time_limit
            frames = "" if isinstance(settings.pipeline, Endpoint) else users_frames(error)
            return (RunStopped if must_stop else RowError)(
                f"The pipeline gave no answer in {timeout:g} s.\nIf it is only slow, raise "
                f'"{key}".\n{frames}'.rstrip()
            )
        if isinstance(error, RowError):
            return error.again()
        if isinstance(error, Exception | SystemExit | asyncio.CancelledError):
            return RowError(raised("The pipeline", error))
        return error

    def wait_for(self, wakeup: Future[None]) -> None:
        """Waits for `wakeup`, and lets the running calls continue."""
        if self._tasks:
            self._run(lambda loop: asyncio.wrap_future(wakeup, loop=loop))
        else:
            wakeup.result()

    def finish_calls(self) -> None:
        while self._tasks:
            self._run(lambda _: next(iter(self._tasks)))

    def cancel_calls(self, grace: float) -> None:
        """Threads cannot be cancelled, so they get `grace` seconds to end before teardown."""
        deadline = perf_counter() + grace
        if tasks := list(self._tasks):
            for task in tasks:
                task.cancel()
            self._run(lambda _: asyncio.wait(tasks, timeout=grace))
            self._tasks.clear()
            for thread in list(self._threads):
                thread.join(max(0, deadline - perf_counter()))

    def _run(self, until: Callable[[asyncio.AbstractEventLoop], Awaitable[object]]) -> None:
        task, timeout = next(iter(self._tasks.items()))
        loop = task.get_loop()
        # asyncio's time-out cannot interrupt a coroutine that blocks the loop.
        with contextlib.suppress(CallTimeout), alarm(timeout + 1), _ignoring_running_loop():
            loop.run_until_complete(until(loop))

    def close(self) -> None:
        with _ignoring_running_loop(), self._runner:
            self._own_loop.run_until_complete(self._named.close())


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


def _ask(pipeline: Ask, case: Case, doc_id_field: str) -> RagOutput | Awaitable[object]:
    offered = {"case": case, "history": [dict(turn) for turn in case.history]}
    wanted = inspect.signature(pipeline).parameters
    returned = pipeline(
        case.question, **{name: offered[name] for name in offered if name in wanted}
    )
    if is_async_stream(returned):
        return read_to_the_end(returned)
    return returned if inspect.isawaitable(returned) else as_output(returned, doc_id_field)


class CallTimeout(BaseException):
    """Not an `Exception`, so that a retry loop in the pipeline does not catch it."""


def _raise_timeout(*_: object) -> None:
    raise CallTimeout


@contextlib.contextmanager
def alarm(seconds: float, *, for_another_row: bool = False) -> Iterator[None]:
    """Raises `CallTimeout` in code that blocks too long. Needs Unix and the main thread.

    If the running test already has a timer, such as pytest-timeout's, that timer is used instead.
    Work `for_another_row` pauses that timer, and may call at most the time left on it.
    """
    has_signals = (
        hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    )
    outer = signal.getitimer(signal.ITIMER_REAL) if has_signals else (0.0, 0.0)
    if not has_signals or (outer[0] and not for_another_row):
        yield
        return
    seconds = min(seconds, outer[0] or seconds)
    previous = signal.signal(signal.SIGALRM, _raise_timeout)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *outer)
        signal.signal(signal.SIGALRM, previous)
