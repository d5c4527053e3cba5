"""Gets one sound judgement out of a judge, trying again where that can help."""

import asyncio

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
from pytest_ragquartet.judgements import CheckClaims, Judgement, Task
from pytest_ragquartet.judges.in_process import InProcessJudge
from pytest_ragquartet.protocols import Judge, Reply
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.cache import Entry
from pytest_ragquartet.tracebacks import raised
from pytest_ragquartet.usage import Meter

TRIES = 5


def ceiling_of(judge: Judge, settings: Settings) -> int:
    """The most requests that the judge is given at once."""
    if isinstance(judge, InProcessJudge):
        return min(judge.threads, settings.concurrency)
    return settings.concurrency


class Sender:
    """It lives on the engine's event loop."""

    def __init__(self, judge: Judge, settings: Settings, budget: Budget, meter: Meter) -> None:
        self.judge = judge
        self.billing = Billing(judge, meter)
        self.limiter = ConcurrencyLimiter(ceiling_of(judge, settings), budget)
        # A thread cannot be abandoned.
        timeout = None if isinstance(judge, InProcessJudge) else settings.judge_timeout
        self._retry_policy = RetryPolicy(judge.name, timeout)
        self._meter = meter

    async def ask(self, task: Task) -> Entry[Judgement]:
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

    async def _reply(self, task: Task, bad_replies: int, attempts: Attempts) -> Reply:
        demand = self.billing.demand(task, bad_replies)
        while True:
            urgent = isinstance(task, CheckClaims) or bool(bad_replies or attempts.faults)
            grant, cost, pause = await self.limiter.enter(demand, urgent=urgent), 0.0, 0.0
            try:
                self._meter.add(requests=1)
                try:
                    reply = await self._retry_policy.reply(
                        self.judge.send(task, grant.tokens), attempts
                    )
                except JudgeBusy as fault:
                    if isinstance(fault, NoReply):
                        cost = grant.dollars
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
                # Before the place is given up, or the next request would take it.
                self.limiter.close(stop := RunStopped(str(reason)))
                raise stop from None
            finally:
                self.limiter.leave(grant, cost)
            await asyncio.sleep(pause)

    async def _back_off(self, fault: JudgeBusy, attempts: Attempts) -> float:
        """Returns what is left of the pause, to be spent without a place."""
        pause = self._retry_policy.pause_after(fault, attempts)
        if isinstance(fault, RateLimited):
            self.limiter.note_rate_limit(pause)
            return pause
        # Keeping the place spares a failing server the requests that wait.
        await asyncio.sleep(pause)
        return 0.0
