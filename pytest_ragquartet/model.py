"""The values that users meet: a golden row, a pipeline's output and their scores."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple, TypeGuard
from uuid import UUID

from msgspec import Meta

PRECISION = "context_precision"
RECALL = "context_recall"
FAITHFULNESS = "faithfulness"
RELEVANCE = "answer_relevance"
CORRECTNESS = "answer_correctness"
QUARTET = (PRECISION, RECALL, FAITHFULNESS, RELEVANCE)
RANKING = ("hit_rate", "mrr", "ndcg", "average_precision")
PASS_RATE = "pass_rate"
CITATIONS = "citation_accuracy"
# Each is a field of a row, and the metric that holds the answer to it.
RULES = MUST_CONTAIN, MUST_NOT_CONTAIN, CRITERIA = ("must_contain", "must_not_contain", "criteria")
# The diagnoses of a low correctness, by what the passages say of the reference.
WRONG_ANSWER = "wrong_answer"
REFERENCE_CONFLICT = "reference_conflict"
REFERENCE_NOT_FOUND = "reference_not_found"

Stance = Literal["answered", "partial", "declined"]
Verdict = Literal["supported", "contradicted", "unsupported"]
Component = Literal["retriever", "generator"]
# Whether an answer must cite. It must if it did in the baseline, whatever the setting says.
Citing = Literal["checked", "required", "as in the baseline"]
Score = Annotated[float, Meta(ge=0, le=1)]

# A reasoning block at the start of an answer. It may be cut off, and some chat templates put its
# opening tag in the prompt.
_REASONING = re.compile(
    r"\A(?:(?:\s*<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z))+|(?:(?!<think>).)*?</think>)",
    re.DOTALL | re.IGNORECASE,
)
# A true mean of 0.8 can be computed as 0.7999999999999999.
_FLOAT_NOISE = 1e-9


def meets(score: float, threshold: float) -> bool:
    return score >= threshold - _FLOAT_NOISE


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


class RowKey(NamedTuple):
    """What makes a row of the report distinct."""

    set: str
    id: str
    variant: str | None


@dataclass(frozen=True)
class Context:
    """One retrieved chunk. A label matches its `id` or its `doc_id`."""

    text: str
    id: str | int | None = None
    doc_id: str | int | None = None

    def labels_among(self, labels: frozenset[str]) -> frozenset[str]:
        return labels & {self.id, self.doc_id}


@dataclass(frozen=True)
class Search:
    """One call of a tool by an agent. `arguments` is JSON, and `results` counts the chunks."""

    tool: str
    arguments: str
    results: int
    error: str | None = None


@dataclass(frozen=True)
class RagOutput:
    """What a pipeline gave for one question. `metadata` is all else that it returned."""

    answer: str | None
    contexts: Sequence[Context]
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    # None unless the pipeline is an agent. Empty if the agent called no tool.
    searches: Sequence[Search] | None = None
    # How long the call took. We set it, and only if no part of the answer was replayed.
    seconds: float | None = field(default=None, compare=False, repr=False)

    @property
    def final_answer(self) -> str:
        """The answer without the model's reasoning. This is what a judge reads."""
        answer = self.answer or ""
        has_reasoning = "<" in answer and _REASONING.match(answer)
        return _REASONING.sub("", answer).strip() if has_reasoning else answer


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
    # Any one of `references` is a right answer, and `reference` is the first. Give either field.
    reference: str | None = None
    references: tuple[str, ...] = ()
    answerable: bool = True
    must_contain: tuple[str, ...] = ()
    must_not_contain: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    history: tuple[Mapping[str, str], ...] = ()
    tags: tuple[str, ...] = ()
    thresholds: Mapping[str, float] = field(default_factory=dict)
    known_bad: Mapping[str, str] = field(default_factory=dict)
    recorded: Mapping[str, Any] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        answers = tuple(dict.fromkeys(filter(None, (self.reference, *self.references))))
        object.__setattr__(self, "references", answers)
        object.__setattr__(self, "reference", answers[0] if answers else None)

    @property
    def labels(self) -> tuple[str, ...] | None:
        """What the retriever is scored on, unless the row has only a reference."""
        return self.evidence or self.relevant_ids or None

    @property
    def rules(self) -> dict[str, tuple[str, ...]]:
        """Those of the fields in `RULES` that the row has."""
        return {name: texts for name in RULES if (texts := getattr(self, name))}


class HasVerdict:
    """What a claim has in common with its form in a baseline."""

    __slots__ = ()
    verdict: Verdict
    minor: bool

    @property
    def fails(self) -> bool:
        return self.verdict != "supported" and not self.minor


@dataclass(frozen=True)
class Claim(HasVerdict):
    """A statement of the answer. `context` indexes the chunk that bears on it."""

    text: str
    verdict: Verdict
    context: int | None = None
    quote: str = ""
    reason: str = ""
    # The words of the answer that it comes from, if the judge named them.
    span: str = ""
    # Whether it is unsupported but harmless. Then it is shown, and does not count.
    minor: bool = False
    # What `ragquartet overrule` takes.
    id: str = field(default="", compare=False)
    # If a person gave `verdict`: the id of that overrule, and what the judge had said.
    overrule: str | None = None
    judge_verdict: Verdict | None = None


@dataclass(frozen=True, slots=True)
class JudgedScore:
    """A score as the judge gave it. `inputs` is a hash of what it rests on."""

    id: str
    score: Score
    inputs: str
    # The id of the overrule that replaces it.
    overrule: str | None = None


@dataclass(frozen=True)
class OverruleUse:
    """A person's verdict on a row. It has `lapsed` if what it was about has changed."""

    id: str
    metric: str
    text: str | None
    verdict: str
    why: str
    lapsed: bool = False


@dataclass(frozen=True)
class Finding:
    """A metric may return this in place of a bare score, to say why it gave it."""

    # None if the metric turns out not to apply to this output.
    score: Score | None
    # Lines that a failure and the report show.
    evidence: tuple[str, ...] = ()
    # What a low score is diagnosed as, if not as `low_NAME`.
    diagnosis: str | None = None


@dataclass(frozen=True, kw_only=True)
class Quartet:
    """A row's scores, with the judge's findings. A metric that was not scored is `None`."""

    scores: Mapping[str, Score | None] = field(default_factory=dict)
    claims: Sequence[Claim] = ()
    stance: Stance | None = None
    reason: str = ""
    # The positions of the relevant contexts, and the labels or reference claims that none holds.
    relevant: tuple[int, ...] = ()
    missing: tuple[str, ...] = ()
    # The claims behind recall, on a row that has a reference and no labels.
    reference_claims: tuple[Claim, ...] = ()
    # By metric, the scores that a judge gave. `scores` and the claims have the overrules applied.
    judged: Mapping[str, JudgedScore] = field(default_factory=dict)
    overrules: tuple[OverruleUse, ...] = ()
    # By metric, for those that said more than their score.
    findings: Mapping[str, Finding] = field(default_factory=dict)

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

    @property
    def answer_correctness(self) -> float | None:
        return self.scores.get(CORRECTNESS)
