"""A call of the user's own model, as the cache holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_ragquartet.store.formats import expect

KIND = "generation"


@dataclass(frozen=True)
class Generation:
    result: Any
    # The pydantic model that the JSON value in `result` was, if any.
    model_class: str | None
    # Whether the function gave it through an awaitable.
    awaited: bool

    @classmethod
    def restore(cls, stored: Mapping[str, Any]) -> "Generation":
        model_class = expect(stored["model_class"], str | None)
        return cls(stored["result"], model_class, expect(stored["awaited"], bool))
