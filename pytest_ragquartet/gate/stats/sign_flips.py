"""The sign-flip test: if nothing changed, each row was as likely to rise as to fall."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256, shake_128
from math import gcd, prod

# Sizes are whole numbers, so that ties are exact and float noise is no move. Both scales divide
# by the denominators that scores have: two moves of 1/3 weigh as much as one of 2/3.
FINE, COARSE = 720_720_000, 2520
MOST_EXACT_STEPS = 250_000
ENOUGH_HITS = 100
MANY_ROWS = 5000


def moves(differences: Sequence[float]) -> list[int]:
    """The differences that are more than float noise, as whole numbers."""
    return [move for difference in differences if (move := round(difference * FINE))]


def p_of_drop(differences: Sequence[float]) -> float:
    """The chance that random signs give a sum as low as this one."""
    moved = moves(differences)
    if not moved:
        return 1.0
    return _counted(moved) if _cheap_to_count(moved) else _sampled(moved)


def _rise(moved: Sequence[int]) -> int:
    """With the sizes given, the sum is lower exactly when the rises add up to less."""
    return sum(move for move in moved if move > 0)


def _cheap_to_count(moved: Sequence[int]) -> bool:
    most_sums = MOST_EXACT_STEPS // len(moved)
    if most_sums <= len(moved):
        return False
    sizes = Counter(map(abs, moved))
    on_a_grid = sum(sizes.elements()) // gcd(*sizes) + 1
    return min(on_a_grid, prod(count + 1 for count in sizes.values())) <= most_sums


def _counted(moved: Sequence[int]) -> float:
    rise = _rise(moved)
    ways = {0: 1}
    for size in map(abs, moved):
        for total, count in list(ways.items()):
            if total + size <= rise:
                ways[total + size] = ways.get(total + size, 0) + count
    return sum(ways.values()) / (1 << len(moved))


def _sampled(moved: Sequence[int]) -> float:
    """Stops once the sum is plainly common, which keeps the p-value valid (Besag and Clifford)."""
    # Rounding ignores the sign, so the test keeps its level.
    scale = COARSE / max(map(abs, moved))
    coarse = [max(1, round(abs(move) * scale)) * (1 if move > 0 else -1) for move in moved]
    rise = _rise(coarse)
    draws = 9999 if len(moved) <= MANY_ROWS else 1999
    hits = 0
    for drawn, random_rise in enumerate(_random_rises(sorted(map(abs, coarse)), draws), 1):
        hits += random_rise <= rise
        if hits == ENOUGH_HITS:
            return hits / drawn
    return (hits + 1) / (draws + 1)


def _random_rises(sizes: Sequence[int], draws: int) -> Iterator[int]:
    """Sums of random subsets. A hash picks them, since `random` may change with Python."""
    # One integer for each binary digit of the sizes, so that a draw needs no loop over rows.
    planes = [
        (digit, int("".join(["01"[size >> digit & 1] for size in sizes]), 2))
        for digit in range(COARSE.bit_length())
    ]
    seed = sha256(repr(sizes).encode()).digest()
    length = (len(sizes) + 7) // 8
    for draw in range(draws):
        rising = int.from_bytes(shake_128(seed + draw.to_bytes(4)).digest(length))
        yield sum([(rising & plane).bit_count() << digit for digit, plane in planes])
