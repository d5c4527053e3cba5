"""How well a judge's scores agree with labels."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, hypot, sqrt
from statistics import fmean, median_low
from typing import NamedTuple

from pytest_ragquartet.gate.stats.intervals import mean_interval
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.model import meets


class Point(NamedTuple):
    """Answers of one `group`, such as those to one question, tend to be right or wrong together."""

    score: float
    is_good: bool
    group: str


class Figure(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


# Values from 0 to 1, each with its group.
_Sample = Sequence[tuple[float, str]]


def _students_t(freedom: int) -> float:
    """The 97.5% quantile, by the first terms of its series."""
    return 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 3.0 / freedom**3 + 2.55 / freedom**6


def _measure(samples: Sequence[_Sample], weight: float) -> Figure:
    """The mean of the samples' means. Each sample's error counts `weight` times.

    The interval is the wider of two: one that holds for few or extreme values, and one that allows
    for the groups.
    """
    means, below, above = [], [], []
    residuals: dict[str, float] = defaultdict(float)
    for sample in samples:
        values = [value for value, _ in sample]
        means.append(mean := fmean(values))
        low, high = mean_interval(values) or (0.0, 1.0)
        below.append(weight * (mean - low))
        above.append(weight * (high - mean))
        for value, group in sample:
            residuals[group] += weight * (value - mean) / len(sample)
    value, freedom = fmean(means), len(residuals) - 1
    variance = fsum(each * each for each in residuals.values()) * len(residuals) / max(freedom, 1)
    margin = _students_t(freedom) * sqrt(variance) if freedom else 0.0
    low, high = value - max(margin, hypot(*below)), value + max(margin, hypot(*above))
    return Figure(value, max(0.0, low), min(1.0, high))


def _sides(points: Sequence[Point]) -> tuple[list[Point], list[Point]]:
    return [p for p in points if p.is_good], [p for p in points if not p.is_good]


def has_both_labels(points: Sequence[Point]) -> bool:
    return all(_sides(points))


def disagrees(point: Point, threshold: float) -> bool:
    return meets(point.score, threshold) != point.is_good


def error_rate(points: Sequence[Point], threshold: float) -> Figure:
    return _measure([[(float(disagrees(p, threshold)), p.group) for p in points]], 1.0)


def balanced_accuracy(points: Sequence[Point], threshold: float) -> Figure:
    hits = [[(1.0 - disagrees(p, threshold), p.group) for p in side] for side in _sides(points)]
    return _measure(hits, 0.5)


def auroc(points: Sequence[Point]) -> Figure:
    """The chance that a good answer outscores a bad one, with ties as half. DeLong's method."""
    good, bad = _sides(points)

    def beaten(these: Sequence[Point], those: Sequence[Point]) -> _Sample:
        scores = sorted(point.score for point in those)
        twice = ((bisect_left(scores, p.score) + bisect_right(scores, p.score), p) for p in these)
        return [(count / 2 / len(scores), point.group) for count, point in twice]

    return _measure([beaten(good, bad), [(1 - v, group) for v, group in beaten(bad, good)]], 1.0)


@dataclass(frozen=True)
class Suggestion:
    """A threshold picked on half of the groups. Both accuracies are from the other half."""

    threshold: float
    picked_on: int
    scored_on: int
    accuracy: Figure
    present_accuracy: Figure


def _halves(points: Sequence[Point]) -> tuple[list[Point], list[Point]]:
    """Split by group. Groups are sorted by label and alternate, so each half gets both labels."""
    labels: dict[str, set[bool]] = defaultdict(set)
    for point in points:
        labels[point.group].add(point.is_good)
    first = set(sorted(labels, key=lambda group: (fmean(labels[group]), digest(group)))[::2])
    return [p for p in points if p.group in first], [p for p in points if p.group not in first]


def suggest(points: Sequence[Point], present: float) -> Suggestion | None:
    """None if the groups cannot be split so that each half has both labels."""
    picking, scoring = _halves(points)
    if not (has_both_labels(picking) and has_both_labels(scoring)):
        return None
    sides = _sides(picking)

    errors = {
        threshold: round(sum(fmean(disagrees(p, threshold) for p in side) for side in sides), 9)
        for threshold in (present, *(step / 100 for step in range(1, 101)))
    }
    fewest = min(errors.values())
    equals = sorted(threshold for threshold, count in errors.items() if count == fewest)
    # The middle one is safest if the judge's scores vary between runs.
    best = present if present in equals else median_low(equals)
    accuracies = (balanced_accuracy(scoring, threshold) for threshold in (best, present))
    return Suggestion(best, len(picking), len(scoring), *accuracies)
