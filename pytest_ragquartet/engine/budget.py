"""A hard stop on spending: the most that a request can cost is set aside before it is sent."""

from collections.abc import Callable
from dataclasses import dataclass

from pytest_ragquartet.errors import JudgeUnavailable


@dataclass(frozen=True)
class Demand:
    """The reply sizes that a request wants and can do with, and the most that it is billed."""

    wanted_tokens: int
    least_tokens: int = 0
    prompt_cost: float = 0.0
    token_cost: float = 0.0


@dataclass(frozen=True)
class Grant:
    tokens: int
    dollars: float


class Budget:
    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._spent = 0.0
        self._open: list[Grant] = []
        # Called whenever money may have come free.
        self.listeners: list[Callable[[], None]] = []

    def reserve(self, demand: Demand) -> Grant | None:
        """None means: ask again when a request in flight has been settled."""
        tokens = demand.wanted_tokens
        left = self._limit - self._spent - sum(grant.dollars for grant in self._open)
        if demand.token_cost and demand.prompt_cost + tokens * demand.token_cost > left:
            if self._open:
                return None
            # The last of the money still buys a short reply.
            tokens = int((left - demand.prompt_cost) / demand.token_cost)
            if tokens < demand.least_tokens:
                raise JudgeUnavailable(
                    f"The budget of ${self._limit:g} does not cover judging this row.\n"
                    "Run again to go on from what is cached, or raise it with --rag-budget."
                )
        self._open.append(Grant(tokens, demand.prompt_cost + tokens * demand.token_cost))
        return self._open[-1]

    def settle(self, grant: Grant, cost: float) -> None:
        self._open.remove(grant)
        self._spent += cost
        for listener in self.listeners:
            listener()
