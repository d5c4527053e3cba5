"""The hash behind every stored id and cache key. A change here voids what users have stored."""

import hashlib
import json

_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def portable(text: str) -> str:
    """A Windows checkout must find what was recorded elsewhere."""
    return text.replace("\r\n", "\n")


def digest(value: object) -> str:
    """32 hex digits that depend on a JSON value alone. Stored ids and cache keys rest on it."""
    return hashlib.sha256(_canonical_json(value).encode()).hexdigest()[:32]
