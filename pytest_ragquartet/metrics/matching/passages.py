"""Finds most of a gold passage in retrieved chunks, unless they say it otherwise."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pytest_ragquartet.metrics.matching.plain_text import HAN_NUMBER, NEGATIONS, SIGN, Wording
from pytest_ragquartet.metrics.matching.quotes import Sighting

_FEWEST_WORDS, _MOST_WORDS_OF_A_SENTENCE = 25, 120
# The end of a line or a sentence, but not the dot of "St. Louis" or "J. Smith".
_BREAK = re.compile(
    r"\S\s*\n\s*\S|(?:\b[^\W\d]{4,}|\b[a-z]{2,}|\d|[ )\"])[.!?][)\"]?\s+[^\Wa-z\d]|\u3002."
)
# So many words in a row are no stock phrase, and so many in all are no coincidence.
_RUN, _SUBSTANTIAL = 5, 20
_NUMBER_WORDS = re.compile(
    rf"{HAN_NUMBER}|{SIGN}|[-.]*\d.*"
    r"|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion"
)
# How far past the end of a run a difference is looked for, as in "is | ALSO NOT | free".
_REACH = 2


def is_passage(quote: Wording) -> bool:
    """As opposed to a sentence or a phrase, which must be found whole."""
    size = quote.size
    return size > _MOST_WORDS_OF_A_SENTENCE or (
        size >= _FEWEST_WORDS and _BREAK.search(quote.text.strip()) is not None
    )


class _Run(NamedTuple):
    """Words that a passage and a chunk share, and where they start in each."""

    start: int
    end: int
    in_chunk: int


def _runs(passage: Sequence[str], chunk: Sequence[str]) -> Iterator[_Run]:
    places: dict[tuple[str, ...], list[int]] = {}
    for at in range(len(chunk) - _RUN + 1):
        places.setdefault(tuple(chunk[at : at + _RUN]), []).append(at)
    for start in range(len(passage) - _RUN + 1):
        # A few are enough, and text that repeats itself would take quadratic time.
        for at in places.get(tuple(passage[start : start + _RUN]), [])[:8]:
            if not (start and at and passage[start - 1] == chunk[at - 1]):
                size, most = _RUN, min(len(passage) - start, len(chunk) - at)
                while size < most and passage[start + size] == chunk[at + size]:
                    size += 1
                yield _Run(start, start + size, at)


def _clash(wanted: Sequence[str], got: Sequence[str]) -> bool:
    """Whether two ways to go on differ in a number or a negation."""
    if not wanted:
        return False
    numbers = [list(filter(_NUMBER_WORDS.fullmatch, words))[:1] for words in (wanted, got)]
    other_number = all(numbers) and numbers[0] != numbers[1]
    return other_number or NEGATIONS.isdisjoint(wanted) != NEGATIONS.isdisjoint(got)


def _clash_at_border(
    wanted: Sequence[str], got: Sequence[str], is_cut: Callable[[str, str], bool]
) -> bool:
    """The same, but the last word of a chunk may be a piece of the wanted one: "no" of "note"."""
    if 0 < len(got) <= min(_REACH, len(wanted)) and is_cut(wanted[len(got) - 1], got[-1]):
        got = got[:-1]
    return _clash(wanted[: min(_REACH, len(got))], got[:_REACH])


def _clashes(passage: Sequence[str], chunk: Wording, run: _Run) -> Iterator[int]:
    """The ends of the run at which the chunk says something else."""
    start, end, at = run
    after, words = at + end - start, chunk.words
    if _clash_at_border(
        passage[end : end + _REACH], words[after : after + _REACH + 1], str.startswith
    ):
        yield end
    before, behind = passage[:start][::-1], words[max(0, at - _REACH - 1) : at][::-1]
    if _clash_at_border(before, behind, str.endswith) or (
        not start and chunk.is_negated_at(chunk.starts[at])
    ):
        yield start


def find_passage(passage: Wording, chunks: Sequence[Wording]) -> Sighting:
    words = passage.words
    runs = [list(_runs(words, chunk.words)) for chunk in chunks]
    # Where some chunk goes on as the passage does, another that does not is only a look-alike.
    bridged = {at for own in runs for run in own for at in range(run.start + 1, run.end)}
    covered: set[int] = set()
    holders, is_altered = set(), False
    for number, (chunk, own) in enumerate(zip(chunks, runs, strict=True)):
        shared = {at for run in own for at in range(run.start, run.end)}
        if not shared or len(shared) < min(_SUBSTANTIAL, len(chunk.words) / 2, len(words) / 4):
            continue
        if any(at not in bridged for run in own for at in _clashes(words, chunk, run)):
            is_altered = True
        else:
            covered |= shared
            holders.add(number)
    return Sighting(not is_altered and len(covered) > len(words) / 2, frozenset(holders))
