"""Calls the user's pipeline: on this thread, on its event loop, or in threads on request."""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from functools import partial
from time import perf_counter
from typing import Any, Literal

from pytest_ragquartet.errors import RowError, RunStopped
from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.pipelines.call_context import OpenCalls, PipelineCall, ServiceBusy
from pytest_ragquartet.pipelines.frameworks import Ask, as_function
from pytest_ragquartet.pipelines.loading import NamedPipelines
from pytest_ragquartet.pipelines.output import as_output
from pytest_ragquartet.pipelines.responses import is_async_stream, read_to_the_end
from pytest_ragquartet.pipelines.shapes import kind_of
from pytest_ragquartet.pipelines.timeout import CallTimeout, alarm
from pytest_ragquartet.settings import Endpoint, Settings
from pytest_ragquartet.tracebacks import raised, users_frames

# The exception is for the row's own turn to raise: a `RowError`, or one such as pytest's skip.
Produced = RagOutput | BaseException
Call = Produced | asyncio.Task[Produced]
Waitable = Future[Any] | asyncio.Future[Any]

# More could run the user's own model into its rate limit.
ASYNC_CALLS = 16
_HANGS_OF_A_DEAD_PIPELINE = 3


class RetryAlone(RowError):
    """The call failed, perhaps only because it overlapped with other work. Call it alone."""


