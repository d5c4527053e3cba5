"""95% intervals of a mean."""

from collections.abc import Sequence
from math import fsum, sqrt

Z = 1.959963984540054


def mean_interval(scores: Sequence[float]) -> tuple[float, float] | None:
    """The interval of the mean of scores from 0 to 1, or None if there are none."""
    return _interval(scores, 0.0, 1.0)


def change_interval(differences: Sequence[float]) -> tuple[float, float] | None:
    """The interval of the mean of differences from -1 to 1, or None if there are none."""
    return _interval(differences, -1.0, 1.0)


def _interval(values: Sequence[float], least: float, most: float) -> tuple[float, float] | None:
    """The normal interval, after adding about two rows at each end of the scale.

    They stand for the rare outcomes that a small set has not met, and fade as it grows.
    On scores of 0 and 1 this is the Agresti-Coull interval.
    """
    if not values:
        return None
    added = Z * Z / 2
    rows = len(values) + 2 * added
    centre = (fsum(values) + added * (least + most)) / rows
    squares = fsum(value * value for value in values) + added * (least * least + most * most)
    margin = Z * sqrt((squares / rows - centre * centre) / rows)
    return max(least, centre - margin), min(most, centre + margin)
