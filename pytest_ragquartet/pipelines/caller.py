"""Calls the user's pipeline, with a time limit, and decides which calls may overlap."""

import asyncio
import inspect
from collections.abc import Awaitable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from pytest_ragquartet.errors import RowError, RunStopped, SetupError
from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.pipelines.asking import ask_once, read_result
from pytest_ragquartet.pipelines.call_context import OpenCalls, PipelineCall, ServiceBusy
from pytest_ragquartet.pipelines.call_loop import CallLoop
from pytest_ragquartet.pipelines.frameworks import Ask, as_function
from pytest_ragquartet.pipelines.loading import NamedPipelines
from pytest_ragquartet.pipelines.output import kind_of
from pytest_ragquartet.pipelines.overlap_check import (
    MAX_ASYNC_CALLS,
    Attempt,
    OverlapCheck,
    Produced,
)
from pytest_ragquartet.pipelines.process_lock import ProcessLock
from pytest_ragquartet.pipelines.streams import needs_a_loop, read_async_generator
from pytest_ragquartet.pipelines.time_limits import CallTimeout, alarm, real_time, timer_paused
from pytest_ragquartet.results import SECONDS
from pytest_ragquartet.settings import Endpoint, Settings
from pytest_ragquartet.tracebacks import raised, users_frames

Call = Produced | Future[Produced]
Waitable = Future[Any]
# "early": before the row's test starts. "alone": while no other call is running.
Timing = Literal["early", "in turn", "alone"]

_TIMEOUTS_BEFORE_STOPPING = 3
# A call that we kept waiting for this many seconds may have run into a time-out of its own.
_LONG_PAUSE = 0.1
# An error is checked when the other calls have ended. They get this many seconds more to do so.
_PATIENCE = 30.0


class RetryAlone(RowError):
    """The call timed out or was turned away, perhaps because of other work. Call it alone."""


@dataclass(frozen=True)
class _Target:
    """The pipeline of the rows under way, and what is known about its overlap."""

    function: Ask
    settings: Settings
    loop: asyncio.AbstractEventLoop | None
    check: OverlapCheck


