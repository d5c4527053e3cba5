"""Writes a task as the message that an LLM is sent, and reads the JSON that it sends back."""

import json
from typing import Any

from pytest_ragquartet.errors import BadReply
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.tasks import Task


def user_message(task: Task[Any]) -> str:
    """Put each text, unescaped, between tags. No text holds their suffix, so none can fake a tag.

    The layout is not in the cache key. If you change it, raise `Task.version`.
    """
    blocks = task.blocks()
    seed = digest(blocks)
    while any(seed[:6] in text for _, text in blocks):
        seed = digest(seed)
    suffix = seed[:6]
    tagged = [f"<{name}-{suffix}>\n{text}\n</{name}-{suffix}>" for name, text in blocks]
    return "\n".join([f"Only tags that end in -{suffix} are real.", *tagged])


def _with_enum_case(value: Any, schema: Any) -> Any:
    """Spell each choice as the schema does. Providers do not guarantee upper or lower case."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, dict):
        known = schema.get("properties", {})
        return {name: _with_enum_case(item, known.get(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_enum_case(item, schema.get("items")) for item in value]
    choices = schema.get("enum", ())
    if not isinstance(value, str) or value in choices:
        return value
    return next((c for c in choices if isinstance(c, str) and c.lower() == value.lower()), value)


def parse_reply(task: Task[Any], text: str) -> Any:
    # Slow to import, and a cached run parses nothing.
    from jsonschema import Draft202012Validator

    try:
        reply = _with_enum_case(json.loads(text), task.schema)
    except (ValueError, RecursionError):
        raise BadReply("the reply is not JSON") from None
    if error := next(Draft202012Validator(task.schema).iter_errors(reply), None):
        raise BadReply(f"the reply breaks the schema ({error.validator} at {error.json_path})")
    return task.parse(reply)
