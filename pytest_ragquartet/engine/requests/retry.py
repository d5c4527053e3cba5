"""How long to wait for a judge's server, and when to give up on a request or on the server."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from pytest_ragquartet.errors import JudgeBusy, RateLimited, RowError, RunStopped
from pytest_ragquartet.protocols import Judge, Reply, traits_of
from pytest_ragquartet.text import counted

BUSY_TRIES = 8
FIRST_PAUSE, LONGEST_BACKOFF = 0.5, 8.0
# Rate limits are per minute, so one that lasts longer will not end by itself.
LONGEST_RATE_LIMIT = 90.0
# These are in multiples of the `judge_timeout` setting.
_SHORTEST_WAIT, _LONGEST_WAIT, _DEADLINE = 0.2, 6, 6
# A reply is overdue when it takes this many times as long as the slowest so far.
_OVERDUE = 6
# If this many requests fail with no reply in between, the server is down.
_OUTAGE = 10
_SILENT_TRIES = 3

# Not the global generator, which belongs to the user's tests.
_jitter = random.Random()


class NoReply(JudgeBusy):
    """The request was abandoned, but may still be billed."""


@dataclass(eq=False)
class Attempts:
    """What has gone wrong with one request so far."""

    kind: str
    faults: list[JudgeBusy] = field(default_factory=list)
    first_fault_at: float = 0.0
    # How many of the server's tries had failed when this request was last sent.
    sent_after: int = 0

    def count(self, kind: type[JudgeBusy]) -> int:
        return sum(isinstance(fault, kind) for fault in self.faults)


def _now() -> float:
    return asyncio.get_running_loop().time()


class RetryPolicy:
    def __init__(self, judge: Judge, timeout: float) -> None:
        self._judge = judge
        self._timeout = timeout if traits_of(judge).can_time_out else None
        self._slowest: float | None = None
        self._answered_kinds: set[str] = set()
        # The requests that have failed since the last reply.
        self._failing: set[Attempts] = set()
        self._failing_since = 0.0
        # Until the first reply, all requests share their tries. Those sent together count as one.
        self._shared_tries = 0

    @property
    def never_replied(self) -> bool:
        return self._slowest is None

    async def reply(
        self, sending: Awaitable[Reply], attempts: Attempts, may_abandon: Callable[[], bool]
    ) -> Reply:
        """`may_abandon` is asked before a request is abandoned sooner than the longest wait."""
        began, attempts.sent_after = _now(), self._shared_tries
        if self._timeout is None:
            reply = await sending
        else:
            reply = await self._unless_overdue(sending, attempts, self._timeout, may_abandon)
        self._slowest = max(self._slowest or 0.0, _now() - began)
        self._answered_kinds.add(attempts.kind)
        self._failing.clear()
        self._shared_tries = 0
        return reply

    def _waits(self, attempts: Attempts, timeout: float) -> tuple[float, float]:
        """The seconds after which a request may be abandoned, and after which it must be."""
        may_queue = traits_of(self._judge).may_queue
        if self.never_replied and not may_queue:
            return timeout, timeout
        usual = max(timeout * _SHORTEST_WAIT, _OVERDUE * (self._slowest or 0.0))
        usual *= 2 ** attempts.count(NoReply)
        longest = max(usual, timeout * _LONGEST_WAIT)
        # Quick replies say nothing about another kind of request, or about the wait in a queue.
        is_predictable = attempts.kind in self._answered_kinds and not may_queue
        return usual if is_predictable else longest, longest

    async def _unless_overdue(
        self,
        sending: Awaitable[Reply],
        attempts: Attempts,
        timeout: float,
        may_abandon: Callable[[], bool],
    ) -> Reply:
        loop, began, shortest = asyncio.get_running_loop(), _now(), timeout * _SHORTEST_WAIT

        timer: asyncio.TimerHandle

        def look_again() -> None:
            # What is overdue changes as other replies come in.
            nonlocal timer
            usual, longest = self._waits(attempts, timeout)
            waited = _now() - began
            if waited >= longest or (waited >= usual and may_abandon()):
                limit.reschedule(_now())
            else:
                left = (usual if waited < usual else longest) - waited
                timer = loop.call_later(min(left, shortest), look_again)

        timer = loop.call_later(shortest, look_again)
        try:
            async with asyncio.timeout(None) as limit:
                return await sending
        except TimeoutError:
            raise NoReply(f"no reply came in {_now() - began:.0f} s") from None
        finally:
            timer.cancel()

    def pause_after(self, fault: JudgeBusy, attempts: Attempts) -> float:
        """The seconds to wait before the next try. Raises if there should be none."""
        if not attempts.faults:
            attempts.first_fault_at = _now()
        if not self._failing:
            self._failing_since = _now()
        attempts.faults.append(fault)
        self._failing.add(attempts)
        if self.never_replied and not isinstance(fault, RateLimited):
            self._shared_tries = max(self._shared_tries, attempts.sent_after + 1)
        tries = max(len(attempts.faults), self._shared_tries)
        backoff = min(FIRST_PAUSE * 2 ** min(tries - 1, 16), LONGEST_BACKOFF)
        pause = max(fault.retry_after or 0.0, backoff * _jitter.uniform(0.75, 1))
        self._give_up_if_due(fault, attempts, _now() + pause)
        return pause

    def _give_up_if_due(self, fault: JudgeBusy, attempts: Attempts, next_try: float) -> None:
        said = str(fault).rstrip(".")
        if isinstance(fault, RateLimited) and next_try - self._failing_since > LONGEST_RATE_LIMIT:
            raise RunStopped(
                f"The judge {self._judge.name} is rate-limited for over "
                f"{LONGEST_RATE_LIMIT:.0f} s: {said}.\n"
                "Check the account's limits, then run again to go on from what is cached."
            )
        never_replied = self.never_replied
        silences = sum(each.count(NoReply) for each in self._failing) if never_replied else 0
        if silences >= _SILENT_TRIES or (never_replied and attempts.count(NoReply) > 1):
            raise RunStopped(
                f"The judge {self._judge.name} does not answer: {said}.\n"
                'Check its URL and the network. If it is only slow, raise "judge_timeout".'
            )
        tries = max(len(attempts.faults) - attempts.count(RateLimited), self._shared_tries)
        deadline = LONGEST_RATE_LIMIT if self._timeout is None else self._timeout * _DEADLINE
        if tries < BUSY_TRIES and next_try - attempts.first_fault_at <= deadline:
            return
        if never_replied or len(self._failing) >= _OUTAGE:
            raise RunStopped(
                f"The judge {self._judge.name} is down or out of reach: {said}.\n"
                "Check its URL and the network, then run again to go on from what is cached."
            )
        raise gave_up(self._judge.name, len(attempts.faults), fault)


def gave_up(judge: str, tries: int, fault: RowError) -> RowError:
    return RowError(
        f"The judge {judge} gave no usable reply in {counted(tries, 'try', 'tries')}: "
        f"{str(fault).rstrip('.')}.\n"
        "Nothing was cached for this request, so the next run asks again."
    )
