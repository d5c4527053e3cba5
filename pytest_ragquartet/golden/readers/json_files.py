"""Reads JSON Lines and JSON."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import (
    EXAMPLE_ROW,
    MOST_LEVELS,
    TOO_DEEP,
    Entries,
    Fault,
    RawRow,
    Unreadable,
    check_rows,
    text_lines,
)
from pytest_ragquartet.golden.readers.documents import document_rows
from pytest_ragquartet.text import well_formed

_STRUCTURE = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{}\n]')
# Finds half of a surrogate pair. Group 1 matches what to keep: a backslash, or a whole pair.
_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


def _without_repeats(pairs: list[tuple[str, Any]], line: int | None = None) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(repeated, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise Unreadable(f'"{repeated}" is given twice. Correct or remove it.', line)
    return fields


_decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode


def _replace_lone_surrogates(text: str) -> str:
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _SURROGATE.sub(lambda found: found[1] or well_formed("\ud800"), text)


def _object_lines(text: str) -> list[int]:
    """The line on which each object opens, in the order in which they close."""
    line, opened, closed = 1, [], []
    # How many lists and objects each open value holds so far.
    counts = [0]
    for token in _STRUCTURE.finditer(text):
        mark = text[token.start()]
        if mark == "\n":
            line += 1
        elif mark in "[{":
            opened.append(line)
            counts[-1] += 1
            check_rows(counts[-1])
            counts.append(0)
            if len(opened) > MOST_LEVELS:
                raise Unreadable(TOO_DEEP, line)
        elif mark != '"' and opened:
            start, _ = opened.pop(), counts.pop()
            closed += [start] if mark == "}" else []
    return closed


def _invalid(error: json.JSONDecodeError) -> str:
    problem = error.msg.removesuffix(" at")
    rest = error.doc[error.pos : error.pos + 2]
    if rest.startswith(("//", "/*", "#")):
        problem = "JSON has no comments, and there is one"
    elif rest.startswith(("]", "}")) and error.doc[: error.pos].rstrip().endswith(","):
        problem = "a comma comes before the closing bracket"
    return f"not valid JSON ({problem} at column {error.colno})."


def _parse(number: int, line: str) -> RawRow | Fault:
    try:
        if line.count("[") + line.count("{") > MOST_LEVELS:
            _object_lines(line)
        value = _decode(_replace_lone_surrogates(line))
    except json.JSONDecodeError as error:
        return Fault(number, f"{_invalid(error)} Write one whole object on each line.")
    except ValueError as error:
        return Fault(number, f"{error}. Correct or remove it.")
    except Unreadable as error:
        return Fault(number, str(error))
    if not isinstance(value, dict):
        return Fault(number, f"a row must be one JSON object, such as {EXAMPLE_ROW}")
    return RawRow(number, value)


def read_jsonl(path: Path, field_map: FieldMapping) -> Entries:
    with path.open("rb") as file:
        check_rows(sum(not line.isspace() for line in file))
    started = False
    for number, line in enumerate(text_lines(path), 1):
        if not line or line.isspace():
            continue
        if not started and (line.lstrip().startswith("[") or line.strip() == "{"):
            cure = "Write one whole object on each line, or name the file .json."
            raise Unreadable(f"this is JSON, not JSON Lines. {cure}", number)
        started = True
        yield _parse(number, line.rstrip("\n"))


def read_json(path: Path, field_map: FieldMapping) -> Entries:
    text = _replace_lone_surrogates("".join(text_lines(path)))
    if not text.strip():
        return
    starts = iter(_object_lines(text))
    lines: dict[int, int] = {}

    def locate(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        line = next(starts)
        fields = _without_repeats(pairs, line)
        lines[id(fields)] = line
        return fields

    try:
        document = json.loads(text, object_pairs_hook=locate)
    except json.JSONDecodeError as error:
        # pandas and Hugging Face write JSON Lines under this suffix too.
        if error.msg == "Extra data" and error.colno == 1 and re.match(r"\s*\{.*\}\s*\n", text):
            yield from read_jsonl(path, field_map)
            return
        raise Unreadable(f"{_invalid(error)} Correct the syntax.", error.lineno) from None
    except ValueError as error:
        raise Unreadable(f"{error}. Correct or remove it.") from None
    yield from document_rows(document, lines, field_map)
