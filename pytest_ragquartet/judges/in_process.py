"""The base of judges that are plain Python."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from pytest_ragquartet.errors import BadReply
from pytest_ragquartet.judgements import (
    CheckClaims,
    CheckReference,
    Coverage,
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

    def check_reference(self, task: CheckReference) -> Coverage:
        """Built from the other two. A passage is useful if it alone supports one of the claims."""
        reading = self.read_answer(ReadAnswer(task.question, task.reference, task.history))
        claims = tuple(reading.claims)
        if not claims and reading.stance != "declined":
            raise BadReply("the reference gives an answer, yet no claim is listed")
        rulings = self.check_claims(CheckClaims(claims, task.passages)).rulings if claims else ()
        held = {
            c: r.passage for c, r in zip(claims, rulings, strict=True) if r.verdict == "supported"
        }

        def is_useful(number: int) -> bool:
            if number in held.values() or not held:
                return bool(held)
            alone = self.check_claims(CheckClaims(tuple(held), (task.passages[number],)))
            return any(ruling.verdict == "supported" for ruling in alone.rulings)

        return Coverage(claims, rulings, tuple(filter(is_useful, range(len(task.passages)))))

    def recipe(self, kind: str) -> Mapping[str, Any]:
        return {"version": self.version}

    def start(self) -> None:  # noqa: B027
        """Override this to load a model."""

    async def send(self, task: Task, max_output_tokens: int) -> Reply:
        return Reply(await asyncio.to_thread(getattr(self, task.kind), task))

    def parse(self, task: Task, reply: Reply) -> Judgement:
        judgement: Judgement = reply.content
        return judgement

    async def close(self) -> None:  # noqa: B027
        """Override this to release what `start` took."""
