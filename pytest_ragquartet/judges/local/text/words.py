"""What two texts can be compared by: their terms, their numbers and their exact wording."""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

import snowballstemmer

AUXILIARY = (
    "(?:am|is|are|was|were|do|does|did|has|have|had|can|cannot|could|may|might|must|shall|should"
    "|will|would|[a-z]+n't)"
)
_FUNCTION_WORD = re.compile(
    f"{AUXILIARY}|be|been|being|an?|the|and|or|but|if|so|as|than|then|also|too|very|just|not|no|yes"
    "|of|to|in|on|at|by|for|from|with|about|into|per|up|out|some|any|such|there|here|please"
    "|i|me|my|we|us|our|you|your|he|him|his|she|her|it|its|they|them|their|this|that|these|those"
    "|what|which|who|whom|whose|when|where|why|how|many|much|[a-z]"
)
_NUMERAL = r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_WORD = re.compile(rf"{_NUMERAL}|[^\W\d_]+(?:'t)?")
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+")
_CODE_OR_ADDRESS = re.compile(r"`([^`]+)`|(?:https?://(?:www\.)?|www\.)(\S+)|(\S+@\S+\.\w+)")
_LITERAL = re.compile(r"-{0,2}\w+(?:[-./@]\w+)*")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)\b")

_SMALL = re.findall(
    r"\w+",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen",
)
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = re.findall(r"\w+", "first second third fourth fifth sixth seventh eighth ninth tenth")
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL)},
    **{word: 10 * value for value, word in enumerate(_TENS, 2)},
}
_SPELLED = "|".join([*_VALUES, *_SCALES])
_NUMBER = re.compile(rf"(?:{_NUMERAL}|\b(?:{_SPELLED})\b)(?:[ -](?:and )?(?:{_SPELLED})\b)*")
# Part of a name, as in "MP3" or "2D", a pointer, as in "passage 2", or the answer's own size.
_LABEL = re.compile(
    r"(?<=[a-z])\d\b(?![.,]\d)|\b\dd\b|(?<=\bhere are )\d+|\d+ words(?: or \w+)?:$"
    r"|\b(?:passage|question|document|source)s?(?: id)? \d\b(?:(?:,| and|, and) \d\b)*"
)
# "17:30" is also half past five.
_HOUR = re.compile(r"\b([01]?\d|2[0-4]):[0-5]")
_UNIT = re.compile(
    r"[ -](?:business |working )?(?:second|minute|hour|day|week|month|year|percent|dollar|euro)"
)


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def terms(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning."""
    words = _WORD.findall(_CLITIC.sub("", text.lower()))
    return frozenset(
        str(_VALUES[word]) if word in _VALUES else _stem(word.replace(",", ""))
        for word in words
        if not _FUNCTION_WORD.fullmatch(word)
    )


def compounds(text: str) -> frozenset[str]:
    """The terms that neighbouring words would make if they were written as one."""
    pairs = pairwise(re.findall(r"\w+", text.lower()))
    return terms(" ".join(a + b for a, b in pairs if (a + b).isalpha()))


def names(text: str) -> frozenset[str]:
    """The terms that are capitalised in the middle of a sentence."""
    return terms(" ".join(_NAME.findall(text)))


def literals(text: str) -> list[str]:
    """The words of code and the addresses, which are of use only when they are exact."""
    marked = " ".join(map("".join, _CODE_OR_ADDRESS.findall(text)))
    return list(dict.fromkeys(_LITERAL.findall(marked)))


def _values(phrase: str) -> list[Decimal]:
    """The numbers in a run such as "two hundred and five", "1.5 million" or "five and six"."""
    values: list[Decimal] = []
    scale = 0
    for word in re.split("[ -]", phrase):
        if word in _SCALES:
            scale = _SCALES[word]
            values[-1:] = [(values[-1] if values else Decimal(1)) * scale]
        elif word != "and":
            value = Decimal(_VALUES.get(word, word.replace(",", "")))
            if value < scale:
                values[-1] += value
            else:
                values.append(value)
            scale = 10 if word in _TENS else 0
    return values


def numbers(text: str) -> frozenset[Decimal]:
    """Every number that the text gives, in digits or in words."""
    lower = text.lower()
    ordinals = [Decimal(n) for n, word in enumerate(_ORDINALS, 1) if word in lower]
    ones = [Decimal(1)] if re.search(rf"\b(?:an?|per|each|every){_UNIT.pattern}", lower) else []
    cardinals = [value for run in _NUMBER.findall(lower) for value in _values(run)]
    hours = [Decimal(int(hour) % 12 or 12) for hour in _HOUR.findall(lower)]
    return frozenset([*ordinals, *ones, *cardinals, *hours])


def figures(text: str) -> frozenset[Decimal]:
    """The numbers that need a source: not a mere count of things, as in "there are two ways"."""
    lower = _LABEL.sub(" ", text.lower())
    return frozenset(
        value
        for run in _NUMBER.finditer(lower)
        if run[0][0].isdigit() or _UNIT.match(lower, run.end())
        for value in _values(run[0])
        # The minutes of "9:00" say nothing that "9" does not.
        if run[0] != "00"
    )


def wording(text: str) -> str:
    """The text without its case, spacing, quotation marks and full stop."""
    return " ".join(re.findall(r"\w+(?:'t)?|[^\w\s\"'`]", text.lower())).rstrip(" .!")
