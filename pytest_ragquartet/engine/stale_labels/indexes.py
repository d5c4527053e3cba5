"""Look-ups in the documents whose cost does not grow with the number of documents."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import log
from pathlib import PurePosixPath

from pytest_ragquartet.metrics.matching.near import are_near_names, name_words, telling_file_name
from pytest_ragquartet.metrics.matching.plain_text import PlainText

# How many of the best pages are read closely.
_CANDIDATES = 12
# Pages are indexed in parts, or a long one would have the words of every label.
_PART_WORDS = 200
# A word in more parts than this only adds to the score of those that rarer words found.
_MOST_PARTS = 300
# Each page's letters are cut into blocks of this length.
_BLOCK = 8
_HALF = 1 << 32


def _key(block: str) -> int:
    return hash(block) % _HALF * _HALF


class TextIndex:
    def __init__(self, pages: Iterable[str]) -> None:
        self.letters: list[str] = []
        self._page_of_part: list[int] = []
        self._parts_with: defaultdict[str, list[int]] = defaultdict(list)
        for number, text in enumerate(map(PlainText, pages)):
            self.letters.append(text.letters)
            for start in range(0, len(text.words), _PART_WORDS):
                part = len(self._page_of_part)
                self._page_of_part.append(number)
                for word in set(text.words[start : start + _PART_WORDS]):
                    self._parts_with[word].append(part)

    def best_pages(self, text: PlainText) -> list[int]:
        """By the words that they share with the text. A rare word counts for more."""
        scores: dict[int, float] = {}
        lists = (self._parts_with.get(word, []) for word in dict.fromkeys(text.words))
        for parts in sorted(filter(None, lists), key=len):
            weight = log(1 + len(self._page_of_part) / len(parts))
            if len(parts) > _MOST_PARTS and scores:
                scores = dict(Counter(scores).most_common(_MOST_PARTS))
                parts = [part for part in scores if _is_in(parts, part)]
            for part in parts[:_MOST_PARTS]:
                scores[part] = scores.get(part, 0) + weight
        best = Counter(scores).most_common(_CANDIDATES)
        return list(dict.fromkeys(self._page_of_part[part] for part, _ in best))

    @cached_property
    def _blocks(self) -> Sequence[int]:
        """Sorted numbers, each a block's key plus its page. They need far less room than a dict."""
        blocks = (
            _key(letters[at : at + _BLOCK]) + page
            for page, letters in enumerate(self.letters)
            for at in range(0, len(letters), _BLOCK)
        )
        return array("Q", sorted(blocks))

    def _entries(self, block: str) -> range:
        key = _key(block)
        return range(bisect_left(self._blocks, key), bisect_left(self._blocks, key + _HALF))

    def pages_with(self, letters: str) -> list[int]:
        """All pages that have exactly these letters."""
        pages: Iterable[int] = range(len(self.letters))
        # A shorter text may hold no whole block.
        if len(letters) >= 2 * _BLOCK - 1:
            found: set[int] = set()
            # Wherever the text starts on a page, one of these shifts cuts it as the page was cut.
            for shift in range(_BLOCK):
                starts = range(shift, len(letters) - _BLOCK + 1, _BLOCK)
                rarest = min((self._entries(letters[at : at + _BLOCK]) for at in starts), key=len)
                found.update(self._blocks[entry] % _HALF for entry in rarest)
            pages = sorted(found)
        return [page for page in pages if letters in self.letters[page]]


def _is_in(ordered: Sequence[int], number: int) -> bool:
    at = bisect_left(ordered, number)
    return at < len(ordered) and ordered[at] == number


class NameIndex:
    """Near names have the same file name, or one has all the words of the other."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._with_word: defaultdict[str, list[int]] = defaultdict(list)
        # Each name by its rarest word, and by its file name.
        self._by_key: defaultdict[str, list[int]] = defaultdict(list)
        for number, name in enumerate(self._names):
            for word in name_words(name):
                self._with_word[word].append(number)
        for number, name in enumerate(self._names):
            for key in (self._rarest_word(name), PurePosixPath(name).name):
                self._by_key[key].append(number)

    def _rarest_word(self, name: str) -> str:
        return min(name_words(name), key=lambda word: len(self._with_word[word]), default="")

    def near(self, name: str) -> str | None:
        numbers = set(self._with_word[self._rarest_word(name)])
        keys = filter(None, (*name_words(name), telling_file_name(name)))
        numbers.update(*(self._by_key[key] for key in keys))
        others = (self._names[number] for number in sorted(numbers))
        return next((other for other in others if are_near_names(name, other)), None)
