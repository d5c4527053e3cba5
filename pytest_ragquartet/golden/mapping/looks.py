"""What a column's values look like, for the names that do not settle a role."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from pytest_ragquartet.golden.mapping.contents import members, text_of
from pytest_ragquartet.golden.mapping.literals import literal

_SAMPLE = 200
EXTENSION = r"\.(?:pdf|md|mdx|txt|html?|docx?|pptx?|xlsx?|csv|json|rst)"
FILE_NAME = re.compile(rf"https?://\S+|s3://.+|.{{1,200}}{EXTENSION}(#\S*)?", re.IGNORECASE)
# How people and data frames write "nothing here".
NOTHING = frozenset(
    {"nan", "n/a", "<na>", "null", "\\n", "-", "\u2013", "\u2014", "tbd", "tba", "todo"}
)
NO_LIST = NOTHING | {"none", "na"}
_NOT_YET = NO_LIST | {"pending", "not run", "?", "..."}
_ID = re.compile(r"[a-z]{1,20}[-_:#/]?\d[\w:#/-]*|\w+_\d+|[0-9a-f]{8}[0-9a-f-]{8,}")
_PLACE = re.compile(
    r"(\b(section|sec|chapter|ch|page|pp?|clause|article|paragraph|appendix|table)\b\.?|\u00a7)"
    rf"\s*\d|{EXTENSION}\b",
    re.IGNORECASE,
)
_IN_TITLES = frozenset({"and", "the", "for"})


def is_blank(value: object) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def is_placeholder(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() in _NOT_YET


def parsed_sample(values: Sequence[Any]) -> list[Any]:
    sample = [value for value in values[:_SAMPLE] if not is_placeholder(value)]
    parsed = [literal(value) if isinstance(value, str) else None for value in sample]
    return [given if found is None else found for given, found in zip(sample, parsed, strict=True)]


def most(values: Sequence[Any], test: Callable[[str], object]) -> bool:
    texts = [text_of(each) or "" for value in parsed_sample(values) for each in members(value)]
    return 2 * sum(bool(test(text.strip())) for text in texts) > len(texts)


def is_file(text: str) -> object:
    return FILE_NAME.fullmatch(text.rpartition("\n")[2])


def is_id(text: str) -> object:
    return " " not in text and (is_file(text) or _ID.fullmatch(text))


def _plain_words(text: str) -> int:
    """Those that a name or a title would have written with a capital."""
    words = (word.strip(".,!?") for word in text.split()[1:])
    return sum(w.isalpha() and len(w) > 2 and w == w.lower() and w not in _IN_TITLES for w in words)


def is_passage(text: str) -> object:
    if is_file(text):
        return False
    if len(text.split()) > 12 or re.search("[\u3002\uff0c]", text):
        return True
    # "Acme Inc." is no sentence.
    return text.endswith((".", "!", "?")) and _plain_words(text)


def is_prose(text: str) -> object:
    """A passage, or a part of a sentence."""
    return is_passage(text) or (not is_file(text) and _plain_words(text) > 1)


def is_place(text: str) -> object:
    """As "Section 4.2" and "Handbook, p. 12" are."""
    return len(text.split()) <= 8 and _plain_words(text) < 2 and _PLACE.search(text)
