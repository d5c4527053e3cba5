"""The base of judges that are plain Python."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from pytest_ragquartet.errors import BadReply
from pytest_ragquartet.protocols import JudgeTraits, Reply
from pytest_ragquartet.tasks import (
    CheckClaims,
    CheckReference,
    Coverage,
    ReadAnswer,
    Reading,
    Rulings,
    Task,
)


class InProcessJudge(ABC):
    """Subclass this, set `name` and `version`, and write the two abstract methods.

    To answer another task, add a method named after its `kind`. The methods run on up to `threads`
    threads at once. `version` is in the cache key: change it whenever a result would change.
    """

    name: str
    version: str
    threads = 1

    @property
    def traits(self) -> JudgeTraits:
        return JudgeTraits(
            concurrency=self.threads,
            is_free=True,
            can_time_out=False,
            can_answer=lambda task_type: callable(getattr(self, task_type.kind, None)),
        )

    @abstractmethod
    def read_answer(self, task: ReadAnswer) -> Reading: ...

    @abstractmethod
    def check_claims(self, task: CheckClaims) -> Rulings: ...

    def check_reference(self, task: CheckReference) -> Coverage:
        """Built from the other two. A passage is useful if it alone supports one of the claims."""
        reading = self.read_answer(ReadAnswer(task.question, task.reference, task.history))
        claims = tuple(reading.claims)
        if not claims and reading.stance != "declined":
            raise BadReply("the reference gives an answer, yet no claim is listed")
        rulings = self.check_claims(CheckClaims(claims, task.passages)).rulings if claims else ()
        supported = {
            c: r.passage for c, r in zip(claims, rulings, strict=True) if r.verdict == "supported"
        }

        def is_useful(number: int) -> bool:
            if number in supported.values() or not supported:
                return bool(supported)
            alone = self.check_claims(CheckClaims(tuple(supported), (task.passages[number],)))
            return any(ruling.verdict == "supported" for ruling in alone.rulings)

        return Coverage(claims, rulings, tuple(filter(is_useful, range(len(task.passages)))))

    def recipe(self, kind: str) -> Mapping[str, Any]:
        return {"version": self.version}

    def start(self) -> None:  # noqa: B027
        """Override this to load a model."""

    async def send(self, task: Task[Any], max_output_tokens: int) -> Reply:
        return Reply(await asyncio.to_thread(getattr(self, task.kind), task))

    def parse(self, task: Task[Any], reply: Reply) -> Any:
        return reply.content

    async def close(self) -> None:  # noqa: B027
        """Override this to release what `start` took."""
