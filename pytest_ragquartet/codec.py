"""Turns our dataclasses into JSON values and back, for every file and every message to a worker.

Reading checks the types, ignores unknown fields and fills in defaults. So give each new field a
default, and older files still open.
"""

import json
from typing import Any, TypeVar

import msgspec

from pytest_ragquartet.overflow import OnDisk

T = TypeVar("T")

# What reading a value of the wrong shape can raise.
UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def encode(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=_from_disk)


def _from_disk(value: object) -> object:
    if not isinstance(value, OnDisk):
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return value.load()


def decode(kind: type[T], value: object) -> T:
    """Raises `ValueError`, with the place of the wrong field."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


def as_plain_json(value: object) -> Any:
    """Any object of the user's as a JSON value. What JSON cannot hold becomes its type's name."""

    def describe(unknown: Any) -> object:
        if isinstance(unknown, OnDisk):
            return unknown.load()
        for method in ("model_dump", "tolist"):
            if hasattr(unknown, method):
                return getattr(unknown, method)()
        return f"<{type(unknown).__name__}>"

    try:
        return json.loads(msgspec.json.encode(value, enc_hook=describe))
    except Exception:
        return f"<{type(value).__name__}>"


def too_new(what: str, found: object, known: int) -> str | None:
    """The message for a format that a later version wrote."""
    if decode(int, found) <= known:
        return None
    return (
        f"{what} has format {found}, and this version reads format {known}.\n"
        "Upgrade pytest-ragquartet."
    )


def why_unreadable(error: Exception) -> str:
    return f"the field {error} is missing" if isinstance(error, KeyError) else str(error)
