"""Marks the claims that fail in their answer. A claim whose place is in doubt gets no mark."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from pytest_ragquartet.metrics.matching.plain_text import words_of
from pytest_ragquartet.model import Claim, RagOutput

# A sentence without its bullet. Emphasis, a quotation mark or a citation may follow its full stop.
_SENTENCE = re.compile(
    r"(?:(?:[-*+\u2022]|\d+[.)]) +)?"
    r"(\S.*?(?:[.!?][*_\"'\u201d)]*(?:\[\d+\])*(?=\s)|[\u3002\uff01\uff1f]\**|$))",
    re.MULTILINE,
)
_SMALL_WORDS = frozenset(("a", "an", "the", "is", "are", "it", "of", "our", "we", "you"))
# The share of a sentence's words that a claim must have to be taken for that sentence.
_LEAST_SHARE = 0.6


@lru_cache(maxsize=1000)
def _words(text: str) -> set[str]:
    return set(words_of(text)) - _SMALL_WORDS


class _Answer:
    def __init__(self, output: RagOutput) -> None:
        self._text = output.answer or ""
        # The judge did not read the reasoning block.
        self._start = self._text.rfind(output.final_answer)
        found = _SENTENCE.finditer(self._text, self._start)
        self._sentences = {range(*each.span(1)): _words(each[1]) for each in found}
        self._words = _words(output.final_answer)

    def _occurrences(self, words: str) -> list[range]:
        """Not as a part of a longer word or number, so "5 euros" is not in "4.5 euros"."""
        before = r"(?<![a-zA-Z0-9])(?<!\d[.,])" if re.match(r"[a-zA-Z0-9]", words) else ""
        after = r"(?![a-zA-Z0-9]|[.,]\d)" if re.match(r"[a-zA-Z0-9]", words[-1]) else ""
        pattern = re.compile(before + re.escape(words) + after)
        return [range(*found.span()) for found in pattern.finditer(self._text, self._start)]

    def _touched(self, place: range) -> list[range]:
        return [s for s in self._sentences if s.start < place.stop and place.start < s.stop]

    def _words_around(self, place: range) -> set[str]:
        return {word for sentence in self._touched(place) for word in self._sentences[sentence]}

    def _narrowed(self, place: range, doubted: set[str]) -> list[range]:
        """The judge's words may reach from the start of a list, over items that passed."""
        touched = self._touched(place)
        kept = [sentence for sentence in touched if self._sentences[sentence] & doubted]
        if len(kept) in (0, len(touched)):
            return [place]
        return [range(max(s.start, place.start), min(s.stop, place.stop)) for s in kept]

    def places(self, claim: Claim, others: Sequence[Claim]) -> list[range]:
        named = (claim.span or claim.text).strip()
        wanted = _words(claim.text) & self._words
        passed = {word for other in others if not other.fails for word in _words(other.text)}
        if not (found := self._occurrences(named) if named else []):
            return self._sentence_of(wanted, passed, others)
        if len(found) == 1:
            return self._narrowed(found[0], wanted - passed)
        # Words that occur twice are marked where the rest of the claim is too.
        fitting = [place for place in found if wanted <= self._words_around(place)]
        are_repeats = all(self._words_around(place) == _words(claim.text) for place in fitting)
        return fitting if len(fitting) == 1 or are_repeats else []

    def _sentence_of(
        self, wanted: set[str], passed: set[str], others: Sequence[Claim]
    ) -> list[range]:
        """The one sentence that has the wanted words of a claim, and says no claim that passed."""
        if len(self._sentences) == 1 and not others:
            return list(self._sentences)
        own = wanted.difference(*(_words(other.text) for other in others))
        numbers = {word for word in wanted if word[-1].isdigit()}
        fitting = [
            place
            for place, words in self._sentences.items()
            if words & own
            and numbers <= words
            and len(words & wanted) > _LEAST_SHARE * len(words)
            and passed.isdisjoint(words - wanted)
            and not self._introduces(place)
        ]
        return fitting if len(fitting) == 1 else []

    def _introduces(self, place: range) -> bool:
        """Whether it is a heading, or leads into a list."""
        sentence = self._text[place.start : place.stop].rstrip("*_ \r")
        return sentence.startswith("#") or sentence.endswith((":", "\uff1a"))


def places_of(claims: Sequence[Claim], output: RagOutput) -> list[list[range]]:
    """For each claim that fails, where the answer makes it."""
    answer = _Answer(output)
    return [
        answer.places(claim, [*claims[:n], *claims[n + 1 :]]) if claim.fails else []
        for n, claim in enumerate(claims)
    ]


def marked(
    answer: str, claims: Sequence[Claim], places: Sequence[Sequence[range]]
) -> list[tuple[str, str | None]]:
    """The answer in pieces, each with the verdict on it if that is a failure."""
    verdicts: list[str | None] = [None] * len(answer)
    for claim, found in zip(claims, places, strict=True):
        for place in found:
            verdicts[place.start : place.stop] = [claim.verdict] * len(place)
    pieces = groupby(zip(answer, verdicts, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in piece), verdict) for verdict, piece in pieces]
