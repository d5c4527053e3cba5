"""Text without the differences that do not change what it says: case, spacing and punctuation."""

import re
import unicodedata
from functools import cached_property
from itertools import accumulate

# Scripts that put no spaces between words. Each of their characters counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Vowel signs and other marks, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(
    rf"(?:(?<![^\s(])-)?\d+(?:[.,:/]\d+)*|[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+"
    r"|[%$+<>=\u00a2-\u00a5\u20a0-\u20bf\u2260\u2264\u2265]"
)
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_HEADING_LINES = 3


def words_of(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-")
    return _WORD.findall(_THOUSANDS.sub("", plain))


class Wording:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = words_of(text)
        self.letters = "".join(self.words)

    @cached_property
    def word_edges(self) -> set[int]:
        """Positions in `letters`."""
        return {0, *accumulate(map(len, self.words))}

    @cached_property
    def beginnings(self) -> list[int]:
        """Where in `letters` a chunk's own text may begin: many have a heading put before it."""
        lines = [line for line in self.text.split("\n", 2 * _HEADING_LINES)[:-1] if line.strip()]
        sizes = (sum(map(len, words_of(line))) for line in lines[:_HEADING_LINES])
        return [0, *accumulate(sizes)]
