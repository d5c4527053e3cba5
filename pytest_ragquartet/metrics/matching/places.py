"""Finds where in a text each of its claims was made."""

import re

from pytest_ragquartet.metrics.matching.plain_text import word_set
from pytest_ragquartet.model import Claim

_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[\u3002\uff01\uff1f]|$)", re.MULTILINE)
# A share of the claim's words. Not all, since a judge rewords claims and adds from the question.
_LEAST_SHARE = 0.3


def sentences_in(text: str) -> list[range]:
    return [range(*sentence.span()) for sentence in _SENTENCE.finditer(text)]


def sentence_at(place: range, text: str) -> str:
    """The sentence that `place` lies in, or all those that it touches. Empty for no place."""
    touched = [s for s in sentences_in(text) if s.start < place.stop and place.start < s.stop]
    return text[touched[0].start : touched[-1].stop] if touched else ""


def place_of(claim: Claim, text: str) -> range:
    """The words that the judge named. Without them it is a guess, and may be empty."""
    wanted = word_set(claim.text)

    def shared(place: range) -> int:
        return len(wanted & word_set(sentence_at(place, text)))

    if claim.span and claim.span in text:
        named = [range(*found.span()) for found in re.finditer(re.escape(claim.span), text)]
        # Of equals the last, since a reasoning block comes first.
        return max(reversed(named), key=shared)
    if (start := text.find(claim.text)) >= 0:
        return range(start, start + len(claim.text))
    sentences = sentences_in(text)
    shares = [(len(wanted & word_set(text[s.start : s.stop])), s) for s in sentences]
    most, place = max(shares, key=lambda share: share[0], default=(0, range(0)))
    return place if len(shares) == 1 or most >= _LEAST_SHARE * len(wanted) > 0 else range(0)
