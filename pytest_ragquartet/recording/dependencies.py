"""Finds what a recorded function depends on: its source, its bound values and `depends_on`."""

import contextlib
import dataclasses
import hashlib
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import partial
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.recording.plain_data import NotData, as_key
from pytest_ragquartet.tracebacks import is_installed

_LOOKS_LIKE_PATH = re.compile(
    r"[^\s:]+(/|\.(txt|md|j2|jinja2?|ya?ml|jsonl?|toml|py|prompty?|tmpl|tpl|xml))|\.\.?/\S+"
)
# These differ between machines, and do not decide what a model says.
_MACHINE_SPECIFIC = re.compile(r"(?i).*(key|token|secret|password|url|endpoint|path|dir)")
_MAX_DEPTH = 4


def _file_hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _sources(code: Any) -> list[Path]:
    """The user's source files for `code`. If there are none, the library's file."""
    files = [file for layer in _layers(code) for file in _source_files(layer)]
    if not files:
        raise SetupError(
            f"rag_record cannot find the source of {code!r}, so it could not tell when that "
            "changes. Give it a function that is defined in a .py file."
        )
    return list(dict.fromkeys(file for file in files if not _is_library_file(file))) or files[:1]


def _code_names(function: Any) -> list[tuple[str, int]]:
    """Includes line numbers, because all lambdas have the same name."""
    codes = [layer.__code__ for layer in _layers(function) if inspect.isfunction(layer)]
    own = [code for code in codes if not _is_library_file(Path(code.co_filename))]
    return [(code.co_qualname, code.co_firstlineno) for code in own]


def _files(path: Path) -> object:
    if path.is_file():
        return _file_hash(path)
    found = {file.relative_to(path): file for file in path.rglob("*") if file.is_file()}
    return {
        name.as_posix(): _file_hash(file)
        for name, file in found.items()
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }


def _existing(name: str | PathLike[str], folders: Iterable[Path]) -> Path | None:
    for folder in folders:
        # Most strings are not paths, and the system rejects very long ones.
        with contextlib.suppress(OSError, ValueError):
            if (folder / name).exists():
                return folder / name
    return None


def _dependency(entry: Any, folders: Sequence[Path]) -> object:
    if isinstance(entry, PathLike) or (isinstance(entry, str) and entry.strip(" ./\\")):
        if found := _existing(entry, folders):
            is_portable_name = isinstance(entry, str) and not Path(entry).is_absolute()
            return [as_key(entry) if is_portable_name else None, _files(found)]
        if isinstance(entry, PathLike) or _LOOKS_LIKE_PATH.fullmatch(entry):
            raise SetupError(
                f"rag_record: depends_on names {entry}, and there is no such file or folder in "
                f"{folders[0]}. Correct the path."
            )
    if inspect.ismodule(entry) or inspect.isclass(entry) or inspect.isroutine(entry):
        packages = [_files(Path(folder)) for folder in getattr(entry, "__path__", ())]
        return packages or list(map(_file_hash, _sources(entry)))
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
    except NotData as error:
        raise SetupError(
            f"rag_record: depends_on holds a value of type {error}. List files, folders, modules "
            "and plain values, such as the model's name."
        ) from None
    except OSError as error:
        raise SetupError(f"rag_record cannot read what depends_on names: {error}") from None
    values = _bound_values(function, ignore)
    return {
        "function": getattr(named, "__qualname__", type(named).__qualname__),
        "source": digest([list(map(_file_hash, sources)), _code_names(function)]),
        **{f"value of {name}": digest(value) for name, value in values.items()},
        "depends_on": digest(dependencies),
    }


def _attributes(instance: Any) -> Iterator[tuple[str, Any]]:
    yield from getattr(instance, "__dict__", {}).items()
    for owner in type(instance).__mro__:
        for name, slot in vars(owner).items():
            if inspect.ismemberdescriptor(slot) and not name.startswith("__"):
                with contextlib.suppress(AttributeError):
                    yield name, slot.__get__(instance)


def _members(layer: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(layer, partial):
        yield "func", layer.func
        yield from ((f"argument {number}", each) for number, each in enumerate(layer.args, 1))
        yield from layer.keywords.items()
    elif inspect.ismethod(layer):
        yield from (("func", layer.__func__), ("self", layer.__self__))
    elif inspect.isfunction(layer):
        for name, cell in zip(layer.__code__.co_freevars, layer.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):
                yield name, cell.cell_contents
        for name, each in inspect.signature(layer, follow_wrapped=False).parameters.items():
            if each.default is not each.empty:
                yield name, each.default
        yield "func", getattr(layer, "__wrapped__", None)
    elif not inspect.isclass(layer) and not inspect.ismodule(layer):
        yield from _attributes(layer)


def _is_data_object(value: Any) -> bool:
    is_model = hasattr(type(value), "model_fields")
    return isinstance(value, SimpleNamespace) or dataclasses.is_dataclass(value) or is_model


def _layers(function: Any) -> list[Any]:
    """The function and all that it wraps or holds: decorators, closures, `self`, settings."""
    found, seen = [(function, 0)], {id(function)}
    for layer, depth in found:
        for name, part in _members(layer):
            is_code = inspect.isroutine(part) or isinstance(part, partial)
            is_inside = name in ("func", "self", "__wrapped__") and part is not None
            # In library code, follow only what it wraps. The rest is the library's state.
            is_held = (is_code or _is_data_object(part)) and (
                is_code or not _is_from_a_library(layer)
            )
            below = depth + (not is_inside and not inspect.isfunction(layer))
            if (is_inside or is_held) and id(part) not in seen and below < _MAX_DEPTH:
                seen.add(id(part))
                found.append((part, below))
    return [layer for layer, _ in found]


def _source_files(code: Any) -> list[Path]:
    """For an instance or a class, includes the files of its base classes."""
    if inspect.isroutine(code) or inspect.ismodule(code):
        owners = [getattr(code, "__code__", code)]
    else:
        owners = list((code if inspect.isclass(code) else type(code)).__mro__)
    files = []
    for owner in owners:
        with contextlib.suppress(TypeError, OSError):
            files.append(Path(inspect.getsourcefile(owner) or ""))
    return [file for file in files if file.is_file()]


def _is_library_file(file: Path) -> bool:
    return is_installed(file) or file.is_relative_to(Path(inspect.__file__).parent)


def _is_from_a_library(layer: Any) -> bool:
    is_plain_holder = isinstance(layer, partial | SimpleNamespace) or inspect.ismethod(layer)
    return not is_plain_holder and all(map(_is_library_file, _source_files(layer)[:1]))


def _bound_values(function: Any, ignored: Collection[str]) -> dict[str, list[object]]:
    """The plain values that the function holds, such as a model name in a closure."""
    values: dict[str, list[object]] = {}
    for layer in _layers(function):
        # Values inside a library's decorator or client change with the library, not the app.
        if _is_from_a_library(layer) and (inspect.isroutine(layer) or not _is_data_object(layer)):
            continue
        for name, value in _members(layer):
            # Other lists and dicts are more often logs and counters than settings.
            is_setting = isinstance(value, str | int | float | Enum | tuple) or (
                isinstance(layer, partial) and not _is_data_object(value)
            )
            if is_setting and name not in ignored and not _MACHINE_SPECIFIC.fullmatch(name):
                with contextlib.suppress(NotData):
                    values.setdefault(name, []).append(as_key(value))
    return {name: found for name, found in values.items() if found}
