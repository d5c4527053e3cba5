"""Estimates the tokens of a task from its text, and looks up their price."""

import json
import re
from functools import lru_cache
from typing import Any

from pytest_ragquartet.judges.llm.messages import system_prompt, user_message
from pytest_ragquartet.protocols import Estimate
from pytest_ragquartet.tasks import Task
from pytest_ragquartet.tasks.parts import BYTES_PER_TOKEN, byte_count

# The tokens that a provider adds: a chat template, and its own words about the schema.
_LIKELY_FRAMING, _MOST_FRAMING = 100, 1_000
# Tokenizers split at least this finely: words, three digits, runs of marks, three ideographs.
_PIECE = re.compile(
    r"[!-/:-@\[-`{-~]?[A-Za-z\x80-\u2e7f]+|[!-/:-@\[-`{-~]+|\d{1,3}|[^\x00-\u2e7f]{1,3}"
)
_FEWEST_TOKENS_PER_PIECE = 0.9
# No model has a smaller context, so a server that reports fewer tokens has not cut the prompt.
_SMALLEST_CONTEXT = 256


def estimate(task: Task[Any], notes: str) -> Estimate:
    sent = byte_count(system_prompt(task, notes) + json.dumps(task.schema) + user_message(task))
    return Estimate(
        input_tokens=round(sent / BYTES_PER_TOKEN) + _LIKELY_FRAMING,
        output_tokens=task.output_tokens(),
        # No token is shorter than a byte.
        most_input_tokens=sent + _MOST_FRAMING,
    )


def was_cut(task: Task[Any], notes: str, tokens_read: int) -> bool:
    """Whether the server cut the prompt. With Ollama, a low token count is the only sign."""
    if tokens_read < _SMALLEST_CONTEXT:
        return False
    pieces = len(_PIECE.findall(f"{system_prompt(task, notes)} {user_message(task)}"))
    return tokens_read < _FEWEST_TOKENS_PER_PIECE * pieces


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
