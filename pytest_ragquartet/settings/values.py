"""Checks single values. `where` names the key or the flag, for the message."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import is_score
from pytest_ragquartet.results import SECONDS, TIME_AND_SIZE
from pytest_ragquartet.text import shorten, suggestion

T = TypeVar("T")
Reader = Callable[[str, object], T]
Readers = Mapping[str, Reader[Any]]
_BARE_VALUE = re.compile(r"\d+(\.\d+)?|true|false")


def wrong(where: str, wanted: str, value: object) -> SetupError:
    is_quoted = isinstance(value, str) and _BARE_VALUE.fullmatch(value.strip())
    hint = " Leave out the quotes." if is_quoted and not where.startswith("--") else ""
    return SetupError(f"{where} must be {wanted}, not {shorten(repr(value), 60)}.{hint}")


def read_text(where: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise wrong(where, "a string that is not empty", value)
    return value


def read_texts(where: str, value: object) -> tuple[str, ...]:
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not values:
        raise wrong(where, "a string, or a list of one or more", value)
    return tuple(dict.fromkeys(read_text(f"{where} entry", entry) for entry in values))


def read_table(where: str, value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise wrong(where, "a table", value)
    return value


def _number(where: str, value: object, wanted: str, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
        raise wrong(where, wanted, value)
    return value


def read_budget(where: str, value: object) -> float:
    return _number(where, value, "a number of dollars, 0 or more", 0, math.inf)


def read_seconds(where: str, value: object) -> float:
    return _number(where, value, "a number of seconds from 0.01 to 86400", 0.01, 86_400)


def read_count(where: str, value: object) -> int:
    wanted = "a whole number from 1 to 1000"
    if not isinstance(value, int):
        raise wrong(where, wanted, value)
    return int(_number(where, value, wanted, 1, 1000))


def read_choice(where: str, value: object, choices: Sequence[str]) -> str:
    for choice in choices:
        if isinstance(value, str) and value.strip().lower() == choice.lower():
            return choice
    raise wrong(where, " or ".join(f'"{choice}"' for choice in choices), value)


def read_switch(where: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong(where, "true or false", value)
    return value


def read_share(where: str, value: object) -> float:
    if not is_score(value):
        raise wrong(where, "a number from 0 to 1", value)
    return float(value)


def table_of(read: Reader[T]) -> Reader[dict[str, T]]:
    """For a table whose keys the user chooses."""
    return lambda where, table: {
        name: read(f"{where}.{name}", each) for name, each in read_table(where, table).items()
    }


read_thresholds = table_of(read_share)


def read_limits(where: str, value: object) -> dict[str, float]:
    def read_size(where: str, value: object) -> float:
        return _number(where, value, "a number from 1 to 1000000000", 1, 1e9)

    readers = dict.fromkeys(TIME_AND_SIZE, read_size) | {SECONDS: read_seconds}
    return {name: float(most) for name, most in read_keys(where, value, readers).items()}


def read_keys(where: str, table: object, readers: Readers) -> dict[str, Any]:
    """Check each value with the reader for its key, and report all faults together."""
    values, faults = {}, []
    for key, value in read_table(where, table).items():
        if key not in readers:
            faults.append(f"{where}.{key} is not a setting. {suggestion(key, readers)}")
            continue
        try:
            values[key] = readers[key](f"{where}.{key}", value)
        except SetupError as fault:
            faults.append(str(fault))
    if faults:
        raise SetupError("\n".join(faults))
    return values


def read_reason(where: str, value: object, update: str, *, is_update: bool) -> str | None:
    """Why an update accepts worse rows, on one line. `update` is the option that asks for one."""
    if value is None:
        return None
    if not is_update:
        raise SetupError(f"{where} says why an update accepts worse rows. Add {update}.")
    if not (isinstance(value, str) and value.strip(". \t\n")):
        raise SetupError(f"{where} takes your reason, as a sentence that a reviewer will read.")
    return " ".join(value.split())
