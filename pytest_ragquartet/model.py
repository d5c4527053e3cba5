"""The values that travel from a golden row to a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypeGuard
from uuid import UUID

PRECISION = "context_precision"
RECALL = "context_recall"
FAITHFULNESS = "faithfulness"
RELEVANCE = "answer_relevance"
QUARTET = (PRECISION, RECALL, FAITHFULNESS, RELEVANCE)
RANKING = ("hit_rate", "mrr", "ndcg", "average_precision")
PASS_RATE = "pass_rate"
# The field of a labelled answer that says whether it should pass each metric.
LABELS = {FAITHFULNESS: "faithful", RELEVANCE: "relevant"}

Stance = Literal["answered", "partial", "declined"]
Verdict = Literal["supported", "contradicted", "unsupported"]
Outcome = Literal["passed", "failed", "error", "xfailed", "skipped"]
Half = Literal["retriever", "generator"]


def is_score(value: object) -> TypeGuard[float]:
    """Whether `value` is a number from 0 to 1. NaN and booleans are not."""
    return (
        isinstance(value, (float, Real)) and not isinstance(value, bool) and 0 <= float(value) <= 1
    )


def canonical_id(value: object) -> str | None:
    """`7`, `7.0` and `"7"` are one id. Null, booleans, blanks and containers are none."""
    if type(value) is str:
        return value if value.strip() else None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | Integral | UUID):
        return None
    return str(value) if str(value).strip() else None


@dataclass(frozen=True)
class Context:
    """One retrieved chunk. A label matches its `id` or its `doc_id`."""

    text: str
    id: str | int | None = None
    doc_id: str | int | None = None

    def labels_among(self, labels: frozenset[str]) -> frozenset[str]:
        return labels & {self.id, self.doc_id}


@dataclass(frozen=True)
class RagOutput:
    """What a pipeline gave for one question."""

    answer: str | None
    contexts: Sequence[Context]


@dataclass(frozen=True, kw_only=True)
class Case:
    """One golden row."""

    id: str
    question: str
    line: int = 0
    relevant_ids: tuple[str, ...] | None = None
    # How relevant each of them is, where the row says. Only nDCG tells grades apart.
    grades: Mapping[str, float] | None = None
    evidence: tuple[str, ...] | None = None
    reference: str | None = None
    answerable: bool = True
    history: tuple[Mapping[str, str], ...] = ()
    tags: tuple[str, ...] = ()
    thresholds: Mapping[str, float] = field(default_factory=dict)
    known_bad: Mapping[str, str] = field(default_factory=dict)
    recorded: Mapping[str, Any] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def labels(self) -> tuple[str, ...] | None:
        """What the retriever is scored on, unless the row has only a reference."""
        return self.evidence or self.relevant_ids


@dataclass(frozen=True)
class Claim:
    """A statement of the answer. `context` indexes the chunk that bears on it."""

    text: str
    verdict: Verdict
    context: int | None = None
    quote: str = ""
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class Quartet:
    """A row's scores, with the judge's findings. A metric that was not scored is `None`."""

    scores: Mapping[str, float | None] = field(default_factory=dict)
    claims: tuple[Claim, ...] = ()
    stance: Stance | None = None
    reason: str = ""
    # The positions of the relevant contexts, and the labels or reference claims that none holds.
    relevant: tuple[int, ...] = ()
    missing: tuple[str, ...] = ()

    @property
    def context_precision(self) -> float | None:
        return self.scores.get(PRECISION)

    @property
    def context_recall(self) -> float | None:
        return self.scores.get(RECALL)

    @property
    def faithfulness(self) -> float | None:
        return self.scores.get(FAITHFULNESS)

    @property
    def answer_relevance(self) -> float | None:
        return self.scores.get(RELEVANCE)


@dataclass(frozen=True)
class LabelledAnswer:
    """An answer to measure a judge on. `labels` say, by metric, whether it should pass."""

    case: Case
    output: RagOutput
    labels: Mapping[str, bool]
    group: str
    # The parts of the answer that were labelled so.
    unsupported: tuple[str, ...]


class Judged(NamedTuple):
    answer: LabelledAnswer
    quartet: Quartet
    error: str | None


class RowKey(NamedTuple):
    """What makes a row of the report distinct."""

    set: str
    id: str
    variant: str | None


class JudgeVersion(NamedTuple):
    """Scores are comparable only under one of these. `version` covers the prompts and the label."""

    name: str
    version: str


class Chunk(NamedTuple):
    """A retrieved chunk, with a hash in place of its text."""

    id: str | int | None
    doc_id: str | int | None
    hash: str


class Said(NamedTuple):
    """An answer or a claim. A baseline may keep the hash alone."""

    hash: str
    text: str | None


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A scored row, as a baseline holds it."""

    key: RowKey
    # A hash of the question and the labels.
    inputs: str
    # None if no metric needed one.
    judge: JudgeVersion | None
    scores: Mapping[str, float]
    # The metrics that were under their thresholds.
    low: tuple[str, ...]
    retrieved: tuple[Chunk, ...]
    # Positions in `retrieved`.
    relevant: tuple[int, ...]
    answer: Said | None
    claims: tuple[tuple[Said, Verdict], ...]

    def is_by_another(self, judge: JudgeVersion | None) -> bool:
        return None not in (self.judge, judge) and self.judge != judge


