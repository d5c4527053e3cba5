"""The LLM judge. Every provider gets the same prompts, and its replies are read the same way."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pytest_ragquartet.errors import BadReply, JudgeUnavailable
from pytest_ragquartet.judges.llm import tokens
from pytest_ragquartet.judges.llm.messages import parse_reply, user_message
from pytest_ragquartet.judges.llm.providers import Provider, http_errors
from pytest_ragquartet.judges.llm.tokens import list_price
from pytest_ragquartet.protocols import Estimate, JudgeTraits, Reply
from pytest_ragquartet.tasks import Task

if TYPE_CHECKING:
    from pytest_ragquartet.judges.llm.providers.transport import Transport

# Stop reasons have the names of the Messages API. Only "out_of_room" is ours.
_STOPS = {
    "max_tokens": "the reply was cut off",
    "out_of_room": "the reply was cut off below its limit, so give the server a larger context",
    "refusal": "the model refused",
}


class LlmJudge:
    traits = JudgeTraits(uses_prompts=True, can_answer=lambda task_type: bool(task_type.prompt))
    _transport: "Transport"

    def __init__(self, name: str, provider: Provider, model: str) -> None:
        self.name = name
        self._provider = provider
        self._model = model

    def recipe(self, kind: str) -> Mapping[str, Any]:
        # The task's own recipe says it all.
        return {}

    def estimate(self, task: Task[Any]) -> Estimate:
        return tokens.estimate(task)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return list_price(self._provider.vendor, self._model, input_tokens, output_tokens)

    def start(self) -> None:
        module, _, transport = self._provider.transport.partition(":")
        try:
            api = getattr(import_module(f"{__package__}.providers.{module}"), transport)
        except ImportError as error:
            if self._provider.extra is None:
                raise
            raise JudgeUnavailable(
                f"The judge {self.name} needs an extra ({error}). "
                f'Install it: pip install "pytest-ragquartet[{self._provider.extra}]"'
            ) from None
        self._transport = api(self.name, self._model)
        # Load the price table now, so that it does not block the event loop later.
        self.price(0, 0)

    async def send(self, task: Task[Any], max_output_tokens: int) -> Reply:
        return await self._transport.complete(
            system=task.prompt,
            message=user_message(task),
            schema=task.schema,
            max_tokens=max_output_tokens,
        )

    def parse(self, task: Task[Any], reply: Reply) -> Any:
        stop_reason, text = reply.content
        if not reply.official and tokens.was_cut(task, reply.input_tokens):
            raise http_errors.too_long(
                self.name,
                f"The server cut the prompt: it read {reply.input_tokens} tokens "
                f"of about {self.estimate(task).input_tokens}.",
            )
        if stop_reason == "model_context_window_exceeded":
            raise http_errors.too_long(self.name, "The prompt left no room for the whole reply.")
        if stop_reason != "end_turn":
            raise BadReply(_STOPS.get(stop_reason, f"the reply stopped with {stop_reason!r}"))
        return parse_reply(task, text)

    async def close(self) -> None:
        await self._transport.close()
