"""What requests cost, and the budget. The most that one can cost is reserved before it is sent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.protocols import Judge, Priced, Reply, traits_of
from pytest_ragquartet.tasks import Task
from pytest_ragquartet.usage import CAUTIOUS_PRICE, Meter

# The share of the budget that may go to requests which are abandoned before the longest wait.
_SHARE_TO_ABANDON = 0.2


@dataclass(frozen=True)
class CostEstimate:
    """A request's preferred and smallest reply limits, and its highest prices in dollars."""

    wanted_tokens: int
    least_tokens: int = 0
    prompt_cost: float = 0.0
    token_cost: float = 0.0


@dataclass(frozen=True)
class Reservation:
    tokens: int
    dollars: float


class Budget:
    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._spent = 0.0
        self._abandoned = 0.0
        self._open: list[Reservation] = []
        # Called whenever money may have come free.
        self.listeners: list[Callable[[], None]] = []

    def reserve(self, estimate: CostEstimate) -> Reservation | None:
        """None means: ask again when a request in flight has been settled."""
        tokens = estimate.wanted_tokens
        left = self._limit - self._spent - sum(reservation.dollars for reservation in self._open)
        if estimate.token_cost and estimate.prompt_cost + tokens * estimate.token_cost > left:
            if self._open:
                return None
            # What is left may still pay for a shorter reply.
            tokens = int((left - estimate.prompt_cost) / estimate.token_cost)
            if tokens < estimate.least_tokens:
                raise JudgeUnavailable(
                    f"The budget of ${self._limit:g} does not cover judging this row.\n"
                    "Run again to go on from what is cached, or raise it with --rag-budget."
                )
        self._open.append(Reservation(tokens, estimate.prompt_cost + tokens * estimate.token_cost))
        return self._open[-1]

    def allow_abandoning(self, reservation: Reservation) -> bool:
        """Whether this request may be abandoned early. If so, it is counted at once."""
        if self._abandoned + reservation.dollars > self._limit * _SHARE_TO_ABANDON:
            return False
        self._abandoned += reservation.dollars
        return True

    def settle(self, reservation: Reservation, cost: float) -> None:
        self._open.remove(reservation)
        self._spent += cost
        for listener in self.listeners:
            listener()


# Limits on a reply's tokens. They are high because thinking counts, and double after a bad reply.
_FIRST_LIMIT, _HIGHEST_LIMIT, _MARGIN = 4_000, 16_000, 4


class Billing:
    def __init__(self, judge: Judge, meter: Meter) -> None:
        self._priced = judge if isinstance(judge, Priced) else None
        self._judge = judge
        self._meter = meter

    def _price(self, input_tokens: int, output_tokens: int) -> float | None:
        if self._priced is not None:
            return self._priced.price(input_tokens, output_tokens)
        return 0.0 if traits_of(self._judge).is_free else None

    def _budget_price(self, input_tokens: int, output_tokens: int) -> float | None:
        """What counts against the budget. None if no budget applies."""
        price = self._price(input_tokens, output_tokens)
        if price is None and traits_of(self._judge).charges:
            return (input_tokens * CAUTIOUS_PRICE[0] + output_tokens * CAUTIOUS_PRICE[1]) / 1e6
        return price

    def _likely_tokens(self, task: Task[Any]) -> tuple[int, int]:
        if self._priced is None:
            return 0, 0
        size = self._priced.estimate(task)
        return size.input_tokens, size.output_tokens

    def estimate(self, task: Task[Any], bad_replies: int) -> CostEstimate:
        if self._priced is None:
            return CostEstimate(min(_FIRST_LIMIT << bad_replies, _HIGHEST_LIMIT))
        size = self._priced.estimate(task)
        wanted = min(max(_FIRST_LIMIT, _MARGIN * size.output_tokens) << bad_replies, _HIGHEST_LIMIT)
        prompt = self._budget_price(size.most_input_tokens, 0)
        whole = self._budget_price(size.most_input_tokens, wanted)
        if prompt is None or whole is None:
            return CostEstimate(wanted)
        return CostEstimate(
            wanted, min(2 * size.output_tokens, wanted), prompt, (whole - prompt) / wanted
        )

    def charge(self, task: Task[Any], reply: Reply) -> float:
        """Count a reply, and return its cost to the budget. With no tokens, use the estimate."""
        tokens = reply.input_tokens, reply.output_tokens
        billed = tokens if any(tokens) else self._likely_tokens(task)
        cost, counted = self._price(*billed), self._budget_price(*billed) or 0.0
        self._meter.add(input_tokens=tokens[0], output_tokens=tokens[1])
        if cost is None:
            self._meter.add(cost=0, unpriced=True, assumed_cost=counted)
        else:
            self._meter.add(cost=cost)
        return counted

    def count_unsent(self, task: Task[Any]) -> None:
        """Count a request that a dry run leaves unsent."""
        cost = self._price(*self._likely_tokens(task))
        self._meter.add(misses=1, estimated_cost=cost or 0, unpriced=cost is None)
