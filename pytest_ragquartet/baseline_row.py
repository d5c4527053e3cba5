"""A row as the baseline stores it. Give each new field a default, so older files still open."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import Struct

from pytest_ragquartet.model import FAITHFULNESS, HasVerdict, RowKey, Score, Verdict


@dataclass(frozen=True)
class JudgeVersion:
    """A judged metric's scores can be compared only under the same judge and version."""

    name: str
    # Covers the label and the first three tasks. Only used with files that lack `metrics`.
    version: str
    # For each judged metric, a hash of the label and of the tasks that the metric asks.
    metrics: Mapping[str, str] = field(default_factory=dict)

    def changed_metrics(self, stored: "JudgeVersion") -> list[str]:
        """Of its judged metrics, those that `stored` judged in another way."""
        if self.name != stored.name or (not stored.metrics and self.version != stored.version):
            return list(self.metrics)
        return [
            name for name, ours in self.metrics.items() if stored.metrics.get(name, ours) != ours
        ]

    def differs_from(self, other: "JudgeVersion") -> bool:
        if self.metrics and other.metrics:
            return self.name != other.name or bool(self.changed_metrics(other))
        return (self.name, self.version) != (other.name, other.version)


class HashedChunk(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A retrieved chunk, with a hash in place of its text."""

    id: str | int | None = None
    doc_id: str | int | None = None
    hash: str
    # The first and last words of a chunk that has no id to tell it by.
    snippet: str | None = None


class HashedText(Struct, frozen=True, omit_defaults=True):
    """An answer or a claim. A baseline may keep the hash alone."""

    hash: str
    text: str | None = None


class HashedClaim(HashedText, HasVerdict, frozen=True, kw_only=True):
    verdict: Verdict
    minor: bool = False


def check_positions(positions: Sequence[int | None], count: int) -> None:
    if any(position is not None and not 0 <= position < count for position in positions):
        raise ValueError("a position is out of range")


@dataclass(frozen=True, kw_only=True, slots=True)
class Snapshot:
    """A scored row, as a baseline holds it."""

    key: RowKey
    scores: Mapping[str, Score]
    # The metrics that were under their thresholds.
    low: tuple[str, ...]
    retrieved: tuple[HashedChunk, ...]
    # Positions in `retrieved`.
    relevant: tuple[int, ...]
    answer: HashedText | None
    claims: tuple[HashedClaim, ...]
    # A hash of the question and the labels.
    inputs: str
    # None if no metric needed one.
    judge: JudgeVersion | None
    # Earlier scores that the gate still compares with, in place of those in `scores`.
    held_to: Mapping[str, Score] = field(default_factory=dict)
    # Rounded, and perhaps from an earlier run: see `gate.limits.seconds_to_store`.
    seconds: float | None = None
    context_words: int | None = None
    tokens: int | None = None
    # Why it was accepted when it got worse: the text of `--rag-reason`.
    accepted: str | None = None

    @property
    def held_scores(self) -> Mapping[str, float]:
        return {**self.scores, **self.held_to} if self.held_to else self.scores

    def without(self, metrics: Collection[str]) -> "Snapshot":
        return replace(
            self,
            scores={name: each for name, each in self.scores.items() if name not in metrics},
            held_to={name: each for name, each in self.held_to.items() if name not in metrics},
            low=tuple(name for name in self.low if name not in metrics),
        )

    def has_output_of(self, other: "Snapshot") -> bool:
        """Whether the answer and the retrieved texts are the same."""
        ours, theirs = (
            [text and text.hash for text in (row.answer, *row.retrieved)] for row in (self, other)
        )
        return ours == theirs

    def failed_claims_not_in(self, other: "Snapshot") -> list[HashedClaim]:
        if FAITHFULNESS not in self.scores.keys() & other.scores.keys():
            return []
        known = {claim.hash for claim in other.claims if claim.fails}
        return [c for c in self.claims if c.fails and c.hash not in known]

    def __post_init__(self) -> None:
        check_positions(self.relevant, len(self.retrieved))

    def is_by_another(self, judge: JudgeVersion | None) -> bool:
        return bool(self.judge and judge and self.judge.differs_from(judge))
