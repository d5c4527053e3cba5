"""Finds, by their words, the parts of the passages that bear on a claim."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from pytest_ragquartet.judges.local.text.sentences import WINDOW, pieces
from pytest_ragquartet.judges.local.text.words import compounds, numbers, terms

# In characters: a line as short as a field of a record.
_FIELD = 60
_POINTS_BACK = re.compile(r"(?:It|Its|They|Their|He|His|She|Her)\b")


@dataclass(frozen=True, order=True)
class Line:
    """A sentence of a passage, or a piece of a very long one."""

    passage: int
    place: int
    text: str
    terms: frozenset[str]


Premise = tuple[Line, ...]


def text_of(premise: Iterable[Line]) -> str:
    return " ".join(line.text for line in premise)


def _terms(text: str) -> frozenset[str]:
    """The name of a record's field has lost its spelling: "Take Out" may stand for "takeout"."""
    return terms(text) | compounds(text) if len(text) <= _FIELD else terms(text)


def terms_of(lines: Iterable[Line]) -> frozenset[str]:
    return frozenset(term for line in lines for term in line.terms)


class PassageIndex:
    def __init__(self, passages: Sequence[Sequence[str]]) -> None:
        self._passages = [
            [Line(index, place, text, _terms(text)) for place, text in enumerate(pieces(sentences))]
            for index, sentences in enumerate(passages)
        ]
        self.lines = [line for passage in self._passages for line in passage]
        self.terms = terms_of(self.lines)
        self.numbers = numbers(text_of(self.lines))
        counts = Counter(term for line in self.lines for term in line.terms)
        # Whole numbers add up alike in any order, so that ties break alike on every machine.
        self._rarity = {
            term: round(100 * math.log(1 + len(self.lines) / count))
            for term, count in counts.items()
        }

    def overlap(self, wanted: frozenset[str], lines: Iterable[Line]) -> int:
        shared = {term for line in lines for term in line.terms & wanted}
        return sum(self._rarity[term] for term in shared)

    def ranked(self, wanted: frozenset[str], lines: Iterable[Line]) -> list[Line]:
        return sorted(lines, key=lambda line: -self.overlap(wanted, [line]))

    def with_neighbours(self, premise: Premise) -> Premise:
        """With the lines around, as far as they fit. The line before often says what "it" is."""
        lines = set(premise)
        for step, line in product((-1, 1), premise):
            passage, place = self._passages[line.passage], line.place + step
            if 0 <= place < len(passage) and len(text_of([*lines, passage[place]])) <= WINDOW:
                lines.add(passage[place])
        return tuple(sorted(lines))

    def premise(self, wanted: frozenset[str]) -> Premise:
        """The closest line, and lines from anywhere that hold the terms which it lacks."""
        chosen = self.ranked(wanted, self.lines)[:1]
        missing = wanted - terms_of(chosen)
        while missing and chosen:
            line = max(self.lines, key=lambda line: self.overlap(missing, [line]))
            if not line.terms & missing or len(text_of([*chosen, line])) > WINDOW:
                break
            chosen.append(line)
            missing -= line.terms
        # Joined to some other line, "It has a bar" would be about the wrong thing.
        before = [
            self._passages[line.passage][line.place - 1]
            for line in chosen
            if line.place and _POINTS_BACK.match(line.text) and len(chosen) > 1
        ]
        return tuple(sorted({*chosen, *before[:1]}))
