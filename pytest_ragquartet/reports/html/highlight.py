"""Finds where in an answer each claim was made."""

import re
from collections.abc import Iterable
from itertools import groupby

from pytest_ragquartet.metrics.matching.plain_text import words_of
from pytest_ragquartet.model import Claim

_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[\u3002\uff01\uff1f]|$)", re.MULTILINE)
# A share of the claim's words. Not all, since a judge rewords claims and adds from the question.
_LEAST_SHARE = 0.3


def _place(claim: str, answer: str) -> range:
    if (start := answer.find(claim)) >= 0:
        return range(start, start + len(claim))
    wanted = set(words_of(claim))
    shares = [
        (len(wanted.intersection(words_of(sentence[0]))), range(*sentence.span()))
        for sentence in _SENTENCE.finditer(answer)
    ]
    shared, place = max(shares, key=lambda share: share[0], default=(0, range(0)))
    return place if len(shares) == 1 or shared >= _LEAST_SHARE * len(wanted) > 0 else range(0)


def marked(answer: str, claims: Iterable[Claim]) -> list[tuple[str, str | None]]:
    """The answer in pieces, each with the verdict on it unless that is "supported"."""
    verdicts: list[str | None] = [None] * len(answer)
    for claim in claims:
        for position in _place(claim.text, answer) if claim.verdict != "supported" else ():
            verdicts[position] = claim.verdict
    pieces = groupby(zip(answer, verdicts, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in piece), verdict) for verdict, piece in pieces]
