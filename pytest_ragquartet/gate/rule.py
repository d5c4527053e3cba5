"""Which low scores block a merge, under each gate."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pytest_ragquartet.gate.thresholds import meets
from pytest_ragquartet.gate.verdict import Assessment
from pytest_ragquartet.model import Case, Quartet, Snapshot
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.settings import Settings, Thresholds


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
