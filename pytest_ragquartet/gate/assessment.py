"""One row's outcome and diagnosis."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pytest_ragquartet.gate.thresholds import meets
from pytest_ragquartet.model import (
    FAITHFULNESS,
    PRECISION,
    QUARTET,
    RECALL,
    RELEVANCE,
    Case,
    Quartet,
)
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.results import Outcome, RowResult, Snapshot
from pytest_ragquartet.settings import Settings, Thresholds

HEALTHY = "healthy"
# A custom metric's diagnosis is this, followed by its name.
LOW = "low_"
KNOWN_BAD = "known bad"
_MUST_PASS = re.compile(r"(?i)must[-_ ]?pass")


@dataclass(frozen=True)
class Assessment:
    case: Case
    quartet: Quartet
    thresholds: Mapping[str, float]
    # Of the low metrics: those that fell since the baseline, and why the gate forgives others.
    fallen: Collection[str] = ()
    forgiven: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, row: RowResult) -> "Assessment":
        """With the outcome that the row had, though not the reasons."""
        forgiven = {name: "not blocking" for name in row.thresholds if name not in row.blocking}
        return cls(row.case, row.quartet, row.thresholds, row.blocking, forgiven)

    @cached_property
    def low(self) -> list[str]:
        """The metrics that are under their thresholds."""
        return [
            name
            for name, threshold in self.thresholds.items()
            if (score := self.quartet.scores.get(name)) is not None and not meets(score, threshold)
        ]

    @property
    def must_pass(self) -> bool:
        return any(map(_MUST_PASS.fullmatch, self.case.tags))

    @cached_property
    def excuses(self) -> dict[str, str]:
        """Why each low metric that does not block the merge does not."""
        if not self.low or self.must_pass:
            return {}
        known = set(self.case.known_bad)
        if RECALL in known and RECALL in self.low and self.quartet.stance == "declined":
            known.add(RELEVANCE)
        excuses = {**self.forgiven, **dict.fromkeys(known.difference(self.fallen), KNOWN_BAD)}
        return {name: excuses[name] for name in self.low if name in excuses}

    @cached_property
    def blocking(self) -> list[str]:
        return [name for name in self.low if name not in self.excuses]

    @property
    def fixed(self) -> list[str]:
        """The `known_bad` metrics that now meet their thresholds."""
        scored = [name for name in self.case.known_bad if self.quartet.scores.get(name) is not None]
        return [name for name in scored if name in self.thresholds and name not in self.low]

    @property
    def outcome(self) -> Outcome:
        return "failed" if self.blocking else "xfailed" if self.low else "passed"

    @cached_property
    def patterns(self) -> dict[str, str]:
        """Each diagnosis that fits, the main one first, with the metric that gives it away."""
        answerable, recall_scored = self.case.answerable, self.quartet.context_recall is not None
        candidates = [
            ("should_refuse", RELEVANCE, not answerable),
            ("retrieval_miss", RECALL, True),
            ("hallucination", FAITHFULNESS, True),
            ("evasive", RELEVANCE, answerable and recall_scored and RECALL not in self.low),
            ("unanswered", RELEVANCE, answerable and not recall_scored),
            ("noisy_context", PRECISION, True),
            *((LOW + name, name, True) for name in self.low if name not in QUARTET),
        ]
        return {name: metric for name, metric, fits in candidates if fits and metric in self.low}

    def excuse(self, diagnosis: str) -> str | None:
        return self.excuses.get(self.patterns[diagnosis])

    @property
    def causes(self) -> list[str]:
        """The patterns, with the excused ones last: they are not why the row failed."""
        return sorted(self.patterns, key=lambda diagnosis: self.excuse(diagnosis) is not None)

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return tuple(self.patterns) or (HEALTHY,)


@dataclass(frozen=True)
class Rule:
    settings: Settings
    metrics: Sequence[Metric]
    # The metrics that the suite gate's paired test answers for. The rest keep the baseline rule.
    tested: Collection[str] = ()

    def assess(
        self, case: Case, quartet: Quartet, thresholds: Thresholds, before: Snapshot | None
    ) -> Assessment:
        plain = Assessment(case, quartet, thresholds)
        if not plain.low:
            return plain
        has_gate = self.settings.gate != "rows"
        if self.settings.update_baseline:
            accepted = dict.fromkeys(plain.low if has_gate else (), "accepted into the baseline")
            return Assessment(case, quartet, thresholds, forgiven=accepted)
        known = before.scores if before else {}
        compared = [name for name in plain.low if name in known]
        fallen = [name for name in compared if self._fell(name, known[name], plain)]
        forgiven = {name: "low in the baseline too" for name in compared if name not in fallen}
        forgiven |= {name: "left to the suite gate" for name in plain.low if name in self.tested}
        return Assessment(case, quartet, thresholds, fallen, forgiven if has_gate else {})

    def _fell(self, name: str, was: float, now: Assessment) -> bool:
        [metric] = [metric for metric in self.metrics if metric.name == name]
        # Arithmetic on labels has no noise to tolerate.
        is_noisy = metric.reads_answer or metric.is_judged(now.case)
        tolerance = self.settings.tolerance if is_noisy else 0.0
        score = now.quartet.scores[name]
        assert score is not None
        return meets(was, now.thresholds[name]) or not meets(score, was - tolerance)
