"""A stored row as several short lines of JSON, for a diff that people read and git can merge.

    {"format": 2, "set": "golden.jsonl", "id": "refund", "variant": null}
    ["golden.jsonl: refund", "scores", {"faithfulness": 0.5}]
    ["golden.jsonl: refund", "checksum", "5d1c09aa"]
    ["golden.jsonl: refund", "end"]

Each line names its row, so git never takes it for a line of another row. The first and the last
never change, so changes to two rows never touch. The checksum changes with any line, so two
changes to one row always conflict, and a row that has lines from both is found.
"""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from pytest_ragquartet.hashing import digest
from pytest_ragquartet.store.writing import one_line
from pytest_ragquartet.text import group_title

_MOST_TEXT, _MOST_LABEL = 160, 120
# A sentence or a line if it fits, else whole words, else as much as fits.
_PIECE = re.compile(
    rf".{{1,{_MOST_TEXT}}}?(?:[.!?] |[\n\u3002]|\Z)|.{{1,{_MOST_TEXT}}} |.{{1,{_MOST_TEXT}}}",
    re.DOTALL,
)
_decode_lines = msgspec.json.Decoder().decode_lines


class MixedRowError(ValueError):
    """The lines of a row are not those that were written."""


def _label(head: Mapping[str, Any]) -> str:
    label = group_title(f"{head['set']}: {head['id']}", head["variant"])
    return label if len(label) <= _MOST_LABEL else f"{label[:_MOST_LABEL]}...{digest(label)[:8]}"


def _is_long(value: object) -> bool:
    return isinstance(value, str) and len(value) > _MOST_TEXT


def _parts(name: str, value: Any) -> Iterator[tuple[str, object]]:
    """A part for each score, each object of a list, and each sentence of a long text."""
    if _is_long(value):
        yield from ((name, piece) for piece in _PIECE.findall(value))
    elif isinstance(value, dict) and value and all(type(v) in (float, int) for v in value.values()):
        yield from ((name, {key: number}) for key, number in value.items())
    elif isinstance(value, dict):
        yield name, _without_long_texts(value)
        yield from _long_texts(name, value)
    elif isinstance(value, list | tuple) and value and isinstance(value[0], dict):
        for item in value:
            yield name, [_without_long_texts(item)]
            yield from _long_texts(name, item)
    else:
        yield name, value


def _without_long_texts(item: Mapping[str, object]) -> dict[str, object]:
    return {key: "" if _is_long(value) else value for key, value in item.items()}


def _long_texts(name: str, item: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    for key, value in item.items():
        if _is_long(value):
            yield from _parts(f"{name}.{key}", value)


def as_lines(head: Mapping[str, Any], fields: Mapping[str, Any]) -> str:
    """`head` is the first line. It must be the same for as long as the row exists."""
    label = _label(head)
    lines = [(label, *part) for name, value in fields.items() for part in _parts(name, value)]
    # One call of the encoder for the row is much faster than one for each line.
    start = f"[{one_line(label)}, "
    body = f"{one_line(head)}\n" + one_line(lines)[1:-1].replace(f"], {start}", f"]\n{start}")
    checksum = f"{zlib.crc32(body.encode('utf-8', 'backslashreplace')):08x}"
    return f'{body}\n{start}"checksum", "{checksum}"]\n{start}"end"]\n'


def from_lines(lines: bytes) -> dict[str, Any]:
    """The head and the fields in one object."""
    body, *last = lines.rsplit(b"\n", 2)
    if len(last) < 2 or not last[1].endswith(b'"end"]'):
        raise ValueError('the row does not stop at its "end" line')
    if not last[0].endswith(b'"checksum", "%08x"]' % zlib.crc32(body)):
        raise MixedRowError
    try:
        values = _decode_lines(body)
    except msgspec.DecodeError:
        # Only this reader takes half of a surrogate pair.
        values = list(map(json.loads, body.split(b"\n")))
    fields: dict[str, Any] = values.pop(0)
    for _, name, value in values:
        if name in fields:
            if type(value) is dict:
                fields[name] |= value
            else:
                fields[name] += value
        elif "." in name:
            name, _, key = name.partition(".")
            owner = fields[name]
            (owner[-1] if type(owner) is list else owner)[key] += value
        else:
            fields[name] = value
    return fields
