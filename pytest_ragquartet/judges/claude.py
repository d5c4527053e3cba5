"""Claude as the judge. Importing the SDK takes seconds, so only a cache miss does."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pytest_ragquartet.errors import BadReply
from pytest_ragquartet.judgements import Judgement, Task
from pytest_ragquartet.judges import prompting, sizes
from pytest_ragquartet.judges.prices import list_price
from pytest_ragquartet.judges.replies import parse_reply
from pytest_ragquartet.protocols import Estimate, Reply

if TYPE_CHECKING:
    from pytest_ragquartet.judges.claude_api import MessagesApi

_STOPS = {
    "max_tokens": "the reply was cut off",
    "model_context_window_exceeded": "the reply was cut off, as the context is too long",
    "refusal": "the model refused",
}


class ClaudeJudge:
    _api: "MessagesApi"

    def __init__(self, model: str) -> None:
        self.name = model

    def recipe(self, kind: str) -> Mapping[str, Any]:
        return prompting.recipe(kind)

    def estimate(self, task: Task) -> Estimate:
        return sizes.estimate(task)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return list_price("anthropic", self.name, input_tokens, output_tokens)

    def start(self) -> None:
        from pytest_ragquartet.judges.claude_api import MessagesApi

        self._api = MessagesApi(self.name)

    async def send(self, task: Task, max_output_tokens: int) -> Reply:
        return await self._api.create(
            system=prompting.system_prompt(task.kind),
            message=prompting.user_message(task),
            schema=prompting.SCHEMAS[task.kind],
            max_tokens=max_output_tokens,
        )

    def parse(self, task: Task, reply: Reply) -> Judgement:
        stop_reason, text = reply.content
        if stop_reason != "end_turn":
            raise BadReply(_STOPS.get(stop_reason, f"the reply stopped with {stop_reason!r}"))
        return parse_reply(task, text)

    async def close(self) -> None:
        await self._api.close()
