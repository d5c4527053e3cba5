"""Gets one valid result from a judge, trying again where that can help."""

import asyncio
import contextlib
from collections import Counter
from functools import partial
from typing import Any, TypeVar

from pytest_ragquartet.engine.requests.cost import Billing, Budget, Reservation
from pytest_ragquartet.engine.requests.limiter import ConcurrencyLimiter
from pytest_ragquartet.engine.requests.retry import Attempts, NoReply, RetryPolicy, gave_up
from pytest_ragquartet.errors import (
    BadReply,
    JudgeBusy,
    JudgeUnavailable,
    RateLimited,
    Rejected,
    RowError,
    RunStopped,
)
from pytest_ragquartet.protocols import Judge, Reply, traits_of
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.cache import Entry
from pytest_ragquartet.tasks import Task
from pytest_ragquartet.tracebacks import raised
from pytest_ragquartet.usage import Meter

R = TypeVar("R")
TRIES = 5
# After this many bad replies or rejections, with no usable reply, the judge is taken not to work.
MOST_UNUSABLE = 30
_PROBE_SECONDS = 2.0


def ceiling_of(judge: Judge, settings: Settings) -> int:
    """The most requests that the judge is given at once."""
    return min(traits_of(judge).concurrency or settings.concurrency, settings.concurrency)


class Sender:
    """Its coroutines run on the engine's event loop."""

    def __init__(self, judge: Judge, settings: Settings, budget: Budget, meter: Meter) -> None:
        self.judge = judge
        self.billing = Billing(judge, meter)
        self.limiter = ConcurrencyLimiter(ceiling_of(judge, settings), budget)
        # The kinds of task that have had a usable reply, in this run or in the cache.
        self.working_kinds: set[str] = set()
        self._unusable: Counter[str] = Counter()
        self._retry_policy = RetryPolicy(judge, settings.judge_timeout)
        self._budget = budget
        self._meter = meter
        self._probing: asyncio.Task[None] | None = None

    async def ask(self, task: Task[R]) -> Entry[R]:
        attempts = Attempts(task.kind)
        if self._probing is None and self.limiter.awaits_first_reply:
            self._probing = asyncio.create_task(self._probe())
        try:
            for bad_replies in range(TRIES):
                try:
                    return await self._result(task, bad_replies, attempts)
                except BadReply as error:
                    fault = error
            raise gave_up(self.judge.name, TRIES, fault)
        except RowError:
            raise
        except (Exception, SystemExit) as error:
            raise RowError(raised(f"The judge {self.judge.name}", error)) from None

    async def _probe(self) -> None:
        if (probe := traits_of(self.judge).probe) is None:
            return
        # A probe that fails says nothing: a gateway may not pass it on.
        with contextlib.suppress(Exception):
            if await asyncio.wait_for(probe(), _PROBE_SECONDS):
                self.limiter.note_good_probe()

    async def _result(self, task: Task[R], bad_replies: int, attempts: Attempts) -> Entry[R]:
        estimate = self.billing.estimate(task, bad_replies)
        while True:
            urgent = task.is_follow_up or bool(bad_replies or attempts.faults)
            reservation = await self.limiter.enter(estimate, urgent=urgent)
            cost = pause = 0.0
            try:
                try:
                    reply = await self._send(task, reservation, attempts)
                    cost = self.billing.charge(task, reply)
                    result = task.accept(self.judge.parse(task, reply))
                except JudgeBusy as fault:
                    if isinstance(fault, NoReply):
                        cost = reservation.dollars
                    pause = await self._back_off(fault, attempts)
                except (BadReply, Rejected) as fault:
                    self._stop_if_never_usable(task.kind, fault)
                    raise
                else:
                    self.working_kinds.add(task.kind)
                    self.limiter.note_usable_reply()
                    return Entry(result, reply.official)
            except JudgeUnavailable as reason:
                # Close before `leave`, which would let the next request be sent.
                self.limiter.close(stop := RunStopped(str(reason)))
                raise stop from None
            finally:
                self.limiter.leave(reservation, cost)
            await asyncio.sleep(pause)

    async def _send(self, task: Task[Any], reservation: Reservation, attempts: Attempts) -> Reply:
        self._meter.add(requests=1)
        may_abandon = partial(self._budget.allow_abandoning, reservation)
        try:
            return await self._retry_policy.reply(
                self.judge.send(task, reservation.tokens), attempts, may_abandon
            )
        except (NoReply, asyncio.CancelledError):
            self._meter.add(abandoned=1)
            raise

    def _stop_if_never_usable(self, kind: str, fault: RowError) -> None:
        if kind in self.working_kinds:
            return
        self._unusable[kind] += 1
        failed = self._unusable[kind] if self.working_kinds else self._unusable.total()
        if failed >= MOST_UNUSABLE:
            raise JudgeUnavailable(
                f"The judge {self.judge.name} cannot be used: {MOST_UNUSABLE} requests got no "
                'usable reply. Check its URL and "judge_options", or choose a stronger model. '
                'If replies are cut off, use "judge_options" to make the model think less.\n'
                f'The last fault, in the task "{kind}": {fault}'
            )
        if not self.working_kinds:
            self.limiter.lower_limit(MOST_UNUSABLE - failed)

    async def _back_off(self, fault: JudgeBusy, attempts: Attempts) -> float:
        """Returns the seconds still to wait after leaving the limiter."""
        pause = self._retry_policy.pause_after(fault, attempts)
        if isinstance(fault, RateLimited):
            self.limiter.note_rate_limit(pause)
            return pause
        if self._retry_policy.never_replied:
            self.limiter.lower_limit(1)
        # Wait inside the limiter, so that a failing server gets no extra requests.
        await asyncio.sleep(pause)
        return 0.0