# "early" is before the row's turn, and "alone" with no other call under way.
Timing = Literal["early", "in turn", "alone"]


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
        self._hangs = 0
        self._has_answered = False
        self.blocked_seconds = 0.0
        self.calls = OpenCalls()
        self._named = NamedPipelines()
        self._latest: tuple[object, Ask] | None = None

    def prepare(self, settings: Settings) -> None:
        """Raises `SetupError` if the pipeline that they name cannot be had."""
        self._named.load(settings)

    def _function(self, pipeline: object, settings: Settings) -> Ask:
        if not settings.uses_fixture:
            pipeline = self._named.for_a_row(settings)
        if self._latest is None or self._latest[0] is not pipeline:
            if (function := as_function(pipeline)) is None:
                raise RowError(
                    f"The rag_pipeline fixture gave {kind_of(pipeline)}.\nIt must return a "
                    "function that takes the question, or a retriever, chain, engine or pipeline."
                )
            self._latest = pipeline, function
        return self._latest[1]

    def capacity(self, workers: int) -> int:
        return max(workers, ASYNC_CALLS) if self._is_async else workers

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
            return self._fault(error, settings, crowded=False)
        if timing == "alone":
            self.finish_calls()
        with self.calls.begin() as take:
            (_, timeout), began = settings.time_limit, perf_counter()
            ask = partial(_ask, function, case, settings.doc_id_field)
            if settings.pipeline_workers > 1 and not inspect.iscoroutinefunction(function):
                return self._task(self._in_a_thread(ask), take, settings, loop, timing)
            try:
                with alarm(timeout, for_another_row=timing == "early"):
                    returned = ask()
            except BaseException as error:
                crowded = timing == "early" and isinstance(error, CallTimeout)
                return self._end(take, self._fault(error, settings, crowded=crowded))
            self.blocked_seconds += perf_counter() - began
            self._is_async = not isinstance(returned, RagOutput)
            if not isinstance(returned, RagOutput):
                return self._task(returned, take, settings, loop, timing)
            return self._end(take, returned)

    def _end(self, take: PipelineCall, produced: Produced) -> Produced:
        self._has_answered |= isinstance(produced, RagOutput)
        return self.calls.end(take) or produced

    def _task(
        self,
        pending: Awaitable[object],
        take: PipelineCall,
        settings: Settings,
        loop: asyncio.AbstractEventLoop | None,
        timing: Timing,
    ) -> Call:
        self._started += 1
        number, had_company = self._started, timing == "early" or bool(self._tasks)
        _, timeout = settings.time_limit

        async def produce() -> Produced:
            try:
                async with asyncio.timeout(timeout) as limit:
                    returned = await pending
                    if is_async_stream(returned):
                        returned = await read_to_the_end(returned)
                    output = as_output(returned, settings.doc_id_field)
            except BaseException as error:
                hang = CallTimeout().with_traceback((error.__cause__ or error).__traceback__)
                crowded = had_company or self._started > number
                fault = self._fault(hang if limit.expired() else error, settings, crowded=crowded)
                return self._end(take, fault)
            return self._end(take, output)

        task = (loop or self._own_loop).create_task(produce())
        self._tasks[task] = timeout
        self._alone = task if timing == "alone" else self._alone
        task.add_done_callback(lambda _: self._tasks.pop(task, None))
        if inspect.iscoroutine(pending):
            # Cancelled before it began, it would warn that it was never awaited.
            task.add_done_callback(lambda _: pending.close())
        return task

    async def _in_a_thread(self, ask: Callable[[], RagOutput | Awaitable[object]]) -> object:
        result: Future[RagOutput | Awaitable[object]] = Future()
        result.set_running_or_notify_cancel()

        def run() -> None:
            try:
                result.set_result(ask())
            except BaseException as error:
                # An asyncio future refuses to hold this one.
                unfit = isinstance(error, StopIteration)
                result.set_exception(RowError(raised("The pipeline", error)) if unfit else error)
            self._threads.discard(thread)

        # Not an executor's: the interpreter would wait for a hung one before it exits.
        thread = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
        self._threads.add(thread)
        thread.start()
        returned = await asyncio.wrap_future(result)
        return returned if isinstance(returned, RagOutput) else await returned

    def _fault(self, error: BaseException, settings: Settings, *, crowded: bool) -> BaseException:
        if isinstance(error, KeyboardInterrupt | GeneratorExit):
            raise error
        # The pipeline's own time-outs, such as its HTTP client's, have no class in common.
        if crowded and (
            isinstance(error, CallTimeout | ServiceBusy) or "Timeout" in type(error).__name__
        ):
            return RetryAlone()
        if isinstance(error, ServiceBusy):
            return error.fault
        if isinstance(error, CallTimeout):
            self._hangs += 1
            is_dead = self._hangs >= _HANGS_OF_A_DEAD_PIPELINE and not self._has_answered
            key, timeout = settings.time_limit
            frames = "" if isinstance(settings.pipeline, Endpoint) else users_frames(error)
            return (RunStopped if is_dead else RowError)(
                f"The pipeline gave no answer in {timeout:g} s.\nIf it is only slow, raise "
                f'"{key}".\n{frames}'.rstrip()
            )
        if isinstance(error, RowError):
            return error.again()
        if isinstance(error, Exception | SystemExit | asyncio.CancelledError):
            return RowError(raised("The pipeline", error))
        return error

    def wait_for(self, wakeup: Future[None]) -> None:
        """The calls that are under way go on meanwhile."""
        if self._tasks:
            self._run(lambda loop: asyncio.wrap_future(wakeup, loop=loop))
        else:
            wakeup.result()

    def finish_calls(self) -> None:
        while self._tasks:
            self._run(lambda _: next(iter(self._tasks)))

    def cancel_calls(self, grace: float) -> None:
        """A thread cannot be cancelled. It gets `grace` seconds before its fixtures go."""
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
        # A coroutine that blocks the loop is beyond the loop's own time-out.
        with contextlib.suppress(CallTimeout), alarm(timeout + 1), _other_loop_set_aside():
            loop.run_until_complete(until(loop))

    def close(self) -> None:
        with _other_loop_set_aside(), self._runner:
            self._own_loop.run_until_complete(self._named.close())


@contextlib.contextmanager
def _other_loop_set_aside() -> Iterator[None]:
    """A notebook, or Playwright's sync API, leaves a loop marked as running on this thread."""
    theirs = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(theirs)


def _ask(pipeline: Ask, case: Case, doc_id_field: str) -> RagOutput | Awaitable[object]:
    offered = {"case": case, "history": [dict(turn) for turn in case.history]}
    wanted = inspect.signature(pipeline).parameters
    returned = pipeline(
        case.question, **{name: offered[name] for name in offered if name in wanted}
    )
    if is_async_stream(returned):
        return read_to_the_end(returned)
    return returned if inspect.isawaitable(returned) else as_output(returned, doc_id_field)
