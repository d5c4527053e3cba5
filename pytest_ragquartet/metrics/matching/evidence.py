"""Finds a row's quotes and gold passages in the chunks, whatever the case, spacing and cuts."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pytest_ragquartet.metrics.matching.plain_text import (
    BETWEEN_NUMBERS,
    HAN_NUMBER,
    NEGATIONS,
    SIGN,
    PlainText,
)
from pytest_ragquartet.model import Context
from pytest_ragquartet.protocols import Matches

# About four words. A shorter overlap of a chunk's end and a quote's start may be chance.
_MIN_PIECE_LETTERS = 20
# What a splitter may drop where it cuts a number in two.
_IN_A_NUMBER = (BETWEEN_NUMBERS, ".", ",", ":", "/")
_ELLIPSIS = re.compile(r"\.\.\.|\u2026")
_MIN_PASSAGE_WORDS, _MAX_SENTENCE_WORDS = 25, 120
# The end of a line or a sentence, but not the dot of "St. Louis" or "J. Smith".
_BREAK = re.compile(
    r"\S\s*\n\s*\S|(?:\b[^\W\d]{4,}|\b[a-z]{2,}|\d|[ )\"])[.!?][)\"]?\s+[^\Wa-z\d]|\u3002."
)
# Fewer shared words than these, in a row and in total, may be chance.
_MIN_RUN_WORDS, _MIN_SHARED_WORDS = 5, 20
_NUMBER_WORDS = re.compile(
    rf"{HAN_NUMBER}|{SIGN}|[-.]*\d.*"
    r"|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion"
)
# How far past the end of a run a difference is looked for, as in "is | ALSO NOT | free".
_LOOKAHEAD = 2


class _Match(NamedTuple):
    """Whether a label was found, and the chunks that hold some of it."""

    found: bool
    chunks: frozenset[int]
    is_altered: bool = False


def _find_label(quote: PlainText, chunks: Sequence[PlainText]) -> _Match:
    whole = _find_quote(quote, chunks)
    if whole.found or not is_passage(quote):
        return whole
    return _find_passage(quote, chunks)


def match_evidence(evidence: Sequence[str], chunks: Sequence[Context]) -> Matches:
    texts = [PlainText(chunk.text, chunk.doc_id) for chunk in chunks]
    distinct = {quote.letters or quote.text: quote for quote in map(PlainText, evidence)}
    seen = {quote.text: _find_label(quote, texts) for quote in distinct.values()}
    by_chunk = [
        frozenset(quote for quote, match in seen.items() if match.found and number in match.chunks)
        for number in range(len(chunks))
    ]
    relevant = sorted({number for match in seen.values() for number in match.chunks})
    return Matches(tuple(seen), by_chunk, tuple(relevant))


def parts_retrieved(label: str, chunks: Sequence[Context]) -> list[int]:
    """The chunks that hold some of a label, unless one has it with another number or a "not"."""
    match = _find_label(PlainText(label), [PlainText(chunk.text, chunk.doc_id) for chunk in chunks])
    return [] if match.is_altered else sorted(match.chunks)


class _Piece(NamedTuple):
    """The part of a quote that is in one chunk, when the chunk's start or end cuts the quote."""

    start: int
    end: int
    chunk: int


def _occurrences(part: str, whole: str, start: int = 0) -> Iterator[int]:
    while (start := whole.find(part, start)) >= 0:
        yield start
        start += 1


def _can_start(chunk: PlainText, at: int) -> bool:
    """A match cannot start after "not", or inside a word: "30 days" is not in "130 days"."""
    return at in chunk.word_edges and not chunk.is_negated_at(at)


def _holds(chunk: PlainText, quote: PlainText) -> bool:
    # Normalising removes links and quotes of only punctuation, so compare their exact text.
    if (not quote.letters or "://" in quote.text) and quote.text.strip() in chunk.text:
        return True
    places = _occurrences(quote.letters, chunk.letters) if quote.letters else ()
    return any(
        _can_start(chunk, at) and at + len(quote.letters) in chunk.word_edges for at in places
    )


def _spans(chunk: PlainText, quote: str) -> Iterator[tuple[int, int]]:
    text = chunk.letters
    for at in _occurrences(quote[0], text, max(0, len(text) - len(quote))):
        if quote.startswith(text[at:]) and _can_start(chunk, at):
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


def _pieces(number: int, chunk: PlainText, quote: PlainText) -> Iterator[_Piece]:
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


def _find_whole(quote: PlainText, chunks: Sequence[PlainText]) -> _Match:
    holders = {number for number, chunk in enumerate(chunks) if _holds(chunk, quote)}
    numbered = enumerate(chunks) if quote.letters else ()
    pieces = [piece for number, chunk in numbered for piece in _pieces(number, chunk, quote)]
    for document in dict.fromkeys(chunks[piece.chunk].document for piece in pieces):
        alike = [piece for piece in pieces if chunks[piece.chunk].document == document]
        holders = holders or _joined(alike, len(quote.letters))
    partial = {piece.chunk for piece in pieces if piece.end - piece.start >= _MIN_PIECE_LETTERS}
    return _Match(bool(holders), frozenset(holders | partial))


