"""What a judge and a metric look like to the engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from pytest_ragquartet.judgements import Judgement, Reading, Task
from pytest_ragquartet.model import Case, Claim, Component, RagOutput


@dataclass(frozen=True)
class Reply:
    """A judge's raw reply. `official` says that the provider's own endpoint gave it."""

    content: Any
    input_tokens: int = 0
    output_tokens: int = 0
    official: bool = True


@runtime_checkable
class Judge(Protocol):
    """A judge neither caches nor retries: the engine does.

    Constructing it and calling `recipe` must be cheap, since a cached run does nothing else.
    """

    name: str

    def recipe(self, kind: str) -> Mapping[str, Any]:
        """All that decides the reply to a task of this kind, besides the task, as JSON values."""

    def start(self) -> None:
        """Load what `send` needs. Called once, on the first cache miss, and may print."""

    async def send(self, task: Task, max_output_tokens: int) -> Reply:
        """Ask once. The budget counts on the reply being no longer than this."""

    def parse(self, task: Task, reply: Reply) -> Judgement:
        """Turn the reply into a judgement, or raise `BadReply`."""

    async def close(self) -> None:
        """Release what `start` took."""


@dataclass(frozen=True)
class Estimate:
    """The likely size of a request and its reply, and a bound that the request cannot exceed."""

    input_tokens: int
    output_tokens: int
    most_input_tokens: int


@runtime_checkable
class Priced(Protocol):
    """A judge that also has these is held to the budget. Neither may need `start`."""

    def estimate(self, task: Task) -> Estimate: ...

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        """In dollars, or None if the price is unknown."""


@dataclass(frozen=True, slots=True)
class Matches:
    """A row's distinct labels, those found in each context, and the relevant contexts' positions.

    A context with part of a quote is relevant even if the rest was not retrieved.
    """

    labels: Sequence[str] = ()
    by_context: Sequence[frozenset[str]] = ()
    relevant: tuple[int, ...] = ()

    @property
    def missing(self) -> tuple[str, ...]:
        found = frozenset[str]().union(*self.by_context)
        return tuple(label for label in self.labels if label not in found)


@dataclass(frozen=True)
class Sample:
    """What a metric scores. The last three are filled when the metric `needs` them."""

    case: Case
    output: RagOutput
    reading: Reading | None = None
    claims: tuple[Claim, ...] = ()
    matches: Matches = field(default_factory=Matches)


Need = Literal["labels", "answer", "reading", "claims"]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A score from 0 to 1, where more is better.

    `needs` is the most that it takes beyond the contexts: their matches with the row's `labels`
    (one request if it has only a reference), the `answer`, the judge's `reading` of it (one
    request), or the verdicts on its `claims` (two). An `optional` one is scored only where the
    `metrics` setting names it.
    """

    name: str
    half: Component
    threshold: float
    score: Callable[[Sample], float]
    needs: Need | None = None
    applies: Callable[[Case], bool] = lambda case: True
    optional: bool = False

    @property
    def reads_answer(self) -> bool:
        return self.needs not in (None, "labels")

    def is_judged(self, case: Case) -> bool:
        if self.needs == "labels":
            return case.labels is None and case.reference is not None
        return self.needs in ("reading", "claims")
