"""The LLM judge. Every provider gets the same prompts, and its replies are read the same way."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pytest_ragquartet.errors import BadReply, JudgeUnavailable
from pytest_ragquartet.judges.llm import tokens
from pytest_ragquartet.judges.llm.messages import read_json, system_prompt, user_message
from pytest_ragquartet.judges.llm.providers import (
    Provider,
    Question,
    http_errors,
    is_self_hosted,
    payment,
)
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
    _transport: "Transport"

    def __init__(self, name: str, provider: Provider, model: str) -> None:
        self.name = name
        # From `judge_options` and `judge_notes`. The engine sets them, and keys the cache on them.
        self.options: Mapping[str, Any] = {}
        self.notes = ""
        self._provider = provider
        self._model = model
        self.traits = self._read_traits()

    def _read_traits(self) -> JudgeTraits:
        paying = payment(self._provider, self._model)
        return JudgeTraits(
            uses_prompts=True,
            probe=self._probe,
            can_answer=lambda task_type: bool(task_type.prompt),
            is_free=paying == "free",
            charges=paying == "charges",
            may_queue=is_self_hosted(self._provider) or self._provider.vendor == "ollama",
        )

    def recipe(self, kind: str) -> Mapping[str, Any]:
        # The task's own recipe has all that decides the reply.
        return {}

    def estimate(self, task: Task[Any]) -> Estimate:
        return tokens.estimate(task, self.notes)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        if self.traits.is_free:
            return 0.0
        return tokens.list_price(self._provider.vendor, self._model, input_tokens, output_tokens)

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
        self._transport = api(self.name, self._provider, self._model)
        # Again, so that they fit the URL that the transport has just read.
        self.traits = self._read_traits()
        # Load the price table now, so that it does not block the event loop later.
        self.price(0, 0)

    async def _probe(self) -> bool:
        # Only a reply shows whether the options work.
        return not self.options and await self._transport.knows_key_and_model()

    async def send(self, task: Task[Any], max_output_tokens: int) -> Reply:
        question = Question(
            system_prompt(task, self.notes),
            user_message(task),
            task.schema,
            max_output_tokens,
            self.options,
        )
        return await self._transport.complete(question)

    def parse(self, task: Task[Any], reply: Reply) -> Any:
        stop_reason, text = reply.content
        may_be_cut = self._provider.may_cut_prompts or not reply.official
        if may_be_cut and tokens.was_cut(task, self.notes, reply.input_tokens):
            raise http_errors.too_long(
                self.name,
                f"The server cut the prompt: it read {reply.input_tokens} tokens "
                f"of about {self.estimate(task).input_tokens}.",
            )
        if stop_reason == "model_context_window_exceeded":
            raise http_errors.too_long(self.name, "The prompt left no room for the whole reply.")
        if stop_reason != "end_turn":
            raise BadReply(_STOPS.get(stop_reason, f"the reply stopped with {stop_reason!r}"))
        try:
            valid = read_json(text, task.schema)
        except BadReply:
            self._transport.note_reply_off_schema()
            raise
        return task.parse(valid)

    async def close(self) -> None:
        await self._transport.close()
