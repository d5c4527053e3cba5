"""One row's outcome and diagnosis."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pytest_ragquartet.gate.thresholds import meets
from pytest_ragquartet.model import (
    FAITHFULNESS,
    PRECISION,
    QUARTET,
    RECALL,
    RELEVANCE,
    Case,
    Outcome,
    Quartet,
)

HEALTHY = "healthy"
# A custom metric's diagnosis is this, followed by its name.
LOW = "low_"


@dataclass(frozen=True)
class Assessment:
    case: Case
    quartet: Quartet
    thresholds: Mapping[str, float]

    @cached_property
    def low(self) -> list[str]:
        """The metrics that are under their thresholds."""
        return [
            name
            for name, threshold in self.thresholds.items()
            if (score := self.quartet.scores.get(name)) is not None and not meets(score, threshold)
        ]

    @cached_property
    def blocking(self) -> list[str]:
        """The low metrics that `known_bad` does not excuse."""
        excused = set(self.case.known_bad)
        if RECALL in excused and RECALL in self.low and self.quartet.stance == "declined":
            excused.add(RELEVANCE)
        return [name for name in self.low if name not in excused]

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

    def is_excused(self, diagnosis: str) -> bool:
        return self.patterns[diagnosis] not in self.blocking

    @property
    def causes(self) -> list[str]:
        """The patterns, with the known-bad ones last: they are not why the row failed."""
        return sorted(self.patterns, key=self.is_excused)

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return tuple(self.patterns) or (HEALTHY,)