class PipelineCaller:
    def __init__(self, lock: ProcessLock | None = None) -> None:
        self._lock = lock or ProcessLock()
        self._loop = CallLoop(self._lock)
        self._limits: dict[PipelineCall, asyncio.Timeout] = {}
        # The most calls that ran at once since the last check of overlap.
        self._peak = 0
        self._is_async = False
        self._target: _Target | None = None
        # Results that wait for the check of overlap, by the number of their call.
        self._held: dict[int, tuple[Attempt, OverlapCheck, Future[Produced]]] = {}
        self._started = 0
        self._timeouts = 0
        self._has_answered = False
        self.blocked_seconds = 0.0
        # Lines for the summary.
        self.advice: dict[str, None] = {}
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
        return max(workers, MAX_ASYNC_CALLS) if self._is_async else workers

    def has_room(self, workers: int) -> bool:
        limit = self._target and self._target.check.limit
        return not self._held and len(self._loop.tasks) < (limit or self.capacity(workers))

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
            return self._row_error(error, settings, was_delayed=False)
        if (target := self._target) and target.function is function:
            check = target.check
        else:
            check, self._peak = OverlapCheck(self._ask_together, self.advice.setdefault), 0
        self._target = _Target(function, settings, loop, check)
        if timing == "alone" or check.limit == 1:
            produced = self._ask_together([case], False, early=timing == "early")[0].produced
            if timing == "alone" and self._peak > 1 and isinstance(produced, RagOutput):
                check.reduce(
                    self._peak // 2, "they timed out or were turned away when they overlapped"
                )
                self._peak = self._peak if self._held else 0
            return produced
        call, begun = self._begin(case, early=timing == "early")
        if isinstance(begun, Attempt):
            return begun.produced
        self._started += 1
        result: Future[Produced] = Future()
        begun.add_done_callback(partial(self._deliver, self._started, call, check, result))
        if SECONDS in settings.limits and not _uses_threads(function, settings):
            # A reply may arrive while the call's clock is stopped, so it would seem too fast.
            with timer_paused(timing == "early"):
                self.finish_calls()
        return result

    def _deliver(
        self,
        number: int,
        call: PipelineCall,
        check: OverlapCheck,
        result: Future[Produced],
        task: asyncio.Task[Attempt],
    ) -> None:
        if task.cancelled() or task.exception():
            result.set_result(RetryAlone())
            return
        attempt = task.result()
        # An error may also come from the calls of another process.
        failed = not isinstance(attempt.produced, RagOutput)
        overlapped = call.overlapped or (failed and self._lock.processes > 1)
        is_ours = call.error or isinstance(attempt.produced, RetryAlone)
        if overlapped and not is_ours and check.must_check(attempt):
            self._held[number] = attempt, check, result
            if failed and not self._loop.threads:
                self._shorten_limits(task.get_loop().time() + _PATIENCE)
        else:
            result.set_result(attempt.produced)

    def _shorten_limits(self, deadline: float) -> None:
        for call, limit in self._limits.items():
            if call.overlapped and not limit.expired():
                limit.reschedule(min(deadline, limit.when() or deadline))

    def _settle(self) -> None:
        """Checks the results that were held, once no call is running."""
        assert self._target is not None
        target, held = self._target, [self._held[number] for number in sorted(self._held)]
        attempts = [attempt for attempt, check, _ in held if check is target.check]
        most = self.capacity(target.settings.pipeline_workers * self._lock.processes)
        load = min(max(self._peak, 1) * self._lock.processes, most)
        with self._lock.exclusive():
            settled = dict(zip(attempts, target.check.settle(attempts, load), strict=True))
        self._held.clear()
        self._peak = 0
        for attempt, _, result in held:
            # The fixtures of an earlier pipeline are gone, so its row is asked in its own turn.
            result.set_result(settled.get(attempt, RetryAlone()))

    def _ask_together(
        self, cases: Sequence[Case], is_trial: bool, *, early: bool = False
    ) -> list[Attempt]:
        self.finish_calls()
        # A check is work for other rows too, so it does not count against one test's timer.
        with self._lock.exclusive(), timer_paused(early or bool(self._held)):
            begun = [self._begin(case, is_trial=is_trial, alone=True)[1] for case in cases]
            self.finish_calls()
        return [each if isinstance(each, Attempt) else each.result() for each in begun]

    def _begin(
        self, case: Case, *, early: bool = False, alone: bool = False, is_trial: bool = False
    ) -> tuple[PipelineCall, Attempt | asyncio.Task[Attempt]]:
        assert self._target is not None
        function, settings = self._target.function, self._target.settings
        is_coroutine = inspect.iscoroutinefunction(function)
        if is_coroutine or self._is_async or settings.pipeline_workers > 1:
            self._lock.share(self.finish_calls)
        with self.calls.begin(is_trial=is_trial) as call:
            (_, timeout), began = settings.time_limit, real_time()
            ask = partial(ask_once, function, case, call, settings.doc_id_field)
            as_task = partial(self._task, case=case, call=call, early=early, alone=alone)
            if _uses_threads(function, settings):
                return call, as_task(self._loop.in_a_thread(ask, call))
            if not is_coroutine:
                # A plain function does part of its work now, even if it returns an awaitable.
                self._note_running(call)
            try:
                with alarm(timeout, for_another_row=early), self._loop.clock.timing([call]):
                    returned = ask()
            except BaseException as error:
                was_delayed = early and isinstance(error, CallTimeout)
                fault = self._row_error(error, settings, was_delayed=was_delayed)
                return call, self._end(case, call, fault)
            self.blocked_seconds += real_time() - began
            self._is_async = not isinstance(returned, RagOutput)
            if isinstance(returned, RagOutput):
                return call, self._end(case, call, returned)
            return call, as_task(returned)

    def _note_running(self, call: PipelineCall) -> None:
        running = self._loop.running
        running.add(call)
        self._peak = max(self._peak, len(running))
        if len(running) > 1:
            for each in running:
                each.overlapped = True

    def _end(self, case: Case, call: PipelineCall, produced: Produced) -> Attempt:
        self._has_answered |= isinstance(produced, RagOutput)
        if isinstance(produced, RagOutput) and not call.was_replayed:
            self._loop.clock.catch_up()
            produced = replace(produced, seconds=round(call.seconds, 4))
        self._limits.pop(call, None)
        self._loop.note_ended(call)
        return Attempt(case, self.calls.end(call) or produced, call.chunk_list)

    def _task(
        self, pending: Awaitable[object], case: Case, call: PipelineCall, early: bool, alone: bool
    ) -> asyncio.Task[Attempt]:
        assert self._target is not None
        settings = self._target.settings
        _, timeout = settings.time_limit

        async def produce() -> Attempt:
            self._note_running(call)
            paused = self._loop.paused_seconds
            try:
                async with asyncio.timeout(timeout) as limit:
                    self._limits[call] = limit
                    returned = await pending
                    if needs_a_loop(returned):
                        returned = await read_async_generator(returned)
                    output = read_result(returned, case, call, settings.doc_id_field)
            except BaseException as error:
                timed_out = CallTimeout().with_traceback((error.__cause__ or error).__traceback__)
                cause = timed_out if limit.expired() else error
                if isinstance(cause, CallTimeout | ServiceBusy):
                    was_delayed = not alone and (early or call.overlapped)
                else:
                    # Time-outs inside the pipeline, such as its HTTP client's, share no base class.
                    was_paused = self._loop.paused_seconds - paused > _LONG_PAUSE
                    was_delayed = was_paused and "Timeout" in type(error).__name__
                fault = self._row_error(cause, settings, was_delayed=was_delayed)
                return self._end(case, call, fault)
            return self._end(case, call, output)

        task = self._loop.add(call, produce(), timeout, self._target.loop)
        if inspect.iscoroutine(pending):
            # If cancelled before it starts, it would warn that it was never awaited.
            task.add_done_callback(lambda _: pending.close())
        return task

    def _row_error(
        self, error: BaseException, settings: Settings, *, was_delayed: bool
    ) -> BaseException:
        if isinstance(error, KeyboardInterrupt | GeneratorExit):
            raise error
        if was_delayed:
            return RetryAlone()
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
        if self._held:
            self.finish_calls()
            self._settle()
        elif self._loop.tasks:
            self._loop.run_until(wakeup)
        else:
            wakeup.result()

    def finish_calls(self) -> None:
        self._loop.finish()

    def cancel_calls(self, grace: float) -> None:
        self._loop.cancel(grace)

    def close(self) -> None:
        self._lock.close()
        self._loop.close(self._named.close())


def _uses_threads(function: Ask, settings: Settings) -> bool:
    return settings.pipeline_workers > 1 and not inspect.iscoroutinefunction(function)
