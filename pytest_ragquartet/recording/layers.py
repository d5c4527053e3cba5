"""Takes a callable apart: its decorators, its closure, its instance and their source files."""

import contextlib
import dataclasses
import inspect
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pytest_ragquartet.tracebacks import is_installed

MAX_DEPTH = 4


def attributes(instance: Any) -> Iterator[tuple[str, Any]]:
    yield from getattr(instance, "__dict__", {}).items()
    for owner in type(instance).__mro__:
        for name, slot in vars(owner).items():
            if inspect.ismemberdescriptor(slot) and not name.startswith("__"):
                with contextlib.suppress(AttributeError):
                    yield name, slot.__get__(instance)


def members(layer: Any) -> Iterator[tuple[str, Any]]:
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
        yield from attributes(layer)


def is_data_object(value: Any) -> bool:
    is_model = hasattr(type(value), "model_fields")
    return isinstance(value, SimpleNamespace) or dataclasses.is_dataclass(value) or is_model


def layers_of(function: Any) -> list[Any]:
    """The function and all that it wraps or holds: decorators, closures, `self`, settings."""
    found, seen = [(function, 0)], {id(function)}
    for layer, depth in found:
        for name, part in members(layer):
            is_code = inspect.isroutine(part) or isinstance(part, partial)
            is_inside = name in ("func", "self", "__wrapped__") and part is not None
            # In library code, follow only what it wraps. The rest is the library's state.
            is_held = (is_code or is_data_object(part)) and (
                is_code or not is_from_a_library(layer)
            )
            below = depth + (not is_inside and not inspect.isfunction(layer))
            if (is_inside or is_held) and id(part) not in seen and below < MAX_DEPTH:
                seen.add(id(part))
                found.append((part, below))
    return [layer for layer, _ in found]


def source_files(code: Any) -> list[Path]:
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


def is_library_file(file: Path) -> bool:
    return is_installed(file) or file.is_relative_to(Path(inspect.__file__).parent)


def is_from_a_library(layer: Any) -> bool:
    is_plain_holder = isinstance(layer, partial | SimpleNamespace) or inspect.ismethod(layer)
    return not is_plain_holder and all(map(is_library_file, source_files(layer)[:1]))
