"""The hash for stored ids and cache keys. Changing it makes users' stored files out of date."""

import hashlib
import json

_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def portable(text: str) -> str:
    """Uses Unix line ends, so that a text has the same hash on Windows."""
    return text.replace("\r\n", "\n")


def digest_of_texts(*texts: str) -> str:
    """Like `digest`, and several times faster. It is for what every row of a run needs."""
    joined = "\0".join(texts).encode("utf-8", "surrogatepass")
    return hashlib.sha256(joined).hexdigest()[:32]


def digest(value: object) -> str:
    """32 hex digits that depend only on the JSON value."""
    return hashlib.sha256(_canonical_json(value).encode()).hexdigest()[:32]
