"""What a judge's requests cost, before and after they are sent."""

from pytest_ragquartet.engine.budget import Demand
from pytest_ragquartet.engine.meter import Meter
from pytest_ragquartet.judgements import Task
from pytest_ragquartet.judges.in_process import InProcessJudge
from pytest_ragquartet.protocols import Judge, Priced, Reply

# Thinking counts against a reply's size, so there is room to spare, and more after a bad reply.
_FIRST_ROOM, _MOST_ROOM, _SPARE = 4_000, 16_000, 4


class Billing:
    def __init__(self, judge: Judge, meter: Meter) -> None:
        self._priced = judge if isinstance(judge, Priced) else None
        self._is_free = isinstance(judge, InProcessJudge)
        self._meter = meter

    def _price(self, input_tokens: int, output_tokens: int) -> float | None:
        if self._priced is not None:
            return self._priced.price(input_tokens, output_tokens)
        return 0.0 if self._is_free else None

    def _likely_cost(self, task: Task) -> float | None:
        if self._priced is None:
            return self._price(0, 0)
        size = self._priced.estimate(task)
        return self._price(size.input_tokens, size.output_tokens)

    def demand(self, task: Task, bad_replies: int) -> Demand:
        if self._priced is None:
            return Demand(min(_FIRST_ROOM << bad_replies, _MOST_ROOM))
        size = self._priced.estimate(task)
        wanted = min(max(_FIRST_ROOM, _SPARE * size.output_tokens) << bad_replies, _MOST_ROOM)
        prompt = self._price(size.most_input_tokens, 0)
        whole = self._price(size.most_input_tokens, wanted)
        if prompt is None or whole is None:
            return Demand(wanted)
        return Demand(
            wanted, min(2 * size.output_tokens, wanted), prompt, (whole - prompt) / wanted
        )

    def charge(self, task: Task, reply: Reply) -> float:
        """Count a reply, and return its cost. One that reports no tokens costs the estimate."""
        tokens = reply.input_tokens, reply.output_tokens
        cost = self._price(*tokens) if any(tokens) else self._likely_cost(task)
        self._meter.add(
            input_tokens=tokens[0], output_tokens=tokens[1], cost=cost or 0, unpriced=cost is None
        )
        return cost or 0.0

    def quote(self, task: Task) -> None:
        """Count a request that a dry run leaves unsent."""
        cost = self._likely_cost(task)
        self._meter.add(misses=1, estimated_cost=cost or 0, unpriced=cost is None)
