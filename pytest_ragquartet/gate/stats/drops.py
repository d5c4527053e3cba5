"""Whether a metric really dropped: the rule for a collapse, and tests corrected across metrics.

A worse score never undoes a finding. So the tests that share the 5% are chosen from the golden set
and the baseline alone, and never by which metrics moved.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import fsum
from typing import NamedTuple, TypeVar

from pytest_ragquartet.gate.stats.counts import p_of_large_falls, p_of_more_failures
from pytest_ragquartet.gate.stats.power import detectable_drop
from pytest_ragquartet.gate.stats.sign_flips import p_of_drop
from pytest_ragquartet.model import meets

ALPHA = 0.05
# A collapse is a fall of half of the rows, and of at least this many.
FEWEST_FALLS = 3
# With fewer rows, half of them could fall without making a collapse.
FEWEST_PAIRS = 2 * FEWEST_FALLS - 1
# Where rises are more common than this, the rows move both ways and the tests decide.
FALLS_PER_RISE = 2
# A collapse starts with nearly all rows passing, or ends with nearly all failing. If both runs are
# mixed, noise often looks the same, so the tests decide.
MOST_EXCEPTIONS = 0.15
# A smaller step over the threshold, such as 0.72 to 0.68, is no fall, unless the score was 1.
CLEAR_FALL = 0.2
Key = TypeVar("Key")


class Pair(NamedTuple):
    """A row's score in the baseline and now."""

    was: float
    now: float
    threshold: float


@dataclass(frozen=True)
class Sample:
    """One metric's rows: at least one pair, in a fixed order, and the rows that have no pair."""

    pairs: Sequence[Pair]
    new: int = 0
    new_failing: int = 0

    @cached_property
    def differences(self) -> list[float]:
        return [pair.now - pair.was for pair in self.pairs]

    @cached_property
    def change(self) -> float:
        return fsum(self.differences) / len(self.pairs)

    @cached_property
    def failed_before(self) -> int:
        return sum(not meets(pair.was, pair.threshold) for pair in self.pairs)

    @cached_property
    def fell(self) -> int:
        return sum(_is_fall(was, now, threshold) for was, now, threshold in self.pairs)

    @cached_property
    def rose(self) -> int:
        return sum(_is_fall(now, was, threshold) for was, now, threshold in self.pairs)

    @property
    def extra_failing(self) -> float:
        """How many more new rows fail than would at the baseline's rate."""
        return self.new_failing - self.new * self.failed_before / len(self.pairs)

    def p_of_new(self, failing: int) -> float:
        return p_of_more_failures(failing, self.new, self.failed_before, len(self.pairs))


@dataclass(frozen=True)
class Drop:
    """What was found of one metric.

    The p-values are one-sided and corrected. `detectable` is about the smallest drop in the mean
    that the set would find 80% of the time, or None if it could find only a collapse.
    """

    collapsed: bool
    mean_dropped: bool
    p_value: float
    new_rows_fail: bool
    new_p_value: float
    detectable: float | None


def find_drops(samples: Mapping[str, Sample], min_effect: float) -> dict[str, Drop]:
    raw = {}
    for name, sample in samples.items():
        raw[name, "mean"] = min(p_of_drop(sample.differences), p_of_large_falls(sample.differences))
        # New rows take a share of the 5% only if they are enough to be significant (Tarone).
        if sample.p_of_new(sample.new) <= ALPHA / len(samples):
            raw[name, "new"] = sample.p_of_new(sample.new_failing)
    p_values = holm(raw)
    drops = {}
    for name, sample in samples.items():
        p_value, new_p_value = p_values[name, "mean"], p_values.get((name, "new"), 1.0)
        # Under Holm's correction, a test that is significant takes no share of the level.
        sharing = sum(test == (name, "mean") or p > ALPHA for test, p in p_values.items())
        drops[name] = Drop(
            collapsed=_collapsed(sample, min_effect),
            mean_dropped=p_value <= ALPHA and meets(-sample.change, min_effect),
            p_value=p_value,
            new_rows_fail=new_p_value <= ALPHA
            and meets(sample.extra_failing / sample.new, min_effect),
            new_p_value=new_p_value,
            detectable=detectable_drop(sample.differences, ALPHA / sharing, min_effect),
        )
    return drops


def _is_fall(was: float, now: float, threshold: float) -> bool:
    """Whether a score clearly went under its threshold, or lost half of its value."""
    if meets(now, was):
        return False
    crossed = meets(was, threshold) and not meets(now, threshold)
    clearly = meets(was, 1) or meets(was - now, CLEAR_FALL)
    return (crossed and clearly) or meets(was / 2, now)


def _collapsed(sample: Sample, min_effect: float) -> bool:
    """Looks at the old rows, the new rows and both, so that neither kind hides the other."""
    old, extra = len(sample.pairs), sample.extra_failing
    passing_now = sum(meets(pair.now, pair.threshold) for pair in sample.pairs)
    lost = -fsum(min(0.0, difference) for difference in sample.differences)
    views = [(sample.new, extra, 0, extra)]
    if min(sample.failed_before, passing_now) <= MOST_EXCEPTIONS * old:
        views.append((old, sample.fell, sample.rose, lost))
        views.append((old + sample.new, sample.fell + extra, sample.rose, lost + extra))
    return any(
        meets(fell, max(FEWEST_FALLS, rows / 2, FALLS_PER_RISE * rose))
        and meets(loss / rows, min_effect)
        for rows, fell, rose, loss in views
    )


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Holm's step-down correction, which holds however the tests are correlated."""
    corrected = {}
    highest = 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[name])
        corrected[name] = min(1.0, highest)
    return corrected
