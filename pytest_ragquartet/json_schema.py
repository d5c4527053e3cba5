"""Checks a JSON value against a JSON Schema."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import fastjsonschema

# Gives the rule that the value breaks and the place, or None if it is valid.
Check = Callable[[object], str | None]


def checker(schema: Mapping[str, Any]) -> Check:
    return _compiled(json.dumps(schema))


@cache
def _compiled(schema: str) -> Check:
    validate = fastjsonschema.compile(json.loads(schema), use_default=False, use_formats=False)

    def check(value: object) -> str | None:
        try:
            validate(value)
        except fastjsonschema.JsonSchemaValueException as error:
            return f"{error.rule} at ${str(error.name).removeprefix('data')}"
        return None

    return check
