"""Reads a field of a dict or of an object alike, so that no framework has to be imported."""

from collections.abc import Iterable, Mapping
from typing import Any

from pytest_ragquartet.text import listing


class WrongShape(Exception):
    """Its message completes "The pipeline returned". Whoever catches it adds the advice."""


def field_of(value: object, name: str) -> Any:
    if type(value) is dict or isinstance(value, Mapping):
        return value.get(name)
    return getattr(value, name, None)


def first_field(value: object, names: Iterable[str]) -> Any:
    for name in names:
        if (found := field_of(value, name)) is not None:
            return found
    return None


def unwrapped(value: object) -> object:
    """LangChain's `dumpd` and Haystack 2's `to_dict` keep an object's fields one level down."""
    if isinstance(value, dict) and "type" in value:
        return first_field(value, ("kwargs", "init_parameters")) or value
    return value


def kind_of(value: object) -> str:
    if isinstance(value, Mapping):
        return f"a dict with the keys [{listing(map(str, value), 12)}]"
    return "None" if value is None else f"a value of type {type(value).__name__}"