def _find_quote(quote: PlainText, chunks: Sequence[PlainText]) -> _Match:
    """The whole quote must be in one chunk, or in several that join up. "..." is a gap."""
    whole = _find_whole(quote, chunks)
    if whole.found or not _ELLIPSIS.search(quote.text):
        return whole
    parts = [part for part in map(PlainText, _ELLIPSIS.split(quote.text)) if part.letters]
    seen = [_find_whole(part, chunks) for part in parts]
    if not seen or not all(each.found for each in seen):
        return whole
    return _Match(True, whole.chunks.union(*(each.chunks for each in seen)))


def is_passage(quote: PlainText) -> bool:
    """Most of a passage is enough for a match. A sentence or a phrase must be found whole."""
    size = quote.size
    return size > _MAX_SENTENCE_WORDS or (
        size >= _MIN_PASSAGE_WORDS and _BREAK.search(quote.text.strip()) is not None
    )


class _Run(NamedTuple):
    """Words that a passage and a chunk share, and where they start in each."""

    start: int
    end: int
    in_chunk: int


def _runs(passage: Sequence[str], chunk: Sequence[str]) -> Iterator[_Run]:
    places: dict[tuple[str, ...], list[int]] = {}
    for at in range(len(chunk) - _MIN_RUN_WORDS + 1):
        places.setdefault(tuple(chunk[at : at + _MIN_RUN_WORDS]), []).append(at)
    for start in range(len(passage) - _MIN_RUN_WORDS + 1):
        # A few are enough, and text that repeats itself would take quadratic time.
        for at in places.get(tuple(passage[start : start + _MIN_RUN_WORDS]), [])[:8]:
            if not (start and at and passage[start - 1] == chunk[at - 1]):
                size, most = _MIN_RUN_WORDS, min(len(passage) - start, len(chunk) - at)
                while size < most and passage[start + size] == chunk[at + size]:
                    size += 1
                yield _Run(start, start + size, at)


def _conflicts(wanted: Sequence[str], got: Sequence[str]) -> bool:
    """Whether the two lists of words differ in a number or a negation."""
    if not wanted:
        return False
    numbers = [list(filter(_NUMBER_WORDS.fullmatch, words))[:1] for words in (wanted, got)]
    other_number = all(numbers) and numbers[0] != numbers[1]
    return other_number or NEGATIONS.isdisjoint(wanted) != NEGATIONS.isdisjoint(got)


def _conflicts_at_border(
    wanted: Sequence[str], got: Sequence[str], is_cut: Callable[[str, str], bool]
) -> bool:
    """Like `_conflicts`, but ignores a chunk's last word if it was cut: "no" from "note"."""
    if 0 < len(got) <= min(_LOOKAHEAD, len(wanted)) and is_cut(wanted[len(got) - 1], got[-1]):
        got = got[:-1]
    return _conflicts(wanted[: min(_LOOKAHEAD, len(got))], got[:_LOOKAHEAD])


def _conflict_positions(passage: Sequence[str], chunk: PlainText, run: _Run) -> Iterator[int]:
    """The ends of the run at which the chunk says something else."""
    start, end, at = run
    after, words = at + end - start, chunk.words
    if _conflicts_at_border(
        passage[end : end + _LOOKAHEAD], words[after : after + _LOOKAHEAD + 1], str.startswith
    ):
        yield end
    before, behind = passage[:start][::-1], words[max(0, at - _LOOKAHEAD - 1) : at][::-1]
    if _conflicts_at_border(before, behind, str.endswith) or (
        not start and chunk.is_negated_at(chunk.starts[at])
    ):
        yield start


def _find_passage(passage: PlainText, chunks: Sequence[PlainText]) -> _Match:
    words = passage.words
    runs = [list(_runs(words, chunk.words)) for chunk in chunks]
    # A conflict does not count at a position where some chunk continues like the passage.
    continued = {at for own in runs for run in own for at in range(run.start + 1, run.end)}
    covered: set[int] = set()
    holders, is_altered = set(), False
    for number, (chunk, own) in enumerate(zip(chunks, runs, strict=True)):
        shared = {at for run in own for at in range(run.start, run.end)}
        if not shared or len(shared) < min(_MIN_SHARED_WORDS, len(chunk.words) / 2, len(words) / 4):
            continue
        if any(at not in continued for run in own for at in _conflict_positions(words, chunk, run)):
            is_altered = True
        else:
            covered |= shared
            holders.add(number)
    return _Match(not is_altered and len(covered) > len(words) / 2, frozenset(holders), is_altered)
