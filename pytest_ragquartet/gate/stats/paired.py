"""Whether a mean really dropped: a paired test for each metric, corrected across them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import fsum

from pytest_ragquartet.gate.stats.power import detectable_drop, fewest_falls
from pytest_ragquartet.gate.stats.sign_flips import p_of_drop
from pytest_ragquartet.model import meets

ALPHA = 0.05


@dataclass(frozen=True)
class PairedTest:
    """One metric against its baseline. `change` is the mean of now minus baseline.

    `p_value` is one-sided, for a drop, and corrected across the metrics. `detectable` is about the
    smallest drop that the set would find 80% of the time, or None if it could find none.
    """

    pairs: int
    change: float
    p_value: float
    dropped: bool
    detectable: float | None


def paired_tests(
    differences: Mapping[str, Sequence[float]], min_effect: float
) -> dict[str, PairedTest]:
    """Test each metric's differences, of which there must be at least one."""
    p_values = holm({name: p_of_drop(rows) for name, rows in differences.items()})
    tests = {}
    for name, rows in differences.items():
        change = fsum(rows) / len(rows)
        # Under Holm's correction, a metric that has clearly fallen takes no share of the level.
        sharing = sum(other == name or p > ALPHA for other, p in p_values.items())
        tests[name] = PairedTest(
            pairs=len(rows),
            change=change,
            p_value=p_values[name],
            dropped=p_values[name] <= ALPHA and meets(-change, min_effect),
            detectable=detectable_drop(rows, ALPHA / sharing, min_effect),
        )
    return tests


def fewest_pairs(metrics: int) -> int:
    """The fewest pairs that can show a drop when that many metrics are tested together."""
    return fewest_falls(ALPHA / max(1, metrics))


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Holm's step-down correction, which holds however the metrics are correlated."""
    corrected = {}
    highest = 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[name])
        corrected[name] = min(1.0, highest)
    return corrected
