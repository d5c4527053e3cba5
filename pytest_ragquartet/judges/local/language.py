"""Keeps text that the models cannot read from getting a confident score."""

import unicodedata

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.text import shorten

USE_CLAUDE = 'Use the Claude judge (judge = "claude-haiku-4-5") for this set.'

# A Chinese, Japanese or Korean character says about as much as this many letters.
_WIDE_WEIGHT = 3


def require_readable(text: str, what: str) -> None:
    """Raise unless `text` is mostly in the Latin script. A foreign name or symbol may stay."""
    latin = other = 0
    for letter in filter(str.isalpha, unicodedata.normalize("NFKC", text)):
        if unicodedata.name(letter, "").startswith("LATIN"):
            latin += 1
        else:
            other += _WIDE_WEIGHT if unicodedata.east_asian_width(letter) == "W" else 1
    if other > max(latin, 1):
        raise RowError(
            f"The embedded judge reads English only, and {what} is in another script: "
            f'"{shorten(text, 40)}". {USE_CLAUDE}'
        )
