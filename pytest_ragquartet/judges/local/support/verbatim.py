"""Recognises a claim that is copied from a passage, which needs no model."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pytest_ragquartet.judges.local.answer.claims import without_preamble
from pytest_ragquartet.judges.local.answer.question import without_yes_or_no
from pytest_ragquartet.judges.local.text.phrases import NEGATION
from pytest_ragquartet.judges.local.text.words import wording

# Pipelines have splitters of their own, which may cut at any full stop.
_STOP = re.compile(r"(?<=[.!?])[\"')]*\s+")


class VerbatimMatch(NamedTuple):
    passage: int
    sentence: str


def _spans(sentence: str) -> list[str]:
    """The wording between full stops. Claims have lost their preambles, so these do too."""
    spans = (wording(without_yes_or_no(without_preamble(span))) for span in _STOP.split(sentence))
    return [span for span in spans if span]


class VerbatimIndex:
    def __init__(self, passages: Sequence[Sequence[str]]) -> None:
        self._sentences = [
            (VerbatimMatch(index, sentence), _spans(sentence))
            for index, sentences in enumerate(passages)
            for sentence in sentences
        ]

    def find(self, claim: str) -> VerbatimMatch | None:
        """Only a copy from full stop to full stop counts, and only if it leaves no "not" behind."""
        copied = _spans(claim)
        for original, spans in self._sentences if copied else []:
            for start in range(len(spans)):
                end = start + len(copied)
                if spans[start:end] == copied and not _denies(spans[:start] + spans[end:]):
                    return original
        return None


def _denies(spans: list[str]) -> bool:
    return any(map(NEGATION.search, spans))
