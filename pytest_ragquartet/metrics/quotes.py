"""Finds a quote in retrieved chunks, whatever the case, spacing and chunk borders."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_ragquartet.metrics.wording import Wording

# About four words. A chunk can end as a quote begins by chance, but hardly for this long.
_TELLING_LETTERS = 20


class Sighting(NamedTuple):
    """Whether a label was found, and the chunks that hold some of it."""

    found: bool
    chunks: frozenset[int]


def _occurrences(part: str, whole: str, start: int = 0) -> Iterator[int]:
    while (start := whole.find(part, start)) >= 0:
        yield start
        start += 1


def _holds(chunk: Wording, quote: str) -> bool:
    """As whole words: "30 days" is not in "130 days"."""
    return any(
        {at, at + len(quote)} <= chunk.word_edges for at in _occurrences(quote, chunk.letters)
    )


def _pieces(chunk: Wording, quote: str) -> Iterator[tuple[int, int]]:
    """The spans of the quote that the chunk has, where one of its borders cuts the quote."""
    text = chunk.letters
    for at in _occurrences(quote[0], text, max(0, len(text) - len(quote))):
        if quote.startswith(text[at:]) and at in chunk.word_edges:
            yield 0, len(text) - at
    for beginning in chunk.beginnings:
        own = text[beginning:]
        for at in _occurrences(own[0], quote) if own else ():
            end = beginning + len(quote) - at
            if quote.startswith(own, at):
                yield at, at + len(own)
            elif own.startswith(quote[at:]) and end in chunk.word_edges:
                yield at, len(quote)


def find_quote(quote: Wording, chunks: Sequence[Wording]) -> Sighting:
    """All of it must be there, in one chunk or in several that join up, in any order."""
    letters = quote.letters
    if not letters:
        holders = frozenset(n for n, chunk in enumerate(chunks) if quote.text.strip() in chunk.text)
        return Sighting(bool(holders), holders)
    holders = frozenset(n for n, chunk in enumerate(chunks) if _holds(chunk, letters))
    pieces = [(*span, n) for n, chunk in enumerate(chunks) for span in _pieces(chunk, letters)]
    telling = holders.union(n for start, end, n in pieces if end - start >= _TELLING_LETTERS)
    if holders:
        return Sighting(True, telling)
    reached, joined = 0, set()
    while reached < len(letters):
        end, number = max(
            ((end, n) for start, end, n in pieces if start <= reached), default=(0, 0)
        )
        if end <= reached:
            return Sighting(False, telling)
        reached = end
        joined.add(number)
    return Sighting(True, telling | joined)
