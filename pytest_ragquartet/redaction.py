"""Keeps keys out of messages: pipelines, servers and HTTP libraries quote what they were sent."""

import os
import re
from collections.abc import Iterable, Mapping

from pytest_ragquartet.text import shorten

_KEY_VARIABLE = re.compile(r"(ANTHROPIC|OPENAI|AWS)_\w*(KEY|TOKEN)(_BEDROCK)?")
# Shorter values are not hidden, because they also occur in ordinary words. The limit is lower in a
# server's error message, which often quotes the request and is never scored.
MIN_SECRET_IN_TEXT, MIN_SECRET_IN_MESSAGE = 8, 4


def masked(text: str, secrets: Iterable[str], shortest: int) -> str:
    """Hides the longest secrets first, because one secret may contain another."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, "[key]")
    return text


def without_credentials(text: str) -> str:
    keys = (value.strip() for name, value in os.environ.items() if _KEY_VARIABLE.fullmatch(name))
    return masked(text, keys, MIN_SECRET_IN_TEXT)


# A gateway may take its key under any name, so every other header counts as secret.
_PUBLIC_HEADER = re.compile(
    r"host|accept.*|connection|content-.*|user-agent|x-stainless-.*|anthropic-version", re.I
)
_SCHEMES = {"Bearer", "Basic"}
# Also catches a key that the server has masked in part.
_KEY_SHAPED = re.compile(r"\bsk-[\w*-]{6,}")


def secrets_in(headers: Mapping[str, object]) -> list[str]:
    return [
        part
        for name, value in headers.items()
        if isinstance(value, str) and not _PUBLIC_HEADER.fullmatch(name)
        for part in value.split()
        if part not in _SCHEMES
    ]


def redacted(text: str, secrets: Iterable[str]) -> str:
    """One short line. Secrets are hidden before it is cut, so that no part of one is left."""
    return shorten(_KEY_SHAPED.sub("[key]", masked(text, secrets, MIN_SECRET_IN_MESSAGE)), 300)
