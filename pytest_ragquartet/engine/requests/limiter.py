"""Decides when a request may be sent: within the concurrency limit and within the budget."""

import asyncio
import heapq
import itertools

from pytest_ragquartet.engine.requests.cost import Budget, CostEstimate, Reservation
from pytest_ragquartet.errors import JudgeUnavailable

# A wrong key must not cost more requests than this.
BEFORE_FIRST_REPLY = 16


class ConcurrencyLimiter:
    def __init__(self, ceiling: int, budget: Budget) -> None:
        self._ceiling = ceiling
        self._budget = budget
        self._limit = min(ceiling, BEFORE_FIRST_REPLY)
        self._was_limited = False
        self._replies_at_limit = 0
        self._pause: asyncio.TimerHandle | None = None
        self._queue: list[tuple[bool, int, CostEstimate, asyncio.Future[Reservation]]] = []
        self._arrivals = itertools.count()
        self.in_flight = 0
        self.refusal: JudgeUnavailable | None = None
        budget.listeners.append(self._admit)

    async def enter(self, demand: CostEstimate, *, urgent: bool) -> Reservation:
        """Wait for a place. Urgent requests finish rows, so they go first."""
        turn: asyncio.Future[Reservation] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (not urgent, next(self._arrivals), demand, turn))
        self._admit()
        return await turn

    def leave(self, grant: Reservation, cost: float) -> None:
        self.in_flight -= 1
        self._budget.settle(grant, cost)

    def note_reply(self) -> None:
        self._replies_at_limit += 1
        if not self._was_limited:
            self._limit = self._ceiling
        elif self._replies_at_limit >= self._limit:
            self._limit, self._replies_at_limit = min(self._limit + 1, self._ceiling), 0

    def note_rate_limit(self, pause: float) -> None:
        """The server has room for the other requests in flight. With none, it has none for now."""
        others = self.in_flight - 1
        self._was_limited, self._replies_at_limit = True, 0
        self._limit = max(1, min(self._limit, others))
        if not others:
            self._pause = asyncio.get_running_loop().call_later(pause, self._resume)

    def close(self, refusal: JudgeUnavailable) -> None:
        """Refuse all that waits, and all that comes."""
        self.refusal = self.refusal or refusal
        self._admit()

    def _resume(self) -> None:
        self._pause = None
        self._admit()

    def _admit(self) -> None:
        while self._queue:
            *_, demand, turn = self._queue[0]
            if turn.cancelled():
                pass
            elif self.refusal:
                turn.set_exception(self.refusal.again())
            elif self._pause or self.in_flight >= self._limit:
                return
            else:
                try:
                    grant = self._budget.reserve(demand)
                except JudgeUnavailable as refusal:
                    turn.set_exception(refusal.again())
                else:
                    if grant is None:
                        return
                    self.in_flight += 1
                    turn.set_result(grant)
            heapq.heappop(self._queue)
