"""Checks a JSON value against a JSON Schema (2020-12).

jsonschema decides, but is slow to import and to run. So fastjsonschema passes what is plainly
valid. It knows only older drafts, and would ignore newer rules and fetch URLs.
"""

import contextlib
import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import fastjsonschema

from pytest_ragquartet.errors import RowError

# Gives the rule that the value breaks and the place, or None if it is valid.
Check = Callable[[object], str | None]
_PLAIN_RULES = {"type", "required", "pattern", "minimum", "maximum", "description", "title"}
_HOLD_A_SCHEMA = {"items", "additionalProperties", "propertyNames"}


def checker(schema: Mapping[str, Any]) -> Check:
    return _compiled(json.dumps(schema))


def _is_plain(schema: object) -> bool:
    """Whether it has only rules that both libraries know."""
    if not isinstance(schema, dict):
        return isinstance(schema, bool)
    return all(
        rule in _PLAIN_RULES
        or (rule == "enum" and all(isinstance(choice, str) for choice in value))
        or (rule in _HOLD_A_SCHEMA and _is_plain(value))
        or (rule == "properties" and all(map(_is_plain, value.values())))
        for rule, value in schema.items()
    )


@cache
def _compiled(text: str) -> Check:
    schema = json.loads(text)
    validate = fastjsonschema.compile(schema) if _is_plain(schema) else None

    def check(value: object) -> str | None:
        if validate:
            with contextlib.suppress(fastjsonschema.JsonSchemaValueException):
                validate(value)
                return None
        return _first_fault(schema, value)

    return check


def _first_fault(schema: Mapping[str, Any], value: Any) -> str | None:
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # With a registry of its own, it fetches nothing.
        error = next(Draft202012Validator(schema, registry=Registry()).iter_errors(value), None)
    except Unresolvable as missing:
        raise RowError(
            f'The task\'s schema refers to "{missing.ref}", which is not part of it.\n'
            'Put that definition under "$defs".'
        ) from None
    if error is None:
        return None
    # Not `json_path`, which raises if a key from YAML is no string.
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)
    return f"{error.validator} at ${''.join(steps)}"
