"""Keeps keys out of messages. A pipeline often shares the judge's, and may quote it."""

import os
import re
from collections.abc import Iterable

_NAME = re.compile(r"(ANTHROPIC|OPENAI|AWS)_\w*(KEY|TOKEN)(_BEDROCK)?")
# Hiding anything shorter would only garble the message.
_SHORTEST = 8


def masked(text: str, secrets: Iterable[str], shortest: int) -> str:
    """The longest go first, as one secret may hold another."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, "[key]")
    return text


def without_credentials(text: str) -> str:
    keys = (value.strip() for name, value in os.environ.items() if _NAME.fullmatch(name))
    return masked(text, keys, _SHORTEST)
