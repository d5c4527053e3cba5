"""Estimates the tokens of a task from its text, and looks up their price."""

import json
import re
from functools import cache, lru_cache

from pytest_ragquartet.judgements import CheckClaims, ReadAnswer, Task
from pytest_ragquartet.judges.llm import prompts
from pytest_ragquartet.protocols import Estimate

_BYTES_A_TOKEN = 3.5
# What a provider adds: a chat template, and its own words about the schema.
_LIKELY_FRAMING, _MOST_FRAMING = 100, 1_000
# An explanation with its JSON, and for a verdict also a quote.
_READING, _VERDICT = 60, 70
_SENTENCE, _BYTES_A_CLAIM = 25, 80
# Tokenizers split at least this finely: words, three digits, runs of marks, three ideographs.
_PIECE = re.compile(
    r"[!-/:-@\[-`{-~]?[A-Za-z\x80-\u2e7f]+|[!-/:-@\[-`{-~]+|\d{1,3}|[^\x00-\u2e7f]{1,3}"
)
_FEWEST_TOKENS_A_PIECE = 0.9
# No context is this small, so a lower count is no count of the prompt.
_SMALLEST_CONTEXT = 256


def _bytes(text: str) -> int:
    return len(text.encode("utf-8", "replace"))


@cache
def _fixed_bytes(kind: str) -> int:
    return _bytes(prompts.system_prompt(kind) + json.dumps(prompts.SCHEMAS[kind]))


@cache
def _fixed_pieces(kind: str) -> int:
    return len(_PIECE.findall(prompts.system_prompt(kind)))


def estimate(task: Task) -> Estimate:
    sent = _fixed_bytes(task.kind) + _bytes(prompts.user_message(task))
    if isinstance(task, ReadAnswer):
        # The claims restate the answer, with its pronouns spelt out.
        reply = _READING + round(1.3 * _bytes(task.answer) / _BYTES_A_TOKEN)
    elif isinstance(task, CheckClaims):
        reply = _VERDICT * len(task.claims)
    else:
        claims = 1 + _bytes(task.reference) // _BYTES_A_CLAIM
        reply = (_VERDICT + _SENTENCE) * claims + _SENTENCE * len(task.passages)
    return Estimate(
        input_tokens=round(sent / _BYTES_A_TOKEN) + _LIKELY_FRAMING,
        output_tokens=reply,
        # No token is shorter than a byte.
        most_input_tokens=sent + _MOST_FRAMING,
    )


def was_cut(task: Task, tokens_read: int) -> bool:
    """Whether a server counted too few tokens for the prompt. Ollama gives no other sign."""
    if tokens_read < _SMALLEST_CONTEXT:
        return False
    pieces = _fixed_pieces(task.kind) + len(_PIECE.findall(prompts.user_message(task)))
    return tokens_read < _FEWEST_TOKENS_A_PIECE * pieces


@lru_cache(maxsize=4096)
def list_price(vendor: str, model: str, input_tokens: int, output_tokens: int) -> float | None:
    """The dollars for one request, or None if the table lacks the model."""
    # Slow to import, and a cached run needs no price.
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        return float(calc_price(usage, model, provider_id=vendor).total_price)
    except LookupError:
        return None
