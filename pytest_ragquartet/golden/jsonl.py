"""Reads JSON Lines into numbered rows."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.text import well_formed

EXAMPLE_ROW = '{"question": "How long do I have to return a bike?", "relevant_ids": ["returns"]}'


class Fault(NamedTuple):
    line: int
    message: str


class RawRow(NamedTuple):
    line: int
    fields: dict[str, Any]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(repeated, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f'"{repeated}" is given twice')
    return fields


_decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode


def _parse(number: int, line: str) -> RawRow | Fault:
    try:
        value = _decode(line)
        if "\\ud" in line or "\\uD" in line:
            value = _decode(well_formed(json.dumps(value, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        return Fault(number, f"not valid JSON ({problem}). Write one whole object on each line.")
    except ValueError as error:
        return Fault(number, f"{error}. Remove or mend it.")
    except RecursionError:
        return Fault(number, "nested too deeply. Flatten the row.")
    if not isinstance(value, dict):
        return Fault(number, f"a row must be one JSON object, such as {EXAMPLE_ROW}")
    return RawRow(number, value)


def _read_text(path: Path, name: str) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise SetupError(
            f"{name}: this golden file cannot be read ({error.strerror}). Check the path: {path}"
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{name}:{line}: this is not UTF-8 text. Save it as UTF-8.") from None
    if not text.strip():
        raise SetupError(f"{name}: this golden file is empty. Add a row, such as {EXAMPLE_ROW}")
    return text


def read_jsonl(path: Path, name: str) -> Iterator[RawRow | Fault]:
    text = _read_text(path, name)
    # Not `splitlines`, which also splits at characters that a JSON string may hold.
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    number, first = lines[0]
    if first.lstrip().startswith("[") or first.strip() == "{":
        yield Fault(number, "this is JSON, not JSON Lines. Write one whole object on each line.")
        return
    for number, line in lines:
        yield _parse(number, line)
