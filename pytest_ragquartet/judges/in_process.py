"""The base of judges that are plain Python."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from pytest_ragquartet.judgements import (
    CheckClaims,
    Judgement,
    ReadAnswer,
    Reading,
    Rulings,
    Task,
)
from pytest_ragquartet.protocols import Reply


class InProcessJudge(ABC):
    """Subclass this, set `name` and `version`, and write the two methods.

    They are called on up to `threads` worker threads at once. `version` is part of the cache key:
    change it whenever their results would change.
    """

    name: str
    version: str
    threads = 1

    @abstractmethod
    def read_answer(self, task: ReadAnswer) -> Reading: ...

    @abstractmethod
    def check_claims(self, task: CheckClaims) -> Rulings: ...

    def recipe(self, kind: str) -> Mapping[str, Any]:
        return {"version": self.version}

    def start(self) -> None:  # noqa: B027
        """Override this to load a model."""

    async def send(self, task: Task, max_output_tokens: int) -> Reply:
        if isinstance(task, ReadAnswer):
            return Reply(await asyncio.to_thread(self.read_answer, task))
        return Reply(await asyncio.to_thread(self.check_claims, task))

    def parse(self, task: Task, reply: Reply) -> Judgement:
        judgement: Judgement = reply.content
        return judgement

    async def close(self) -> None:  # noqa: B027
        """Override this to release what `start` took."""
