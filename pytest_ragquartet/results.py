"""What a run is to check, what it measured, and what the gate decided.

These values are stored in files. Give each new field a default, so that older files still open.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from pytest_ragquartet.baseline_row import JudgeVersion, Snapshot, check_positions
from pytest_ragquartet.codec import as_plain_json
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.model import (
    Case,
    Component,
    OverruleUse,
    Quartet,
    RagOutput,
    RowKey,
    Score,
    meets,
)
from pytest_ragquartet.usage import Usage

Outcome = Literal["passed", "failed", "error", "xfailed", "skipped"]
CITATION_CHECK = "citations"
SECONDS, CONTEXT_WORDS, TOKENS = "seconds", "context_words", "tokens"
# What `limits` can name. Each is an attribute of `Measurement` and of `Snapshot`.
TIME_AND_SIZE = (SECONDS, CONTEXT_WORDS, TOKENS)


@dataclass(frozen=True)
class Shard:
    """Part `number` of `count`. A row's id alone decides which part it is in."""

    number: int
    count: int

    def holds(self, row_id: str) -> bool:
        return int(digest(row_id), 16) % self.count == self.number - 1

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


@dataclass(frozen=True, kw_only=True)
class BaselinePlace:
    """Where a set's rows are stored, and what an update may remove there."""

    # The settings' folder, from the folder that sets are named from. The next two start from it.
    project: str
    file: str
    set_name: str
    keeps_text: bool
    # Whether a flag named the file. Then it may hold the sets of other projects too.
    is_shared: bool
    # Whether the run saw every test, so that a variant which it lacks has really gone.
    knows_all_variants: bool


class GivenThreshold(NamedTuple):
    """A threshold that the user set. `ids` are the rows that it is for."""

    where: str
    metric: str
    ids: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SetPlan:
    """What a run must check of one golden set, and by which rules. It is fixed before any row runs.

    It holds no code, so the verdict can be worked out again from a report.
    """

    name: str
    judge: JudgeVersion | None
    gate: str
    # Whether it has a baseline to compare with, and the ids that only the baseline has.
    compared: bool
    gone: tuple[str, ...] = ()
    judge_name: str = ""
    metrics: Mapping[str, Component] = field(default_factory=dict)
    # Those of them that reports leave out, unless some row has a score.
    hidden_if_unused: tuple[str, ...] = ()
    floors: Mapping[str, float] = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)
    # Whether seconds have a limit, in a run that may not call a model that rag_record wraps.
    only_replays: bool = False
    tolerance: float = 0.0
    min_effect: float = 0.0
    dry_run: bool = False
    update_baseline: bool = False
    reason: str | None = None
    baseline: BaselinePlace | None = None
    # For each variant, the metrics that the suite gate's paired test decides.
    tested: tuple[tuple[str | None, tuple[str, ...]], ...] = ()
    # The checks that fail whatever the rows score, as for a threshold that applies to no row.
    failed_checks: Mapping[str, str] = field(default_factory=dict)
    # The thresholds of which only the outputs can tell whether they check any row.
    thresholds_in_doubt: tuple[GivenThreshold, ...] = ()
    # The judged metrics that the baseline has from another version of the judge.
    outdated: tuple[str, ...] = ()
    # Whether a row that got better fails the run until the baseline has it.
    keeps_fixes: bool = False
    # Whether a floor or suite gate that goes unchecked is a failure, as it is in CI.
    needs_every_row: bool = False
    # In a shard: a hash of the golden file, the thresholds and the baseline.
    inputs: str | None = None
    # A hash of the set's overrules, and those whose row has gone, each with the row's id.
    overrules: str | None = None
    overrules_without_row: tuple[tuple[str, OverruleUse], ...] = ()
    # The selected rows, of all shards, and whether they are all the rows that exist.
    is_whole: bool = False
    expected: tuple[RowKey, ...] = ()

    @property
    def has_suite_gate(self) -> bool:
        return self.gate == "suite" and not self.update_baseline

    def tested_metrics(self, variant: str | None) -> tuple[str, ...]:
        return dict(self.tested).get(variant, ()) if self.has_suite_gate else ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Measurement:
    """All that is known about one row before the gate decides."""

    key: RowKey
    case: Case
    output: RagOutput | None = None
    quartet: Quartet = field(default_factory=Quartet)
    thresholds: Mapping[str, Score] = field(default_factory=dict)
    # The metrics that must have a score, and those of them that depend on a model's wording.
    applies: tuple[str, ...] = ()
    noisy: tuple[str, ...] = ()
    error: str | None = None
    # Whether the error is that the cache lacks what the row needs.
    unrecorded: bool = False
    # How the body of the user's test failed, if it did.
    failure: str | None = None
    # The row in the baseline, unless it is new.
    before: Snapshot | None = None
    context_words: int | None = None
    # None unless the pipeline returned its usage.
    tokens: int | None = None

    @property
    def seconds(self) -> float | None:
        return self.output.seconds if self.output else None

    @property
    def id(self) -> str:
        return self.key.id

    @property
    def scores(self) -> Mapping[str, float | None]:
        return self.quartet.scores

    @property
    def low(self) -> list[str]:
        """The metrics that are under their thresholds."""
        scores = self.quartet.scores
        return [
            name
            for name, threshold in self.thresholds.items()
            if (score := scores.get(name)) is not None and not meets(score, threshold)
        ]

    @property
    def storable_output(self) -> RagOutput | None:
        """The pipeline's extra output may hold any object."""
        if self.output is None or not self.output.metadata:
            return self.output
        extra = self.output.metadata.items()
        return replace(self.output, metadata={str(k): as_plain_json(v) for k, v in extra})


