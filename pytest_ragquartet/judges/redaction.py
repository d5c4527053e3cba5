"""Keeps credentials out of messages: servers and HTTP libraries quote what they were sent."""

import re
from collections.abc import Iterable, Mapping

from pytest_ragquartet.credentials import masked
from pytest_ragquartet.text import shorten

# A gateway may take its key under any name, so every other header counts as secret.
_PUBLIC_HEADER = re.compile(
    r"host|accept.*|connection|content-.*|user-agent|x-stainless-.*|anthropic-version", re.I
)
_SCHEMES = {"Bearer", "Basic"}
# Hiding anything shorter would only garble the message.
_SHORTEST = 4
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
    """One short line. It is cut last, lest half of a secret survive."""
    return shorten(_KEY_SHAPED.sub("[key]", masked(text, secrets, _SHORTEST)), 300)
