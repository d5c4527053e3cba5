"""Finds, by their words, the parts of the passages that bear on a claim."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pytest_ragquartet.judges.local.sentences import WINDOW, pieces
from pytest_ragquartet.judges.local.words import terms

_PASSAGES_TRIED = 2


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


class Evidence:
    def __init__(self, passages: Sequence[Sequence[str]]) -> None:
        self._passages = [
            [Line(index, place, text, terms(text)) for place, text in enumerate(pieces(sentences))]
            for index, sentences in enumerate(passages)
        ]
        self.lines = [line for passage in self._passages for line in passage]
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

    def with_line_before(self, line: Line) -> Premise:
        """That one often says what "it" is."""
        return tuple(self._passages[line.passage][max(line.place - 1, 0) : line.place + 1])

    def premises(self, wanted: frozenset[str]) -> list[Premise]:
        """What to show the model: the closest line, the closest windows, scattered lines."""
        if not self.lines:
            return []
        closest = self.ranked(wanted, self.lines)[0]
        best_windows = sorted(
            (self._best_window(wanted, passage) for passage in self._passages if passage),
            key=lambda window: -self.overlap(wanted, window),
        )
        found = [(closest,), *best_windows[:_PASSAGES_TRIED], self._cover(wanted, closest)]
        return list(dict.fromkeys(found))

    def _best_window(self, wanted: frozenset[str], passage: list[Line]) -> Premise:
        def merit(window: Premise) -> tuple[int, int]:
            return self.overlap(wanted, window), sum(self.overlap(wanted, [n]) for n in window)

        return max(_sliding_windows(passage), key=merit)

    def _cover(self, wanted: frozenset[str], closest: Line) -> Premise:
        """Lines from anywhere that together hold as many of the terms as a window has room for."""
        chosen = [closest]
        missing = wanted - closest.terms
        while True:
            line = self.ranked(missing, self.lines)[0]
            if not line.terms & missing or len(text_of([*chosen, line])) > WINDOW:
                return tuple(sorted(chosen))
            chosen.append(line)
            missing -= line.terms


def _sliding_windows(passage: list[Line]) -> Iterator[Premise]:
    for start in range(len(passage)):
        end = start + 1
        while end < len(passage) and len(text_of(passage[start : end + 1])) <= WINDOW:
            end += 1
        yield tuple(passage[start:end])
