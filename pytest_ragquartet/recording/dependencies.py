"""Finds what a recorded function depends on: its source, its bound values and `depends_on`."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.recording.bound_values import bound_values
from pytest_ragquartet.recording.files import (
    content_hashes,
    existing,
    file_hash,
    matching,
)
from pytest_ragquartet.recording.layers import (
    attributes,
    is_data_object,
    is_library_file,
    layers_of,
    source_files,
)
from pytest_ragquartet.recording.plain_data import NotData, as_key

_LOOKS_LIKE_PATH = re.compile(
    r"[^\s:]+(/|\.(txt|md|j2|jinja2?|ya?ml|jsonl?|toml|py|prompty?|tmpl|tpl|xml))|\.\.?/\S+"
    r"|[\w./*-]*(/\*|\*/|\*\.\w)[\w./*-]*"
)


def _sources(code: Any) -> list[Path]:
    """The user's source files for `code`. If there are none, the library's file."""
    files = [file for layer in layers_of(code) for file in source_files(layer)]
    if not files:
        raise SetupError(
            f"rag_record cannot find the source of {code!r}, so it could not tell when that "
            "changes. Give it a function that is defined in a .py file."
        )
    return list(dict.fromkeys(file for file in files if not is_library_file(file))) or files[:1]


def _code_names(function: Any) -> list[tuple[str, int]]:
    """Includes line numbers, because all lambdas have the same name."""
    codes = [layer.__code__ for layer in layers_of(function) if inspect.isfunction(layer)]
    own = [code for code in codes if not is_library_file(Path(code.co_filename))]
    return [(code.co_qualname, code.co_firstlineno) for code in own]


def _dependency(entry: Any, folders: Sequence[Path]) -> object:
    if isinstance(entry, PathLike) or (isinstance(entry, str) and entry.strip(" ./\\")):
        if found := existing(entry, folders):
            is_portable_name = isinstance(entry, str) and not Path(entry).is_absolute()
            return [as_key(entry) if is_portable_name else None, content_hashes(found)]
        name = str(entry)
        may_be_glob = isinstance(entry, PathLike) or not re.search(r"\s", name.partition("/")[0])
        if may_be_glob and re.search(r"[*?[]", name) and (matches := matching(name, folders)):
            return matches
        if isinstance(entry, PathLike) or _LOOKS_LIKE_PATH.fullmatch(name):
            raise SetupError(
                f"rag_record: depends_on names {entry}, and there is no such file or folder in "
                f"{folders[0]}. Correct the path."
            )
    if inspect.ismodule(entry) or inspect.isclass(entry) or inspect.isroutine(entry):
        packages = [content_hashes(Path(folder)) for folder in getattr(entry, "__path__", ())]
        return packages or list(map(file_hash, _sources(entry)))
    if isinstance(entry, Mapping):
        return [[as_key(name), _dependency(each, folders)] for name, each in entry.items()]
    if isinstance(entry, list | tuple):
        return [_dependency(each, folders) for each in entry]
    if isinstance(entry, set | frozenset):
        parts = [_dependency(each, folders) for each in entry]
        return sorted(parts, key=partial(json.dumps, sort_keys=True))
    if is_data_object(entry) and (files := _named_files(entry, folders)):
        return [as_key(entry), files]
    return as_key(entry)


def _named_files(settings: Any, folders: Sequence[Path]) -> list[object]:
    """The contents of the files that the fields of a settings object name."""
    found: list[object] = []
    for _, value in attributes(settings):
        for each in value if isinstance(value, list | tuple) else [value]:
            if is_data_object(each) and not inspect.isclass(each):
                found += _named_files(each, folders)
            elif isinstance(each, str | PathLike) and (path := existing(each, folders)):
                found += [file_hash(path)] if path.is_file() else []
    return found


def describe(
    function: Callable[..., Any], depends_on: object, ignore: Collection[str], project: Path
) -> dict[str, str]:
    """The parts of the cache key that all calls of `function` share."""
    sources, named = _sources(function), function
    while isinstance(named, partial):
        named = named.func
    try:
        folders = [project, *(source.parent for source in sources), Path.cwd()]
        dependencies = _dependency(depends_on, folders)
    except NotData as error:
        raise SetupError(
            f"rag_record: depends_on holds a value of type {error}. List files, folders, modules "
            "and plain values, such as the model's name."
        ) from None
    except OSError as error:
        raise SetupError(f"rag_record cannot read what depends_on names: {error}") from None
    values = bound_values(function, ignore, project)
    return {
        "function": getattr(named, "__qualname__", type(named).__qualname__),
        "source": digest([list(map(file_hash, sources)), _code_names(function)]),
        **{f"value of {name}": digest(value) for name, value in values.items()},
        "depends_on": digest(dependencies),
    }
