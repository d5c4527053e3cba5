"""What a judge and a metric look like to the engine."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from pytest_ragquartet.model import Case, Citing, Claim, Component, Finding, RagOutput
from pytest_ragquartet.tasks import (
    CORE_TASKS,
    Agreement,
    CheckClaims,
    CheckCorrectness,
    CheckReference,
    ReadAnswer,
    Reading,
    Task,
)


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
    It may also have an attribute `traits`, which is a `JudgeTraits`.
    """

    name: str

    def recipe(self, kind: str) -> Mapping[str, Any]:
        """All that decides the reply to a task of this kind, besides the task, as JSON values."""

    def start(self) -> None:
        """Load what `send` needs. Called once, on the first cache miss, and may print."""

    async def send(self, task: Task[Any], max_output_tokens: int) -> Reply:
        """Ask once. The budget assumes that the reply has at most `max_output_tokens`."""

    def parse(self, task: Task[Any], reply: Reply) -> Any:
        """Turn the reply into the task's result, or raise `BadReply`."""

    async def close(self) -> None:
        """Release what `start` took."""


@dataclass(frozen=True, kw_only=True)
class JudgeTraits:
    """How the engine should treat a judge. The defaults suit one that calls a server."""

    # The most requests that it can take at once.
    concurrency: int | None = None
    is_free: bool = False
    # Whether it costs money for certain. The budget then applies even if its price is unknown.
    charges: bool = False
    # Whether its server may load the model first, or serve one request at a time.
    may_queue: bool = False
    # Whether a slow request can be cancelled. One that runs on a thread cannot.
    can_time_out: bool = True
    # Whether it sends each task's own prompt and schema, which then join the cache key.
    uses_prompts: bool = False
    # A free request. If it gives True, the first requests need not wait for the first reply.
    probe: Callable[[], Awaitable[bool]] | None = None
    can_answer: Callable[[type[Task[Any]]], bool] = lambda task_type: task_type in CORE_TASKS


def traits_of(judge: Judge) -> JudgeTraits:
    traits = getattr(judge, "traits", None)
    return traits if isinstance(traits, JudgeTraits) else JudgeTraits()


@dataclass(frozen=True)
class Estimate:
    """The likely size of a request and its reply, and a bound that the request cannot exceed."""

    input_tokens: int
    output_tokens: int
    most_input_tokens: int


@runtime_checkable
class Priced(Protocol):
    """The budget applies to a judge that has these methods. They must work before `start`."""

    def estimate(self, task: Task[Any]) -> Estimate: ...

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        """In dollars, or None if the price is unknown."""


_NONE = frozenset[str]()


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
        found = _NONE.union(*self.by_context)
        return tuple(label for label in self.labels if label not in found)


@dataclass(frozen=True)
class Sample:
    """What a metric scores. The fields after `output` are filled if it `needs` them."""

    case: Case
    output: RagOutput
    reading: Reading | None = None
    claims: tuple[Claim, ...] = ()
    matches: Matches = field(default_factory=Matches)
    # One for each task that the metric `asks`.
    results: tuple[Any, ...] = ()
    citing: Citing = "checked"
    agreement: Agreement | None = None
    # The rulings on the reference's claims, if the answer does not agree with it.
    reference_claims: tuple[Claim, ...] = ()

    @property
    def result(self) -> Any:
        """The first of `results`, or None if the metric asked nothing on this row."""
        return self.results[0] if self.results else None


Need = Literal["labels", "answer", "reading", "claims", "agreement"]
_TASKS_BY_NEED: Mapping[Need | None, tuple[type[Task[Any]], ...]] = {
    "labels": (CheckReference,),
    "reading": (ReadAnswer,),
    "claims": (ReadAnswer, CheckClaims),
    "agreement": (CheckCorrectness,),
}


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A score from 0 to 1, where more is better.

    `needs` says what it uses besides the contexts: their matches with the row's `labels` (one
    request if the row has only a reference), the `answer`, the judge's `reading` of it (one
    request), also the verdicts on its `claims` (two), or its `agreement` with the reference (one).

    Once that is known, `asks` may return tasks of the class `task` for the judge. Their results
    are on the sample that `score` gets. An `optional` metric is scored only where the `metrics`
    setting names it. One that is `hidden_if_unused` is left out of rows and reports where it
    does not apply. If it `applies_by_output`, only the output tells where that is.

    An `exact` metric gets no tolerance against the baseline. A judged metric's scores are not
    compared with those from another `version` of it. If it shares a task with other metrics,
    `rests_on` gives its own part of that task, and an overrule lapses only when that changes.
    """

    name: str
    half: Component
    threshold: float
    score: Callable[[Sample], float | Finding]
    needs: Need | None = None
    applies: Callable[[Case], bool] = lambda case: True
    optional: bool = False
    hidden_if_unused: bool = False
    applies_by_output: bool = False
    task: type[Task[Any]] | None = None
    asks: Callable[[Sample], Task[Any] | Sequence[Task[Any]] | None] | None = None
    exact: bool = False
    version: str = ""
    rests_on: Callable[[Sample], Task[Any]] | None = None

    @property
    def reads_answer(self) -> bool:
        return self.needs not in (None, "labels")

    @property
    def task_types(self) -> tuple[type[Task[Any]], ...]:
        """Every kind of task that its score can depend on."""
        return (*_TASKS_BY_NEED.get(self.needs, ()), *([self.task] if self.task else []))

    def judged_need(self, case: Case) -> Need | None:
        """`needs`, if on this row it takes the judge to provide that."""
        if self.needs == "labels" and (case.labels is not None or case.reference is None):
            return None
        return self.needs if self.needs in _TASKS_BY_NEED else None

    def is_judged(self, case: Case) -> bool:
        if self.hidden_if_unused and not self.applies(case):
            return False
        return self.asks is not None or self.judged_need(case) is not None
