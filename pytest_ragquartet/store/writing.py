"""Every file is written here: with no secret in it, and so that no reader ever sees half of it."""

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from pytest_ragquartet.codec import encode
from pytest_ragquartet.redaction import with_each_text, without_credentials

T = TypeVar("T")
_indented = json.JSONEncoder(indent=2, ensure_ascii=False, allow_nan=False).encode
one_line = json.JSONEncoder(ensure_ascii=False).encode


def write_json(path: Path, value: object) -> None:
    _write_data(path, value, lambda data: _indented(data) + "\n")


def write_json_lines(path: Path, values: Sequence[object]) -> None:
    _write_data(path, values, lambda data: "".join(one_line(each) + "\n" for each in data))


def write_compact_json(path: Path, value: object) -> None:
    """For a large value of our own types, which no person reads."""
    with contextlib.suppress(UnicodeEncodeError):
        text = msgspec.json.encode(value).decode()
        if without_credentials(text) == text:
            _write(path, text)
            return
    write_json_lines(path, [encode(value)])


def write_text(path: Path, text: str) -> None:
    _write(path, without_credentials(text, also_parts=True))


def write_redacted(path: Path, text: str) -> None:
    """For a text that must stay as it is, made of values whose secrets are hidden already."""
    _write(path, text)


def redact_file(path: Path) -> None:
    """For a file that other code has written."""
    if path.is_file():
        text = path.read_text("utf-8", errors="replace")
        if (hidden := without_credentials(text, also_parts=True)) != text:
            _write(path.resolve(), hidden)


def _write_data(path: Path, value: T, as_text: Callable[[T], str]) -> None:
    text = as_text(value)
    if without_credentials(text) != text:
        # In the values and not in the text, which must stay valid JSON.
        text = as_text(with_each_text(json.loads(json.dumps(value)), without_credentials))
    _write(path, text)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        aside.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)
