"""Compares two answers word by word, so that a person can read the result."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain, groupby
from typing import NamedTuple

from pytest_ragquartet.text import shorten

# Chinese, Japanese and Thai have no spaces, so each of their characters is a word here.
_UNSPACED = "\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uff00-\uffef"
_THAI_MARKS = "\u0e31\u0e34-\u0e3a\u0e47-\u0e4e"
_LETTERS = rf'[^\s.,;:!?()"{_UNSPACED}]+'
_WORD = re.compile(rf"\s*(?:{_LETTERS}(?:[.,:]{_LETTERS})*|\S[{_THAI_MARKS}]*)")
_FULL_STOPS = (".", "!", "?", "\u3002", "\uff01", "\uff1f")
# Comparing takes quadratic time.
_MOST_PARTS = 1000
_WORDS_AROUND = 4

# Each word has the space that came before it.
Words = list[str]
# Words, after "-" if they were removed, "+" if they were added and "" if they stayed.
Edit = tuple[str, Words]


class _Piece(NamedTuple):
    is_same: bool
    was: Words
    now: Words

    @property
    def size(self) -> int:
        return max(len(self.was), len(self.now))


def _sentences(words: Words) -> list[Words]:
    sentences: list[Words] = []
    for word in words:
        if not sentences or "\n" in word or sentences[-1][-1].endswith(_FULL_STOPS):
            sentences.append([])
        sentences[-1].append(word)
    return sentences


def _matched(was: Sequence[Words], now: Sequence[Words]) -> Iterator[_Piece]:
    old, new = ([tuple(map(str.strip, part)) for part in side] for side in (was, now))
    # `autojunk` skips the parts that occur often, which keeps a long text fast.
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _MOST_PARTS)
    for how, a, b, c, d in matcher.get_opcodes():
        yield _Piece(how == "equal", [*chain(*was[a:b])], [*chain(*now[c:d])])


def _pieces(was: Words, now: Words) -> Iterator[_Piece]:
    """Whole sentences are matched first, and then the words of the others."""
    for piece in _matched(_sentences(was), _sentences(now)):
        if piece.is_same:
            yield piece
            continue
        found = _joined(list(_matched([[w] for w in piece.was], [[w] for w in piece.now])))
        yield from [piece] if _is_rewritten(found) else found


def _joined(pieces: Sequence[_Piece]) -> list[_Piece]:
    """A word or two between two longer changes are there by chance, and join those changes."""

    def stays(at: int) -> bool:
        piece, is_inside = pieces[at], 0 < at < len(pieces) - 1
        around = min(pieces[at - 1].size, pieces[at + 1].size) if is_inside else 0
        return piece.is_same and piece.size >= min(around, 3)

    runs = ((same, [pieces[n] for n in run]) for same, run in groupby(range(len(pieces)), stays))
    return [
        _Piece(same, [w for p in run for w in p.was], [w for p in run for w in p.now])
        for same, run in runs
    ]


def _is_rewritten(pieces: Sequence[_Piece]) -> bool:
    """Whether less than half of the shorter text stayed."""
    kept = sum(piece.size for piece in pieces if piece.is_same)
    return 2 * kept < min(sum(len(p.was) for p in pieces), sum(len(p.now) for p in pieces))


def word_edits(old: str, new: str) -> Iterator[Edit]:
    # A first word gets a space too, since the other text's words may come before it.
    was, now = (_WORD.findall(f" {text.strip()}") for text in (old, new))
    for piece in _joined(list(_pieces(was, now))):
        edits = [("", piece.now)] if piece.is_same else [("-", piece.was), ("+", piece.now)]
        yield from (edit for edit in edits if edit[1])


def short_edits(old: str, new: str, around: int) -> Iterator[tuple[str, str]]:
    """The edits as texts. Of what stayed, only `around` words are kept beside each change."""
    edits = list(word_edits(old, new))
    for position, (mark, words) in enumerate(edits):
        head = words[:around] if position else []
        tail = words[-around:] if position < len(edits) - 1 else []
        is_cut = not mark and len(words) > len(head) + len(tail) + 1
        text = "".join([*head, " ...", *tail] if is_cut else words)
        yield mark, text if position else text.lstrip()


def word_diff(old: str, new: str) -> str:
    """In the notation of `git diff --word-diff`, without most of what stayed."""
    parts = []
    for mark, text in short_edits(old, new, _WORDS_AROUND):
        space = " " if text[0].isspace() else ""
        form = {"-": "[-{}-]", "+": "{{+{}+}}"}.get(mark)
        parts.append(space + form.format(shorten(text, 140)) if form else text)
    return shorten("".join(parts), 300)
