"""What decides the result of a recorded function, besides its arguments."""

import contextlib
import hashlib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.pipelines.plain_data import NotData, as_key
from pytest_ragquartet.text import digest

_FILE_NAME = re.compile(r"[^\s:]+\.(txt|md|j2|jinja2?|ya?ml|jsonl?|toml|py|prompty?|tmpl|tpl|xml)")
# These differ between machines, and do not decide what a model says.
_OF_THE_MACHINE = re.compile(r"(?i)(.*_)?(key|token|secret|password|url|endpoint|path|dir)")


def _content(file: Path) -> str:
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _layers(function: Any) -> Iterator[Any]:
    """The function, and all that it wraps."""
    while function is not None:
        yield function
        function = getattr(
            function, "func" if isinstance(function, partial) else "__wrapped__", None
        )


def _innermost(function: Any) -> Any:
    *_, inner = _layers(function)
    is_named = inspect.isroutine(inner) or inspect.isclass(inner) or inspect.ismodule(inner)
    return inner if is_named else type(inner)


def _source_file(code: Any) -> Path:
    with contextlib.suppress(TypeError):
        if (name := inspect.getsourcefile(_innermost(code))) and Path(name).is_file():
            return Path(name)
    raise SetupError(
        f"rag_record cannot find the source of {code!r}, so it could not tell when that changes. "
        "Give it a function that is defined in a .py file."
    )


def _bound_values(layer: Any) -> Iterator[tuple[str, object]]:
    if isinstance(layer, partial):
        yield from ((str(position), value) for position, value in enumerate(layer.args))
        yield from layer.keywords.items()
    elif inspect.isfunction(layer):
        for name, cell in zip(layer.__code__.co_freevars, layer.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):
                yield name, cell.cell_contents
        yield from ((str(at), value) for at, value in enumerate(layer.__defaults__ or ()))
        yield from (layer.__kwdefaults__ or {}).items()
    else:
        yield from getattr(getattr(layer, "__self__", layer), "__dict__", {}).items()


def _settings_of(function: Any) -> Iterator[object]:
    """The plain values that are built into it, as when two closures differ in their model."""
    for layer in _layers(function):
        for name, value in _bound_values(layer):
            # Other lists and dicts are more often logs and counters than settings.
            is_setting = isinstance(layer, partial) or isinstance(value, str | int | float)
            if is_setting and not _OF_THE_MACHINE.fullmatch(name):
                with contextlib.suppress(NotData):
                    yield [name, as_key(value)]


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
            return [entry if is_portable_name else None, _files(found)]
        if isinstance(entry, PathLike) or _FILE_NAME.fullmatch(entry):
            raise SetupError(
                f"rag_record: depends_on names {entry}, and there is no such file or folder in "
                f"{folders[0]}. Mend the path."
            )
    if inspect.ismodule(entry) or inspect.isclass(entry) or inspect.isroutine(entry):
        return _content(_source_file(entry))
    if isinstance(entry, Mapping):
        return [[as_key(name), _dependency(each, folders)] for name, each in entry.items()]
    if isinstance(entry, list | tuple):
        return [_dependency(each, folders) for each in entry]
    return as_key(entry)


def describe(function: Callable[..., Any], depends_on: object, project: Path) -> dict[str, str]:
    """The parts of the cache key that all calls of `function` share."""
    source, inner = _source_file(function), _innermost(function)
    try:
        dependencies = _dependency(depends_on, [project, source.parent, Path.cwd()])
    except NotData as unfit:
        raise SetupError(
            f"rag_record: depends_on holds a value of type {unfit}. List files, folders, modules "
            "and plain values, such as the model's name."
        ) from None
    except OSError as error:
        raise SetupError(f"rag_record cannot read what depends_on names: {error}") from None
    # The line tells lambdas apart.
    line = getattr(getattr(inner, "__code__", None), "co_firstlineno", None)
    return {
        "function": inner.__qualname__,
        "source": digest([_content(source), line]),
        "bound values": digest(list(_settings_of(function))),
        "depends_on": digest(dependencies),
    }
