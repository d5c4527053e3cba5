"""How large a pipeline's output is: the words of its context, and the tokens that it reports."""

import contextlib
import math
import re
from collections.abc import Iterable

from pytest_ragquartet.model import RagOutput
from pytest_ragquartet.pipelines.fields import field_of, first_field

# Scripts without spaces, with about how many characters make a word: Chinese and Japanese, then
# Thai, Lao, Tibetan, Burmese and Khmer.
_UNSPACED = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"), 2),
    (re.compile("[\u0e00-\u109f\u1780-\u17ff]"), 4),
)
_WIDE_PUNCTUATION = re.compile("[\u3000-\u303f\uff01-\uff0f\uff1a-\uff20]")

_USAGE = ("usage", "usage_metadata", "token_usage")
_HOLDS_USAGE = ("response_metadata", "metadata", "meta")
_TOTAL = ("total_tokens", "total_token_count", "totalTokens")
_PARTS = (
    ("input_tokens", "prompt_tokens"),
    ("output_tokens", "completion_tokens"),
    # Anthropic leaves these out of `input_tokens`, and gives no total.
    ("cache_creation_input_tokens",),
    ("cache_read_input_tokens",),
)


def context_words(output: RagOutput) -> int:
    return sum(_words(chunk.text) for chunk in output.contexts)


def _words(text: str) -> int:
    unspaced = 0
    if not text.isascii():
        for script, per_word in _UNSPACED:
            text, characters = script.subn(" ", text)
            unspaced += math.ceil(characters / per_word)
        text = _WIDE_PUNCTUATION.sub(" ", text)
    return unspaced + len(text.split())


def tokens_used(output: RagOutput) -> int | None:
    """The tokens in and out, or None if the output does not say."""
    if not output.metadata:
        return None
    for holder in (output.metadata, *map(output.metadata.get, _HOLDS_USAGE)):
        for name in _USAGE:
            # A field of the user's object may raise anything.
            with contextlib.suppress(Exception):
                if (tokens := _tokens(field_of(holder, name))) is not None:
                    return tokens
    return None


def _tokens(usage: object) -> int | None:
    if usage is None:
        return None
    if isinstance(usage, list | tuple) and not hasattr(usage, "_fields"):
        return _sum(map(_tokens, usage))
    total = _sum([first_field(usage, _TOTAL)])
    return total or _sum(first_field(usage, names) for names in _PARTS) or total


def _sum(values: Iterable[object]) -> int | None:
    counts = [
        int(value)
        for value in values
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 2**53
    ]
    return sum(counts) if counts else None