@dataclass(frozen=True, kw_only=True, slots=True)
class RowResult(Measurement):
    """A measured row with its verdict. Only `gate.assessment.assess` makes one."""

    outcome: Outcome
    # Every diagnosis that fits, the main one first.
    diagnoses: tuple[str, ...] = ()
    # The metrics that block the merge, and why each other low metric does not.
    blocking: tuple[str, ...] = ()
    excuses: Mapping[str, str] = field(default_factory=dict)
    # The metrics that are worse than in the baseline.
    fallen: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        quartet, contexts = self.quartet, self.output.contexts if self.output else ()
        cited = (claim.context for claim in (*quartet.claims, *quartet.reference_claims))
        check_positions([*quartet.relevant, *cited], len(contexts))

    @property
    def failing(self) -> list[str]:
        """The low metrics, and those that block for another reason."""
        return list(dict.fromkeys([*self.low, *self.blocking]))

    @property
    def is_scored(self) -> bool:
        return self.output is not None and self.outcome not in ("error", "skipped")

    @property
    def diagnosis(self) -> str | None:
        return self.diagnoses[0] if self.diagnoses else None


@dataclass(frozen=True)
class Check:
    """A check on a whole golden set, reported as the item `set::gate[name]`."""

    set: str
    name: str
    outcome: Outcome
    message: str

    @property
    def subject(self) -> str:
        """The name, without the variant that may follow it."""
        return self.name.partition("-")[0]


LossKind = Literal[
    "mean",
    "regression",
    "failing",
    "threshold",
    "setting",
    "overrule",
    "known_bad",
    "deleted_set",
    "deleted",
    "edited",
    "unchecked",
    "unknown",
]


@dataclass(frozen=True)
class Loss:
    """One thing that a branch gives up. `file` is the golden set, or the file with the rule."""

    kind: LossKind
    file: str
    row: str | None
    text: str


@dataclass(frozen=True)
class Since:
    """What a branch gives up against `commit`, at which it left `ref`."""

    ref: str
    commit: str
    losses: tuple[Loss, ...]


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """The verdict on a run. `run.verdict.decide` makes it, and everything else only shows it."""

    since: Since | None = None
    judge: str = "none"
    complete: bool = False
    dry_run: bool = False
    metrics: Mapping[str, Component] = field(default_factory=dict)
    sets: Sequence[SetPlan] = ()
    rows: Sequence[RowResult] = ()
    # The rows that were expected and have no result.
    missing: Sequence[RowKey] = ()
    checks: Sequence[Check] = ()
    # A line for all else that made the run red, such as a test that runs on no row.
    other_failures: Sequence[str] = ()
    usage: Usage = field(default_factory=Usage)
    shard: Shard | None = None
    stopped_early: bool = False
    # Why nothing may be stored from this run, where its rows do not show the reason.
    not_storable: str | None = None
    # The sets on which a test of the user's asked for a score, with or without a verdict.
    scored_by_tests: Sequence[str] = ()
    # The command that records the rows which the cache lacks, if there are any.
    record_command: str | None = None
    commit: str | None = None
    time: str | None = None

    @property
    def passed(self) -> bool:
        """Whether nothing blocks the merge. It decides the exit code."""
        outcomes = {*(row.outcome for row in self.rows), *(check.outcome for check in self.checks)}
        is_unfinished = self.missing or self.stopped_early
        return not (is_unfinished or self.other_failures or outcomes & {"failed", "error"})
