"""Text without the differences that do not change what it says: case, spacing and punctuation."""

import html
import re
import unicodedata
from bisect import bisect_left
from functools import cached_property, lru_cache
from itertools import accumulate, islice
from operator import add

# Scripts in which words run together, or take endings. Each of their characters is a "word" here.
_LETTERS_OF_THAI = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = f"{_LETTERS_OF_THAI}\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Vowel signs and other marks, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
HAN_NUMBER = "[零一二两三四五六七八九十百千万亿]+"
SIGN = r"[%$+<>=\u00a2-\u00a5\u20a0-\u20bf\u2260\u2264\u2265]"
_WORD = re.compile(
    # The first is only a faster way to match most words.
    r"[a-z]++(?![^\0-\x7f])|"
    rf"(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+|(?:(?<![\w)%.-])(?:-\.?|\.))?\d+(?:[.,:/]\d+)*"
    rf"|{HAN_NUMBER}|[{_UNSPACED}]|{SIGN}"
)
# A citation such as "[3]", a word, a number or any other character.
_TOKEN = re.compile(
    rf"\[\^?\d{{1,3}}(?:, ?\d{{1,3}})*\]|(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+|\d+(?:[.,]\d+)*|\S"
)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff]")
_PLAIN_MARKS = str.maketrans("\u2010\u2012\u2014\u2018\u201c\u201d\u201e", '---\'"""')
NEGATIONS = frozenset(
    ("no", "not", "never", "cannot", "without", "non", "neither", "nor", "不", "没", "非", "未")
)
_MARKUP = re.compile(
    r"</?(?:a|b|i|u|p|em|br|li|ul|ol|td|th|tr|h\d|div|span|code|mark|strong)(?: [^<>]{0,300})?/?>"
    r"|\]\([^\s()]{1,500}\)|\[(?<=[.,;:!?\s]\[)\d{1,3}\]|^[ \t]*(?:> ?)+(?![\d=])",
    re.MULTILINE,
)
# NFKC would join fractions and superscripts to the number before them.
_NEEDS_SPACE = re.compile(
    "(?=[\u00bc-\u00be\u2150-\u215e])|(?<=\\d)(?=[\u00b2\u00b3\u00b9\u2070-\u2079])"
)
_REPLACEMENTS = str.maketrans("\u2122\uff0c\u2212\u2013\u2019\u0130\u0131", " ;--'ii")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_PAUSE = re.compile("[.!?,;:\u3002\u3001|]|\n")
_NUMBER_BY_A_NUMBER = re.compile(r"(\d) (?=[-.]*\d)")
_HEADING_LINES = 3
# Put between two numbers, so that "3-5" does not match "35".
BETWEEN_NUMBERS = "#"


def _plain(text: str) -> str:
    return _folded(_MARKUP.sub(" ", text))


def _folded(text: str) -> str:
    text = html.unescape(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _NEEDS_SPACE.sub(" ", text).translate(_REPLACEMENTS))
    return _THOUSANDS.sub("", text.casefold().replace("\u2044", "/").replace("n't", " not"))


def words_of(text: str) -> list[str]:
    return _WORD.findall(_plain(text))


@lru_cache(maxsize=256)
def word_set(text: str) -> frozenset[str]:
    """For an answer's claims and sentences, each of which is compared with many others."""
    return frozenset(words_of(text))


def tokens_of(text: str) -> list[str]:
    """Unlike `words_of`, this keeps punctuation and markup, as in "C#" or a link's address."""
    return _TOKEN.findall(_folded(_INVISIBLE.sub("", text)).translate(_PLAIN_MARKS))


def _marked(words: list[str]) -> list[str]:
    return _NUMBER_BY_A_NUMBER.sub(rf"\1{BETWEEN_NUMBERS} ", " ".join(words)).split()


class PlainText:
    """A normalised text. Positions refer to `letters`: its words joined without spaces."""

    def __init__(self, text: str, document: object = None) -> None:
        self.text = text
        self.document = document
        self._plain = _plain(text)
        self.words = _WORD.findall(self._plain)
        self._marked = _marked(self.words)
        self.letters = "".join(self._marked)

    @property
    def size(self) -> float:
        """The length, roughly in English words."""
        if self.letters.isascii():
            return len(self.words)
        thai, unspaced = (
            len(re.findall(f"[{s}]", self.letters)) for s in (_LETTERS_OF_THAI, _UNSPACED)
        )
        return len(self.words) - unspaced / 2 - thai / 3

    @cached_property
    def starts(self) -> list[int]:
        """The position of each word, and then of the text's end."""
        return [0, *accumulate(map(len, self._marked))]

    @cached_property
    def word_edges(self) -> set[int]:
        return {*self.starts, *map(add, self.starts, map(len, self.words))}

    @cached_property
    def pauses(self) -> set[int]:
        """Where punctuation or a line break stood."""
        gaps = _WORD.split(self._plain)
        return {at for at, gap in zip(self.starts, gaps, strict=True) if _PAUSE.search(gap)}

    def is_negated_at(self, position: int) -> bool:
        index = bisect_left(self.starts, position)
        return index > 0 and self.words[index - 1] in NEGATIONS and position not in self.pauses

    @cached_property
    def beginnings(self) -> list[int]:
        """Where a chunk's own text may begin: many have a heading put before it."""
        breaks = islice(re.finditer(r"\S\s*\n|: ", self.text[:500]), _HEADING_LINES)
        counts = (len(words_of(self.text[: found.end()])) for found in breaks)
        return [0, *(self.starts[count] for count in counts if count < len(self.starts))]
