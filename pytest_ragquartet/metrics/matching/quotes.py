"""Finds a quote in retrieved chunks, whatever the case, spacing and chunk borders."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_ragquartet.metrics.matching.plain_text import BETWEEN_NUMBERS, Wording

# About four words. A chunk can end as a quote begins by chance, but hardly for this long.
_TELLING_LETTERS = 20
# What a splitter may drop where it cuts a number in two.
_IN_A_NUMBER = (BETWEEN_NUMBERS, ".", ",", ":", "/")
_ELLIPSIS = re.compile(r"\.\.\.|\u2026")


class Sighting(NamedTuple):
    """Whether a label was found, and the chunks that hold some of it."""

    found: bool
    chunks: frozenset[int]


class _Piece(NamedTuple):
    """A span of the quote that a chunk has, where one of its borders cuts the quote."""

    start: int
    end: int
    chunk: int


def _occurrences(part: str, whole: str, start: int = 0) -> Iterator[int]:
    while (start := whole.find(part, start)) >= 0:
        yield start
        start += 1


def _can_open(chunk: Wording, at: int) -> bool:
    """Not inside a word or after a "not": "30 days" is not in "130 days"."""
    return at in chunk.word_edges and not chunk.is_negated_at(at)


def _holds(chunk: Wording, quote: Wording) -> bool:
    # The words of these are lost with the punctuation, or with the markup of a link.
    if (not quote.letters or "://" in quote.text) and quote.text.strip() in chunk.text:
        return True
    places = _occurrences(quote.letters, chunk.letters) if quote.letters else ()
    return any(
        _can_open(chunk, at) and at + len(quote.letters) in chunk.word_edges for at in places
    )


def _spans(chunk: Wording, quote: str) -> Iterator[tuple[int, int]]:
    text = chunk.letters
    for at in _occurrences(quote[0], text, max(0, len(text) - len(quote))):
        if quote.startswith(text[at:]) and _can_open(chunk, at):
            yield 0, len(text) - at
    # The hyphen of a range that was cut looks like a minus.
    for beginning in [*chunk.beginnings, 1] if text.startswith("-") else chunk.beginnings:
        own = text[beginning:]
        for at in _occurrences(own[0], quote, beginning == 1) if own else ():
            end = beginning + len(quote) - at
            if quote.startswith(own, at):
                yield at, at + len(own)
            elif own.startswith(quote[at:]) and end in chunk.word_edges:
                yield at, len(quote)


def _pieces(number: int, chunk: Wording, quote: Wording) -> Iterator[_Piece]:
    letters = quote.letters
    for start, end in _spans(chunk, letters):
        if letters.startswith(_IN_A_NUMBER, end):
            yield _Piece(start, end + 1, number)
        # A sentence that has ended does not go on in another chunk.
        elif end == len(letters) or end in quote.pauses or not chunk.text.rstrip().endswith("."):
            yield _Piece(start, end, number)


def _joined(pieces: Sequence[_Piece], length: int) -> set[int]:
    """The chunks that together have all of the quote, if any do."""
    reached, chunks = 0, set()
    while reached < length:
        best = max((p for p in pieces if p.start <= reached), key=lambda p: p.end, default=None)
        if best is None or best.end <= reached:
            return set()
        reached = best.end
        chunks.add(best.chunk)
    return chunks


def _find_whole(quote: Wording, chunks: Sequence[Wording]) -> Sighting:
    holders = {number for number, chunk in enumerate(chunks) if _holds(chunk, quote)}
    numbered = enumerate(chunks) if quote.letters else ()
    pieces = [piece for number, chunk in numbered for piece in _pieces(number, chunk, quote)]
    for document in dict.fromkeys(chunks[piece.chunk].document for piece in pieces):
        alike = [piece for piece in pieces if chunks[piece.chunk].document == document]
        holders = holders or _joined(alike, len(quote.letters))
    telling = {piece.chunk for piece in pieces if piece.end - piece.start >= _TELLING_LETTERS}
    return Sighting(bool(holders), frozenset(holders | telling))


def find_quote(quote: Wording, chunks: Sequence[Wording]) -> Sighting:
    """All of it must be there, in one chunk or in several that join up. "..." is a gap."""
    whole = _find_whole(quote, chunks)
    if whole.found or not _ELLIPSIS.search(quote.text):
        return whole
    parts = [part for part in map(Wording, _ELLIPSIS.split(quote.text)) if part.letters]
    seen = [_find_whole(part, chunks) for part in parts]
    if not seen or not all(each.found for each in seen):
        return whole
    return Sighting(True, whole.chunks.union(*(each.chunks for each in seen)))
