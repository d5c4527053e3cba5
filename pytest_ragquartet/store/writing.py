"""Every file is written here: with no secret in it, and so that no reader ever sees half of it."""

import contextlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from pytest_ragquartet.codec import encode
from pytest_ragquartet.redaction import with_each_text, without_credentials

T = TypeVar("T")
_indented = json.JSONEncoder(indent=2, ensure_ascii=False, allow_nan=False).encode
one_line = json.JSONEncoder(ensure_ascii=False).encode


def write_json(path: Path, value: object) -> None:
    _write(path, [_without_secrets(value, _indented), "\n"])


def write_json_lines(path: Path, values: Iterable[object]) -> None:
    _write(path, (_without_secrets(each, one_line) + "\n" for each in values))


def write_compact_lines(path: Path, values: Iterable[object]) -> None:
    """For large values of our own types, which no person reads. One is in memory at a time."""
    _write(path, map(_compact_line, values))


def _compact_line(value: object) -> str:
    with contextlib.suppress(UnicodeEncodeError):
        text = msgspec.json.encode(value).decode()
        if without_credentials(text) == text:
            return text + "\n"
    return _without_secrets(encode(value), one_line) + "\n"


def write_text(path: Path, text: str) -> None:
    _write(path, [without_credentials(text, also_parts=True)])


def write_redacted(path: Path, texts: Iterable[str]) -> None:
    """For texts that must stay as they are, made of values whose secrets are hidden already."""
    _write(path, texts)


def redact_file(path: Path) -> None:
    """For a file that other code has written."""
    if path.is_file():
        text = path.read_text("utf-8", errors="replace")
        if (hidden := without_credentials(text, also_parts=True)) != text:
            _write(path.resolve(), [hidden])


def _without_secrets(value: T, as_text: Callable[[T], str]) -> str:
    text = as_text(value)
    if without_credentials(text) != text:
        # In the values and not in the text, which must stay valid JSON.
        text = as_text(with_each_text(json.loads(json.dumps(value)), without_credentials))
    return text


def _write(path: Path, pieces: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with aside.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.writelines(pieces)
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)
