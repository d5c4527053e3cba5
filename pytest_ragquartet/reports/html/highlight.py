"""Marks the claims that fail in their answer."""

from collections.abc import Iterable
from itertools import groupby

from pytest_ragquartet.metrics.matching.places import place_of
from pytest_ragquartet.model import Claim


def marked(answer: str, claims: Iterable[Claim]) -> list[tuple[str, str | None]]:
    """The answer in pieces, each with the verdict on it if that is a failure."""
    verdicts: list[str | None] = [None] * len(answer)
    for claim in claims:
        for position in place_of(claim, answer) if claim.fails else ():
            verdicts[position] = claim.verdict
    pieces = groupby(zip(answer, verdicts, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in piece), verdict) for verdict, piece in pieces]
