"""Tests that count rows, for what the sign-flip test cannot see."""

from collections.abc import Sequence
from functools import cache
from math import comb, exp, fsum, lgamma

from pytest_ragquartet.gate.stats.sign_flips import SCALE, moves

# More falls than these are as good as certain, and would only take longer to work out.
MOST_FALLS = 20


def p_of_large_falls(differences: Sequence[float]) -> float:
    """The chance that so many rows fall by more than 0.5 while none rises. It is 1 if one rose.

    The sign-flip test takes it as given that these rows moved. But in two runs of one system, a
    row is above 0.5 and then below it at most a quarter of the time.
    """
    moved = moves(differences)
    if max(moved) > 0:
        return 1.0
    return _chance_of_falls(min(MOST_FALLS, sum(move < -SCALE / 2 for move in moved)))


@cache
def _chance_of_falls(falls: int) -> float:
    """For the worst number of rows that each fall, and rise, a quarter of the time."""
    return max(
        fsum(comb(rows, k) * 0.25**k * 0.5 ** (rows - k) for k in range(falls, rows + 1))
        for rows in range(falls, 3 * falls + 1)
    )


def p_of_more_failures(failing: int, rows: int, failed_before: int, rows_before: int) -> float:
    """The chance that so many of the failures are in the first group (Fisher's exact test)."""
    failures = failing + failed_before
    all_ways = _log_ways(rows + rows_before, failures)
    chance = fsum(
        exp(_log_ways(rows, k) + _log_ways(rows_before, failures - k) - all_ways)
        for k in range(failing, min(rows, failures) + 1)
    )
    # Rounded, since the last digits of `lgamma` differ between machines.
    return min(1.0, float(f"{chance:.6g}"))


def _log_ways(count: int, chosen: int) -> float:
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1)
