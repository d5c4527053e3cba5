"""How large a drop must be for the sign-flip test to find it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from math import ceil, comb, fsum, log2, sqrt
from statistics import NormalDist

from pytest_ragquartet.gate.stats.sign_flips import moves

POWER = 0.8
STEPS = 10_000


def fewest_falls(level: float) -> int:
    """If that many rows fall and none rises, the p-value is just within `level`."""
    return ceil(-log2(level))


def detectable_drop(differences: Sequence[float], level: float, min_effect: float) -> float | None:
    """About the smallest drop found 80% of the time under noise like this, or None if none is.

    Where every row moves, a drop is taken to shift them all. Where rows stand still, it has to
    come from some of them falling, which adds noise of its own.
    """
    rows = len(differences)
    falls = fewest_falls(level)
    if rows < falls or min_effect > 1:
        return None
    mean = fsum(differences) / rows
    noise = fsum((each - mean) * (each - mean) for each in differences) / (rows - 1)
    # Rows that all moved by the same amount add no noise, like rows that did not move.
    [(_, alike)] = Counter(round(each, 9) for each in differences).most_common(1)
    still = max(
        1 - sum(map(bool, moves(differences))) / rows, alike / rows if alike > rows / 2 else 0.0
    )
    # How far a row falls. One added move of 1 decides it where few rows have moved.
    fall = (fsum(each * each for each in differences) + 1) / (fsum(map(abs, differences)) + 1)
    # A continuity correction, for a mean that moves in steps.
    half_step = still * fall / rows / 2
    z_level, z_power = NormalDist().inv_cdf(1 - level), NormalDist().inv_cdf(POWER)

    def found(drop: float) -> bool:
        variance = noise + still * drop * max(0.0, fall - drop)
        # Flipping signs spreads the mean by the drop itself, as well as by the noise.
        significant = z_level * sqrt((variance + drop * drop) / rows) + half_step
        return drop >= max(min_effect, significant) + z_power * sqrt(variance / rows)

    # The normal curve ignores that at least `falls` rows must fall.
    share = _least(lambda chance: _at_least(falls, rows, chance) >= POWER)
    return max(_least(found), still * share * fall)


def _least(enough: Callable[[float], bool]) -> float:
    """The least number above 0 that is enough, or else 1."""
    return bisect_left(range(STEPS), True, lo=1, key=lambda step: enough(step / STEPS)) / STEPS


def _at_least(count: int, rows: int, chance: float) -> float:
    return 1 - fsum(comb(rows, k) * chance**k * (1 - chance) ** (rows - k) for k in range(count))
