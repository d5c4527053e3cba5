"""Decides when a request may be sent: within the concurrency limit and within the budget."""

import asyncio
import heapq
import itertools

from pytest_ragquartet.engine.requests.cost import Budget, CostEstimate, Reservation
from pytest_ragquartet.errors import JudgeUnavailable

# The most requests in flight until one succeeds, so that a wrong key wastes few.
BEFORE_FIRST_REPLY = 16


class ConcurrencyLimiter:
    def __init__(self, ceiling: int, budget: Budget) -> None:
        self._ceiling = ceiling
        self._budget = budget
        self._limit = min(ceiling, BEFORE_FIRST_REPLY)
        self._was_limited = self._was_lowered = False
        self._replies_at_limit = 0
        self._pause: asyncio.TimerHandle | None = None
        self._queue: list[tuple[bool, int, CostEstimate, asyncio.Future[Reservation]]] = []
        self._arrivals = itertools.count()
        self.in_flight = 0
        self._closed_by: JudgeUnavailable | None = None
        budget.listeners.append(self._admit)

    async def enter(self, estimate: CostEstimate, *, urgent: bool) -> Reservation:
        """Wait until the request may be sent. Urgent ones go first."""
        turn: asyncio.Future[Reservation] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (not urgent, next(self._arrivals), estimate, turn))
        self._admit()
        return await turn

    def leave(self, reservation: Reservation, cost: float) -> None:
        self.in_flight -= 1
        self._budget.settle(reservation, cost)

    def note_usable_reply(self) -> None:
        self._replies_at_limit += 1
        if not self._was_limited:
            self._limit = self._ceiling
        elif self._replies_at_limit >= self._limit:
            self._limit, self._replies_at_limit = min(self._limit + 1, self._ceiling), 0

    def note_good_probe(self) -> None:
        """The key and the model are right. Go to the ceiling, unless a request has failed."""
        if not (self._was_limited or self._was_lowered):
            self._limit = self._ceiling
            self._admit()

    @property
    def awaits_first_reply(self) -> bool:
        """Whether a further request would have to wait for it."""
        return self.in_flight == self._limit == BEFORE_FIRST_REPLY < self._ceiling

    def lower_limit(self, most: int) -> None:
        """Until the next usable reply."""
        self._was_lowered = True
        self._limit = min(self._limit, most)

    def note_rate_limit(self, pause: float) -> None:
        """Lower the limit to the number of other requests in flight. If there are none, pause."""
        others = self.in_flight - 1
        self._was_limited, self._replies_at_limit = True, 0
        self._limit = max(1, min(self._limit, others))
        if not others:
            self._pause = asyncio.get_running_loop().call_later(pause, self._resume)

    def close(self, reason: JudgeUnavailable) -> None:
        """Fail every waiting and future request with `reason`."""
        self._closed_by = self._closed_by or reason
        self._admit()

    def _resume(self) -> None:
        self._pause = None
        self._admit()

    def _admit(self) -> None:
        while self._queue:
            *_, estimate, turn = self._queue[0]
            if turn.cancelled():
                pass
            elif self._closed_by:
                turn.set_exception(self._closed_by.again())
            elif self._pause or self.in_flight >= self._limit:
                return
            else:
                try:
                    reservation = self._budget.reserve(estimate)
                except JudgeUnavailable as reason:
                    turn.set_exception(reason.again())
                else:
                    if reservation is None:
                        return
                    self.in_flight += 1
                    turn.set_result(reservation)
            heapq.heappop(self._queue)
