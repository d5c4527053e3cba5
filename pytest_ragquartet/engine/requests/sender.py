"""Gets one valid result from a judge, trying again where that can help."""

import asyncio
from typing import Any, TypeVar

from pytest_ragquartet.engine.requests.cost import Billing, Budget
from pytest_ragquartet.engine.requests.limiter import ConcurrencyLimiter
from pytest_ragquartet.engine.requests.retry import Attempts, NoReply, RetryPolicy, gave_up
from pytest_ragquartet.errors import (
    BadReply,
    JudgeBusy,
    JudgeUnavailable,
    RateLimited,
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


def ceiling_of(judge: Judge, settings: Settings) -> int:
    """The most requests that the judge is given at once."""
    return min(traits_of(judge).concurrency or settings.concurrency, settings.concurrency)


class Sender:
    """Its coroutines run on the engine's event loop."""

    def __init__(self, judge: Judge, settings: Settings, budget: Budget, meter: Meter) -> None:
        self.judge = judge
        self.billing = Billing(judge, meter)
        self.limiter = ConcurrencyLimiter(ceiling_of(judge, settings), budget)
        timeout = settings.judge_timeout if traits_of(judge).can_time_out else None
        self._retry_policy = RetryPolicy(judge.name, timeout)
        self._meter = meter

    async def ask(self, task: Task[R]) -> Entry[R]:
        attempts = Attempts()
        try:
            for bad_replies in range(TRIES):
                try:
                    reply = await self._reply(task, bad_replies, attempts)
                    return Entry(task.accept(self.judge.parse(task, reply)), reply.official)
                except BadReply as error:
                    fault = error
            raise gave_up(self.judge.name, TRIES, fault)
        except RowError:
            raise
        except (Exception, SystemExit) as error:
            raise RowError(raised(f"The judge {self.judge.name}", error)) from None

    async def _reply(self, task: Task[Any], bad_replies: int, attempts: Attempts) -> Reply:
        estimate = self.billing.estimate(task, bad_replies)
        while True:
            urgent = task.is_follow_up or bool(bad_replies or attempts.faults)
            reservation = await self.limiter.enter(estimate, urgent=urgent)
            cost = pause = 0.0
            try:
                self._meter.add(requests=1)
                try:
                    reply = await self._retry_policy.reply(
                        self.judge.send(task, reservation.tokens), attempts
                    )
                except JudgeBusy as fault:
                    if isinstance(fault, NoReply):
                        cost = reservation.dollars
                        self._meter.add(abandoned=1)
                    pause = await self._back_off(fault, attempts)
                except asyncio.CancelledError:
                    self._meter.add(abandoned=1)
                    raise
                else:
                    cost = self.billing.charge(task, reply)
                    self.limiter.note_reply()
                    return reply
            except JudgeUnavailable as reason:
                # Close before `leave`, which would let the next request be sent.
                self.limiter.close(stop := RunStopped(str(reason)))
                raise stop from None
            finally:
                self.limiter.leave(reservation, cost)
            await asyncio.sleep(pause)

    async def _back_off(self, fault: JudgeBusy, attempts: Attempts) -> float:
        """Returns the seconds still to wait after leaving the limiter."""
        pause = self._retry_policy.pause_after(fault, attempts)
        if isinstance(fault, RateLimited):
            self.limiter.note_rate_limit(pause)
            return pause
        # Wait inside the limiter, so that a failing server gets no extra requests.
        await asyncio.sleep(pause)
        return 0.0
