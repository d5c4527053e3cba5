"""Checks that a judge's evidence comes from the passages, without asking it to copy perfectly."""

import re
import unicodedata

# Models drop markup, links and footnote marks as they quote, and undo escapes.
_SHARE_OF_WORDS = 0.8
_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")


def _plain(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3})", "", unicodedata.normalize("NFKC", text).casefold())


def is_quote_from(quote: str, passage: str) -> bool:
    """Whether `passage` has every number of `quote`, and nearly all of its words."""
    quote, passage = _plain(quote), _plain(passage)
    words, numbers = _WORD.findall(quote), set(_NUMBER.findall(quote))
    if not words and not numbers:
        return quote.strip() == passage.strip()
    found = sum(word in passage for word in words)
    return found >= _SHARE_OF_WORDS * len(words) and numbers <= set(_NUMBER.findall(passage))
