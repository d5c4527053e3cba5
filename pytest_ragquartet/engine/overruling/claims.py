"""Decides whether a claim is the one that a person ruled on, with the same evidence.

Judges split and word claims differently, so claims are compared by the words that they take from
their sentence. In doubt the answer is no: an overrule that lapses is seen, and one that covers
another claim is not.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from pytest_ragquartet.hashing import digest_of_texts, portable
from pytest_ragquartet.metrics.matching.places import place_of, sentence_at, sentences_in
from pytest_ragquartet.metrics.matching.plain_text import NEGATIONS, words_of
from pytest_ragquartet.model import Claim
from pytest_ragquartet.store.overrules import ClaimPlace

# In other languages such words count too, so an overrule lapses sooner.
_SMALL_WORDS = (
    "a also an and are as at be been by can do does for from has have in is it its of on our s "
    "that the their there they this to was we were will with yes you your"
)
_IGNORED = frozenset(_SMALL_WORDS.split())
_STEM = 5
_POINTS_BACK = re.compile(
    r"^that\b|\b(?:its?|they|them|their|he|him|his|she|her|this|these|those)\b", re.IGNORECASE
)
_NEGATIONS = {word[:_STEM] for word in NEGATIONS}
_KEPT_FOR_EACH_ADDED = 3
# Shares of a claim's words: in a chunk that may bear on it, and in a text that surely is its place.
_SOME, _MOST = 0.3, 0.6


def hashed(*texts: str) -> str:
    return digest_of_texts(*map(portable, texts))[:12]


def _stems(text: str) -> list[str]:
    words = (word for word in words_of(text) if word not in _IGNORED)
    return [word.removesuffix("s")[:_STEM] if word.isalpha() else word for word in words]


def _share(claim: Claim, text: str) -> float:
    stems = set(_stems(claim.text))
    return len(stems.intersection(_stems(text))) / len(stems) if stems else 0.0


class Claims:
    """The claims of one answer or reference, which is their `source`."""

    def __init__(
        self, claims: Sequence[Claim], source: str, question: str, chunks: Sequence[str]
    ) -> None:
        self.claims = claims
        self._source = portable(source)
        self._question = question
        self._chunks = chunks
        self._hashes = [hashed(chunk) for chunk in chunks]

    @cached_property
    def _sentences(self) -> list[str]:
        return [sentence_at(place_of(claim, self._source), self._source) for claim in self.claims]

    def _words(self, claim: Claim, sentence: str) -> tuple[int, ...]:
        own = {*_stems(claim.text), *_stems(claim.span)}
        return tuple(n for n, stem in enumerate(_stems(sentence)) if stem in own)

    def _chunks_bearing_on(self, claim: Claim) -> set[str]:
        return {
            self._hashes[n]
            for n, chunk in enumerate(self._chunks)
            if n == claim.context or _share(claim, chunk) >= _SOME
        }

    def closest_chunk(self, claim: Claim) -> int | None:
        positions = range(len(self._chunks))
        return max(positions, key=lambda n: _share(claim, self._chunks[n]), default=None)

    def _text_it_points_to(self, claim: Claim) -> list[str]:
        """A judge may leave "It is free." as it is. The text before it then says what is free."""
        if not _POINTS_BACK.search(claim.text):
            return []
        place = place_of(claim, self._source)
        before = self._source[: place.start] if place else self._source
        return [before.strip()] if before.strip() else []

    def place(self, index: int) -> ClaimPlace:
        claim, sentence = self.claims[index], self._sentences[index]
        # A claim that has no sentence may come from this one.
        others = [n for n, s in enumerate(self._sentences) if n != index and s in (sentence, "")]
        borrowed = set(_stems(claim.text)) - {*_stems(sentence), *_stems(self._question)}
        # If nothing points to a chunk, the person may have relied on any of them.
        can_tell = claim.context is not None or any(_share(claim, c) > _MOST for c in self._chunks)
        pointed_to = self._text_it_points_to(claim)
        return ClaimPlace(
            text=hashed(claim.text, *pointed_to),
            source=hashed(self._source),
            sentence=hashed(sentence) if sentence else None,
            words=self._words(claim, sentence),
            others=tuple(self._words(self.claims[n], sentence) for n in others),
            stands_alone=not pointed_to and borrowed.isdisjoint(_stems(self._source)),
            retrieved=tuple(sorted(set(self._hashes))),
            evidence=tuple(sorted(self._chunks_bearing_on(claim) if can_tell else {*self._hashes})),
        )

    @cached_property
    def _places(self) -> list[ClaimPlace]:
        return [self.place(index) for index in range(len(self.claims))]

    def has_same_evidence(self, old: ClaimPlace, claim: Claim) -> bool:
        """Whether no chunk that bears on the claim has changed, left or entered."""
        is_kept = set(old.evidence).issubset(self._hashes)
        return is_kept and self._chunks_bearing_on(claim).issubset(old.retrieved)

    def with_same_text(self, old: ClaimPlace) -> list[int]:
        return [n for n, place in enumerate(self._places) if place.text == old.text]

    def _in_same_sentence(self, old: ClaimPlace) -> list[int]:
        return [
            n
            for n, new in enumerate(self._places)
            if old.sentence is not None
            and new.sentence == old.sentence
            and (new.source == old.source or (new.stands_alone and old.stands_alone))
        ]

    def saying_no_more(self, old: ClaimPlace) -> list[int]:
        """The claims that are true if `old` is."""
        return [n for n in self._in_same_sentence(old) if self._says_no_more(n, old)]

    def _says_no_more(self, index: int, old: ClaimPlace) -> bool:
        claim, sentence, new = self.claims[index], self._sentences[index], self._places[index]
        words, stems = set(new.words), _stems(sentence)
        if sentence == self._source.strip() and len(old.words) == len(stems) and not old.others:
            # The person ruled on all that was said.
            return True
        is_placed = bool(claim.span) or _share(claim, sentence) > _MOST
        if not (words and is_placed) or any(words.issubset(other) for other in old.others):
            return False
        if not (added := words.difference(old.words)):
            return True
        # Both judges find one fact in the sentence, and this one keeps a few more of its words.
        is_same_fact = not (old.others or new.others) and words.issuperset(old.words)
        are_few = _KEPT_FOR_EACH_ADDED * len(added) <= len(old.words)
        are_plain = all(stems[n].isalpha() and stems[n] not in _NEGATIONS for n in added)
        return is_same_fact and are_few and are_plain

    def closest_to(self, old: ClaimPlace) -> list[int]:
        """The one claim that is most like `old`, if any has some of its words."""
        shared = {
            n: len({*self._places[n].words} & {*old.words}) for n in self._in_same_sentence(old)
        }
        best = max(shared, key=lambda n: (shared[n], -len(self._places[n].words)), default=None)
        if best is None or not shared[best]:
            return []
        # It may be another claim of the sentence, which has only its subject in common.
        return [] if any({*self._places[best].words} <= {*o} for o in old.others) else [best]

    def sentence_of(self, old: ClaimPlace) -> str | None:
        """The sentence of `old`, if it is still there and still means the same."""
        if not (old.stands_alone or old.source == hashed(self._source)):
            return None
        sentences = (self._source[s.start : s.stop] for s in sentences_in(self._source))
        return next((each for each in sentences if hashed(each) == old.sentence), None)
