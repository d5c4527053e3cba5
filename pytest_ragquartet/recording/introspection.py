"""What a callable is made of: its source files, and the values that are built into it."""

import contextlib
import dataclasses
import inspect
import re
from collections.abc import Collection, Iterator
from enum import Enum
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pytest_ragquartet.recording.plain_data import NotData, as_key
from pytest_ragquartet.tracebacks import is_installed

# These differ between machines, and do not decide what a model says.
_OF_THE_MACHINE = re.compile(r"(?i).*(key|token|secret|password|url|endpoint|path|dir)")
_DEEPEST = 4


def _attributes(instance: Any) -> Iterator[tuple[str, Any]]:
    yield from getattr(instance, "__dict__", {}).items()
    for home in type(instance).__mro__:
        for name, slot in vars(home).items():
            if inspect.ismemberdescriptor(slot) and not name.startswith("__"):
                with contextlib.suppress(AttributeError):
                    yield name, slot.__get__(instance)


def _parts(layer: Any) -> Iterator[tuple[str, Any]]:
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


def _is_a_record(value: Any) -> bool:
    is_model = hasattr(type(value), "model_fields")
    return isinstance(value, SimpleNamespace) or dataclasses.is_dataclass(value) or is_model


def layers(function: Any) -> list[Any]:
    """It, and all that it wraps or is bound to: decorators, closures, an instance, its settings."""
    found, seen = [(function, 0)], {id(function)}
    for layer, depth in found:
        for name, part in _parts(layer):
            is_code = inspect.isroutine(part) or isinstance(part, partial)
            is_inside = name in ("func", "self", "__wrapped__") and part is not None
            # Of installed code, only what it wraps: the rest is the state of a library.
            is_held = (is_code or _is_a_record(part)) and (is_code or not _is_from_a_library(layer))
            below = depth + (not is_inside and not inspect.isfunction(layer))
            if (is_inside or is_held) and id(part) not in seen and below < _DEEPEST:
                seen.add(id(part))
                found.append((part, below))
    return [layer for layer, _ in found]


def source_files(code: Any) -> list[Path]:
    """For an instance or a class, those of the classes that it inherits from too."""
    if inspect.isroutine(code) or inspect.ismodule(code):
        homes = [getattr(code, "__code__", code)]
    else:
        homes = list((code if inspect.isclass(code) else type(code)).__mro__)
    files = []
    for home in homes:
        with contextlib.suppress(TypeError, OSError):
            files.append(Path(inspect.getsourcefile(home) or ""))
    return [file for file in files if file.is_file()]


def is_a_library(file: Path) -> bool:
    return is_installed(file) or file.is_relative_to(Path(inspect.__file__).parent)


def _is_from_a_library(layer: Any) -> bool:
    is_plain_holder = isinstance(layer, partial | SimpleNamespace) or inspect.ismethod(layer)
    return not is_plain_holder and all(map(is_a_library, source_files(layer)[:1]))


def bound_values(function: Any, ignored: Collection[str]) -> dict[str, list[object]]:
    """The plain values that are built into it, as when two closures differ in their model."""
    values: dict[str, list[object]] = {}
    for layer in layers(function):
        # A decorator's or a client's own numbers change with the library, not with the app.
        if _is_from_a_library(layer) and (inspect.isroutine(layer) or not _is_a_record(layer)):
            continue
        for name, value in _parts(layer):
            # Other lists and dicts are more often logs and counters than settings.
            is_setting = isinstance(value, str | int | float | Enum | tuple) or (
                isinstance(layer, partial) and not _is_a_record(value)
            )
            if is_setting and name not in ignored and not _OF_THE_MACHINE.fullmatch(name):
                with contextlib.suppress(NotData):
                    values.setdefault(name, []).append(as_key(value))
    return {name: found for name, found in values.items() if found}
