"""What a run measured, and what the gate decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pytest_ragquartet.model import Case, Component, Quartet, RagOutput, Verdict
from pytest_ragquartet.usage import Usage

Outcome = Literal["passed", "failed", "error", "xfailed", "skipped"]


class RowKey(NamedTuple):
    """What makes a row of the report distinct."""

    set: str
    id: str
    variant: str | None


@dataclass(frozen=True)
class JudgeVersion:
    """A judged metric's scores can be compared only under the same judge and version."""

    name: str
    # Covers the label and the first three tasks. Only used with files that lack `metrics`.
    version: str
    # For each judged metric, a hash of the label and of the tasks that the metric asks.
    metrics: Mapping[str, str] = field(default_factory=dict)

    def differs_from(self, other: "JudgeVersion") -> bool:
        if self.name != other.name:
            return True
        if not (self.metrics and other.metrics):
            return self.version != other.version
        return any(other.metrics.get(name, ours) != ours for name, ours in self.metrics.items())


class HashedChunk(NamedTuple):
    """A retrieved chunk, with a hash in place of its text."""

    id: str | int | None
    doc_id: str | int | None
    hash: str


class HashedText(NamedTuple):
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
    retrieved: tuple[HashedChunk, ...]
    # Positions in `retrieved`.
    relevant: tuple[int, ...]
    answer: HashedText | None
    claims: tuple[tuple[HashedText, Verdict], ...]

    def is_by_another(self, judge: JudgeVersion | None) -> bool:
        return bool(self.judge and judge and self.judge.differs_from(judge))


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
    metrics: Mapping[str, Component]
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
