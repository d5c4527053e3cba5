"""Reads JSON Lines into numbered rows."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import starmap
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


def _lines(path: Path, name: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank, one at a time: a set can be hundreds of megabytes."""
    try:
        # Bytes that are not UTF-8 come through as surrogates, so that their line is known.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                if well_formed(line) != line:
                    raise SetupError(f"{name}:{number}: this is not UTF-8 text. Save it as UTF-8.")
                if not line.isspace():
                    yield number, line.rstrip("\n")
    except OSError as error:
        raise SetupError(
            f"{name}: this golden file cannot be read ({error.strerror}). Check the path: {path}"
        ) from None


def read_jsonl(path: Path, name: str) -> Iterator[RawRow | Fault]:
    lines = _lines(path, name)
    number, first = next(lines, (0, ""))
    if not first:
        raise SetupError(f"{name}: this golden file is empty. Add a row, such as {EXAMPLE_ROW}")
    if first.lstrip().startswith("[") or first.strip() == "{":
        yield Fault(number, "this is JSON, not JSON Lines. Write one whole object on each line.")
        return
    yield _parse(number, first)
    yield from starmap(_parse, lines)
