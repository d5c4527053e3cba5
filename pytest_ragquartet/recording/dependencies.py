"""What decides the result of a recorded function, besides its arguments."""

import contextlib
import hashlib
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.recording.introspection import (
    bound_values,
    is_a_library,
    layers,
    source_files,
)
from pytest_ragquartet.recording.plain_data import NotData, as_key

_PLAINLY_A_PATH = re.compile(
    r"[^\s:]+(/|\.(txt|md|j2|jinja2?|ya?ml|jsonl?|toml|py|prompty?|tmpl|tpl|xml))|\.\.?/\S+"
)


def _content(file: Path) -> str:
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _sources(code: Any) -> list[Path]:
    """The user's own files that `code` is made of or, if there are none, a library's."""
    files = [file for layer in layers(code) for file in source_files(layer)]
    if not files:
        raise SetupError(
            f"rag_record cannot find the source of {code!r}, so it could not tell when that "
            "changes. Give it a function that is defined in a .py file."
        )
    return list(dict.fromkeys(file for file in files if not is_a_library(file))) or files[:1]


def _code_names(function: Any) -> list[tuple[str, int]]:
    """The line tells lambdas apart."""
    codes = [layer.__code__ for layer in layers(function) if inspect.isfunction(layer)]
    own = [code for code in codes if not is_a_library(Path(code.co_filename))]
    return [(code.co_qualname, code.co_firstlineno) for code in own]


def _files(path: Path) -> object:
    if path.is_file():
        return _content(path)
    found = {file.relative_to(path): file for file in path.rglob("*") if file.is_file()}
    return {
        name.as_posix(): _content(file)
        for name, file in found.items()
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }


def _existing(name: str | PathLike[str], folders: Iterable[Path]) -> Path | None:
    for folder in folders:
        # Most strings are no paths, and some are too long to be asked about.
        with contextlib.suppress(OSError, ValueError):
            if (folder / name).exists():
                return folder / name
    return None


def _dependency(entry: Any, folders: Sequence[Path]) -> object:
    if isinstance(entry, PathLike) or (isinstance(entry, str) and entry.strip(" ./\\")):
        if found := _existing(entry, folders):
            is_portable_name = isinstance(entry, str) and not Path(entry).is_absolute()
            return [as_key(entry) if is_portable_name else None, _files(found)]
        if isinstance(entry, PathLike) or _PLAINLY_A_PATH.fullmatch(entry):
            raise SetupError(
                f"rag_record: depends_on names {entry}, and there is no such file or folder in "
                f"{folders[0]}. Mend the path."
            )
    if inspect.ismodule(entry) or inspect.isclass(entry) or inspect.isroutine(entry):
        packages = [_files(Path(folder)) for folder in getattr(entry, "__path__", ())]
        return packages or list(map(_content, _sources(entry)))
    if isinstance(entry, Mapping):
        return [[as_key(name), _dependency(each, folders)] for name, each in entry.items()]
    if isinstance(entry, list | tuple):
        return [_dependency(each, folders) for each in entry]
    return as_key(entry)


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
    except NotData as unfit:
        raise SetupError(
            f"rag_record: depends_on holds a value of type {unfit}. List files, folders, modules "
            "and plain values, such as the model's name."
        ) from None
    except OSError as error:
        raise SetupError(f"rag_record cannot read what depends_on names: {error}") from None
    values = bound_values(function, ignore)
    return {
        "function": getattr(named, "__qualname__", type(named).__qualname__),
        "source": digest([list(map(_content, sources)), _code_names(function)]),
        **{f"value of {name}": digest(value) for name, value in values.items()},
        "depends_on": digest(dependencies),
    }
