"""The sign-flip test: if nothing changed, each row was as likely to rise as to fall.

Flipping some rows gives a sum as low as the real one exactly when those rows add up to 0 or more.
The rows to flip never depend on the scores, so a worse score never raises the p-value.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import shake_128

# Moves are whole numbers, so that ties are exact and float noise is no move. The scale divides
# by the denominators that scores have: two moves of 1/3 weigh as much as one of 2/3.
SCALE = 720_720
MOST_EXACT_ROWS = 13
ENOUGH_HITS = 100
MANY_ROWS = 5000


def moves(differences: Sequence[float]) -> list[int]:
    """The differences as whole numbers, in which float noise is 0."""
    return [round(difference * SCALE) for difference in differences]


def p_of_drop(differences: Sequence[float]) -> float:
    """The chance that random signs give a sum as low as this one. Keep rows in a fixed order."""
    moved = moves(differences)
    if not any(moved):
        return 1.0
    return _counted(moved) if len(moved) <= MOST_EXACT_ROWS else _sampled(moved)


def _counted(moved: Sequence[int]) -> float:
    sums = [0]
    for move in filter(None, moved):
        sums += [total + move for total in sums]
    return sum(total >= 0 for total in sums) / len(sums)


def _sampled(moved: Sequence[int]) -> float:
    """Stops once the sum is plainly common, which keeps the p-value valid (Besag and Clifford)."""
    draws = 9999 if len(moved) <= MANY_ROWS else 1999
    hits = 0
    for drawn, total in enumerate(_random_sums(moved, draws), 1):
        hits += total >= 0
        if hits == ENOUGH_HITS:
            return hits / drawn
    return (hits + 1) / (draws + 1)


def _random_sums(moved: Sequence[int], draws: int) -> Iterator[int]:
    # Each binary digit of the moves is one integer with a bit for each row, so that a draw needs
    # no loop over rows. Digits that are set in the same rows share one.
    raised = [move + SCALE for move in moved]
    weights = {(1 << len(moved)) - 1: -SCALE}
    for digit in range(max(raised).bit_length()):
        rows = int("".join(["01"[move >> digit & 1] for move in raised]), 2)
        weights[rows] = weights.get(rows, 0) + (1 << digit)
    for chosen in _random_subsets((len(moved) + 7) // 8, draws):
        yield sum([(chosen & rows).bit_count() * weight for rows, weight in weights.items()])


@lru_cache(maxsize=2)
def _random_subsets(length: int, draws: int) -> list[int]:
    """A bit for each row. A hash picks them, since `random` may change with Python."""
    return [int.from_bytes(shake_128(draw.to_bytes(4)).digest(length)) for draw in range(draws)]
