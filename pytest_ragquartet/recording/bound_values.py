"""The settings that a recorded function holds, such as the name of its model."""

import contextlib
import inspect
import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from enum import Enum
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from pytest_ragquartet.recording.files import (
    content_hashes,
    existing,
    files_in,
)
from pytest_ragquartet.recording.layers import (
    MAX_DEPTH,
    is_data_object,
    is_from_a_library,
    layers_of,
    members,
)
from pytest_ragquartet.recording.plain_data import NotData, as_key

# These differ between machines, and do not decide what a model says.
_MACHINE_SPECIFIC = re.compile(r"(?i).*(key|token|secret|password|url|endpoint|path|dir)")
_ENDS_AS_PATH = re.compile(r"(?i).*(path|dir)")
_MODEL_WORDS = "model|llm|checkpoint|ckpt|weights|adapter|lora|gguf|deployment|prompt|template"
# These do, though they end in the same way: `model_path`, `prompt_key`, `stop_token`.
_SETTING = re.compile(
    rf"(?i)(?!.*(api|cache))(.*({_MODEL_WORDS}).*(path|dir)"
    r"|.*(prompt|template)_?key|.*(stop|eos|bos|pad|max)_?token)"
)
# Containers with these names hold credentials, or what earlier calls left behind.
_NO_SETTINGS = re.compile(
    r"(?i)(.*_)?(auth|credentials|headers|keys|secrets|env|environ"
    r"|calls|logs?|stats|usage|counts?|counters?|cache|metrics|timings|requests|responses)"
)
# A larger file, such as a model's weights, would take too long to read on each run.
_MAX_HASHED_BYTES = 2**20


def _location(value: str | PathLike[str], project: Path) -> object:
    """A path, without the part that differs between machines. Small files count by content."""
    path = project / value
    roots = [root for root in (project, Path.home()) if path.is_relative_to(root)]
    name = (path.relative_to(roots[0]) if roots else path).as_posix()
    if not path.is_relative_to(project) or path == project or not existing(value, [project]):
        return name
    files = [path] if path.is_file() else list(files_in(path))
    # With weights, only the name counts. A machine that only replays need not have them.
    is_small = all(file.stat().st_size <= _MAX_HASHED_BYTES for file in files)
    return [name, content_hashes(path)] if is_small else name


def _setting(
    name: str, value: Any, ignored: Collection[str], project: Path, depth: int = 0
) -> object:
    """The value for the key, or None if it is left out. Raises `NotData`."""
    if name in ignored or (_MACHINE_SPECIFIC.fullmatch(name) and not _SETTING.fullmatch(name)):
        return None
    if isinstance(value, PathLike) or (isinstance(value, str) and _ENDS_AS_PATH.fullmatch(name)):
        return _location(value, project) if re.search(_MODEL_WORDS, name.lower()) else None
    if isinstance(value, str | int | float | Enum):
        return as_key(value)
    if isinstance(value, tuple):
        with contextlib.suppress(NotData):
            return as_key(value)
    if depth > MAX_DEPTH or _NO_SETTINGS.fullmatch(name):
        return None
    if isinstance(value, set | frozenset):
        return as_key(value) or None
    pairs = []
    for key, each in _entries(value, is_nested=depth > 0):
        # One entry that is no data must not hide the others.
        with contextlib.suppress(NotData):
            inner = key if isinstance(key, str) else name
            if (part := _setting(inner, each, ignored, project, depth + 1)) is not None:
                pairs.append([as_key(key), part])
    return sorted(pairs, key=json.dumps) or None


def _entries(value: Any, *, is_nested: bool) -> Iterable[tuple[object, Any]]:
    if isinstance(value, Mapping):
        return () if value is os.environ else value.items()
    if isinstance(value, list | tuple):
        return enumerate(value)
    if inspect.isroutine(value) or isinstance(value, partial):
        return ()
    # A data object that the function holds directly is a layer, and is read as one.
    is_read = is_nested if is_data_object(value) else not is_from_a_library(value)
    return members(value) if is_read else ()


def bound_values(function: Any, ignored: Collection[str], project: Path) -> dict[str, list[object]]:
    """The plain values that the function holds, such as a model name in a closure."""
    values: dict[str, list[object]] = {}
    layers = layers_of(function)
    for layer in layers:
        # Values inside a library's decorator or client change with the library, not the app.
        if is_from_a_library(layer) and (inspect.isroutine(layer) or not is_data_object(layer)):
            continue
        for name, value in members(layer):
            if not any(value is each for each in layers):
                found = values.setdefault(name, [])
                is_left_out = name in ignored or _MACHINE_SPECIFIC.fullmatch(name)
                if isinstance(layer, partial) and not is_left_out:
                    with contextlib.suppress(NotData):
                        found.append(as_key(value))
                        continue
                with contextlib.suppress(NotData):
                    if (part := _setting(name, value, ignored, project)) is not None:
                        found.append(part)
    return {name: found for name, found in values.items() if found}
