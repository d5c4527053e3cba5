"""The base class of everything that a judge is asked."""

import json
from collections.abc import Generator
from typing import Any, ClassVar, Generic, TypeVar

from pytest_ragquartet.codec import decode, encode
from pytest_ragquartet.errors import BadReply

R = TypeVar("R")
# Each is a tag's name and the text inside it.
Blocks = list[tuple[str, str]]


class Task(Generic[R]):
    """One request to a judge. A subclass is a frozen dataclass, whose fields are the inputs.

    The inputs and the recipe are in the cache key: changing either makes the judge be asked again.
    """

    # Its name in the cache, and the name of the method that an `InProcessJudge` needs for it.
    kind: ClassVar[str]
    result_type: ClassVar[type[Any]]
    # For an LLM judge: the system prompt, and the JSON Schema of the reply.
    prompt: ClassVar[str] = ""
    schema: ClassVar[dict[str, Any]] = {}
    # Raise it when `blocks` or `parse` would give something else.
    version: ClassVar[int] = 1
    # Whether it is a row's second request. Those are sent first, so that started rows finish.
    is_follow_up: ClassVar[bool] = False

    @classmethod
    def recipe(cls) -> dict[str, Any]:
        """All that decides an LLM's result, besides the inputs."""
        return {"prompt": cls.prompt, "schema": cls.schema, "layout": cls.version}

    def blocks(self) -> Blocks:
        """What an LLM is shown. By default, each input under its own name."""
        return [
            (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for name, value in encode(self).items()
        ]

    def output_tokens(self) -> int:
        """The likely size of an LLM's reply, for dry runs and the budget."""
        return 100

    def parse(self, reply: Any) -> R:
        """Turn an LLM's JSON, which fits the schema, into the result. May raise `BadReply`."""
        result: R = decode(self.result_type, reply)
        return result

    def validate(self, result: R) -> R:
        """Return any judge's result as it should be stored, or raise `BadReply`."""
        return result

    def accept(self, result: object) -> R:
        """Check a new result, and return it just as the cache will return it later."""
        wanted = self.result_type.__name__
        if not isinstance(result, self.result_type):
            raise BadReply(f"the reply is a {type(result).__name__}, not {wanted}")
        valid = self.validate(result)
        try:
            return self.restore(json.loads(json.dumps(encode(valid), allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise BadReply(f"the reply is not a valid {wanted} ({error})") from None

    def restore(self, stored: object) -> R:
        return self.validate(decode(self.result_type, stored))


# A generator that yields tasks and is sent their results. Whoever runs it does the waiting.
TaskSteps = Generator[Task[Any], Any, R]
