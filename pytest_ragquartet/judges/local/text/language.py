"""Keeps text that the models cannot read from getting a confident score."""

import re
import threading
import unicodedata
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.text import shorten

USE_CLAUDE = 'Use the Claude judge (judge = "claude-haiku-4-5") for this set.'

# A Chinese, Japanese or Korean character says about as much as this many letters.
_WIDE_WEIGHT = 3

_CODE = re.compile(r"```.*?```|`[^`\n]*`|(?<!\S)\S*(?:\w[_/\\@=.(]\w|[a-z][A-Z]|--)\S*", re.DOTALL)
# Names with particles are cut to their first word, and quoted titles are dropped.
_NAME = re.compile(
    r"\b([A-Z]\w+)(?: (?:van|von|der|den|de|del|della|di|da|du|la|aan|ibn))+ [A-Z]\w+"
    r'|(?<=\w )"[^"\n]{1,60}"'
)
_WORD = re.compile(r"[^\W\d_]+")
# Common in English, and no common word of another language, as "in", "is" or "was" would be.
_ENGLISH = re.compile(
    "the|and|that|with|this|these|from|you|your|what|which|who|when|where|why|how|does|have|has"
    "|were|been|can|cannot|not|it|its|they|their|there|would|should|about|of|for|she|if"
    "|said|wrote|called|named|known|means|after|before|only|must"
)
_ENGLISH_SHARE = 0.12
# How much likelier than English the other language must be, in log-odds.
_LEAD = 15
_LEAD_OF_FRAGMENT = 35
_LEAD_PER_WORD = 3
_SENTENCE_WORDS = 4
_LOADING = threading.Lock()


def require_readable(text: str, what: str) -> None:
    """Raise unless `text` is mostly English. A foreign name, code or a symbol may stay."""
    if _is_in_another_script(text):
        fault = "is in another script"
    elif _is_in_another_language(text):
        fault = "seems to be in another language"
    else:
        return
    raise RowError(
        f'The embedded judge reads English only, and {what} {fault}: "{shorten(text, 40)}". '
        f"{USE_CLAUDE}"
    )


def _is_in_another_script(text: str) -> bool:
    latin = other = 0
    for letter in filter(str.isalpha, unicodedata.normalize("NFKC", text)):
        if letter.isascii() or unicodedata.name(letter, "").startswith("LATIN"):
            latin += 1
        else:
            other += _WIDE_WEIGHT if unicodedata.east_asian_width(letter) == "W" else 1
    return other > max(latin, 1)


def _is_in_another_language(text: str) -> bool:
    prose = _NAME.sub(r"\1", _CODE.sub(" ", unicodedata.normalize("NFC", text)))
    words = _WORD.findall(prose)
    english = [word for word in words if _ENGLISH.fullmatch(word.lower())]
    if len(english) >= _ENGLISH_SHARE * len(words):
        return False
    # Capitalised words may all be names, so the others must look foreign too.
    uncapitalised = [word for word in words if not word.istitle()]
    if not uncapitalised:
        return False
    lead = _LEAD if len(words) >= _SENTENCE_WORDS else _LEAD_OF_FRAGMENT
    return (
        _lead_over_english(words) >= max(lead, _LEAD_PER_WORD * len(words))
        and _lead_over_english(uncapitalised) > len(words) - len(uncapitalised) + 1
    )


def _lead_over_english(words: list[str]) -> float:
    with _LOADING:
        identifier = _identifier()
    scores = dict(identifier.rank(" ".join(words)))
    return float(max(scores.values()) - scores["en"])


@cache
def _identifier() -> LanguageIdentifier:
    """Loaded only when a text is in doubt, since that takes most of a second."""
    return LanguageIdentifier.from_model_file(MODEL_FILE)
