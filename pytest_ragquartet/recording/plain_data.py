"""The arguments and results of a model call as JSON values, which are the same on any machine."""

import contextlib
import dataclasses
import hashlib
import json
import sys
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import reduce
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.hashing import portable


class NotData(Exception):
    """A value cannot be stored as JSON. The message names its type."""


def as_key(value: Any) -> object:
    """A JSON value for the cache key. Avoids `repr`, which may hold an address or omit data."""
    if isinstance(value, Enum):
        return [type(value).__name__, as_key(value.value)]
    if isinstance(value, str):
        return portable(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {"pairs": [[as_key(name), as_key(each)] for name, each in value.items()]}
    if isinstance(value, list | tuple):
        return [as_key(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(map(as_key, value), key=json.dumps)
    if isinstance(value, bytes):
        return {"sha256": hashlib.sha256(value).hexdigest()}
    if isinstance(value, date | time | Decimal | UUID | PurePath):
        return value.as_posix() if isinstance(value, PurePath) else str(value)
    if isinstance(value, type):
        if hasattr(value, "model_json_schema"):
            return as_key(value.model_json_schema())
    elif hasattr(value, "model_dump"):
        return [type(value).__name__, as_key(value.model_dump())]
    elif dataclasses.is_dataclass(value):
        fields = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
        return [type(value).__name__, as_key(fields)]
    elif type(value).__name__ in ("Omit", "NotGiven"):
        return {"absent": True}
    raise NotData(type(value).__name__)


def _all_fields(value: Any) -> object:
    """The value as plain containers, including fields that `model_dump` leaves out."""
    if hasattr(value, "model_dump"):
        return type(value).__name__, {name: _all_fields(each) for name, each in value}
    if isinstance(value, Mapping):
        return {name: _all_fields(each) for name, each in value.items()}
    return list(map(_all_fields, value)) if isinstance(value, list | tuple) else value


def stored_result(result: Any) -> tuple[Any, str | None]:
    """`result` as a JSON value, and the name of its pydantic class if it has one."""
    if hasattr(result, "model_dump"):
        name = f"{type(result).__module__}:{type(result).__qualname__}"
        with contextlib.suppress(RowError, ValueError):
            dumped = result.model_dump(mode="json", by_alias=True, warnings=False)
            if _all_fields(restored_result(dumped, name)) == _all_fields(result):
                return dumped, name
        raise NotData(f"{type(result).__name__}, which would not come back whole")
    try:
        stored = json.loads(json.dumps(result, allow_nan=False))
    except (TypeError, ValueError):
        raise NotData(type(result).__name__) from None
    if stored != result:
        raise NotData(f"{type(result).__name__}, which JSON would not give back as it is")
    return stored, None


def restored_result(stored: Any, model_class: str | None) -> Any:
    if model_class is None:
        # A copy, since rows that make the same call share what is stored.
        return json.loads(json.dumps(stored))
    module, _, name = model_class.partition(":")
    try:
        # Never import a module that a cache file names.
        model: Any = reduce(getattr, name.split("."), sys.modules[module])
    except (KeyError, AttributeError):
        raise RowError(
            f"rag_record cannot turn a stored result back into a {model_class}.\n"
            "Import that class at the top of your module, or have the function return plain text."
        ) from None
    try:
        return model.model_validate(stored)
    except ValueError:
        # Skip validation, as the SDKs do when a reply has values that they do not know.
        return model.model_construct(**stored)