@dataclass(frozen=True, kw_only=True, slots=True)
class RowResult:
    """One row's fate. `diagnoses` holds every pattern that fits, the main one first."""

    key: RowKey
    case: Case
    outcome: Outcome
    output: RagOutput | None = None
    quartet: Quartet = field(default_factory=Quartet)
    thresholds: Mapping[str, float] = field(default_factory=dict)
    diagnoses: tuple[str, ...] = ()
    # The low metrics that the gate does not excuse.
    blocking: tuple[str, ...] = ()
    error: str | None = None
    # How the body of the user's test failed, if it did.
    failure: str | None = None
    # Whether the error is that the cache lacks what the row needs.
    unrecorded: bool = False
    # The row in the baseline, unless it is new.
    before: Snapshot | None = None

    @property
    def is_scored(self) -> bool:
        return self.output is not None and self.outcome not in ("error", "skipped")

    @property
    def diagnosis(self) -> str | None:
        return self.diagnoses[0] if self.diagnoses else None


@dataclass(frozen=True)
class Check:
    """A suite-level check of one golden set, reported as the item `set::gate[name]`."""

    set: str
    name: str
    outcome: Outcome
    message: str


@dataclass(frozen=True)
class Usage:
    """What judging took. `unofficial` counts replies from other than the provider's endpoint."""

    requests: int = 0
    cache_hits: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_writes: int = 0
    unofficial: int = 0
    # Requests that were given up on before their reply came.
    abandoned: int = 0
    # In dollars, or None where the price is unknown.
    cost: float | None = 0.0
    # What a dry run would have sent.
    misses: int = 0
    estimated_cost: float | None = 0.0
    # Calls of the user's own model, through `rag_record`.
    answers_replayed: int = 0
    answers_generated: int = 0


@dataclass(frozen=True, kw_only=True)
class SetResult:
    name: str
    judge: JudgeVersion | None
    gate: str
    # Whether it had a baseline to compare with, and the ids that only the baseline has.
    compared: bool
    gone: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RunResult:
    judge: str
    complete: bool
    dry_run: bool
    metrics: Mapping[str, Half]
    sets: Sequence[SetResult]
    rows: Sequence[RowResult]
    checks: Sequence[Check]
    usage: Usage
    # What records the rows that the cache lacks, if there are any.
    record_command: str | None = None
    # All else that made the run red, such as tests that own no row. A line for each.
    other_failures: Sequence[str] = ()

    @classmethod
    def refused(cls, why: str) -> "RunResult":
        nothing: dict[str, Any] = {"metrics": {}, "sets": (), "rows": (), "checks": ()}
        return cls(
            judge="none",
            complete=False,
            dry_run=False,
            usage=Usage(),
            other_failures=[why],
            **nothing,
        )
