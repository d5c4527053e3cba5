"""Imports the judge's own copies of the HTTP libraries and SDKs, which no test's mock can reach.

A mock patches a class of `httpx2` or `anthropic`. The copies are the same files, loaded again under
other names, so their classes are other objects. They import only each other.
"""

import builtins
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType

_PREFIX = "_ragquartet_"
_COPIED = frozenset({"anthropic", "openai", "httpx2", "httpcore2"})


def _import(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    package = name.partition(".")[0]
    # None in `sys.modules` is Python's way to forbid an import.
    if level == 0 and package in _COPIED and sys.modules.get(package, True) is not None:
        name = _PREFIX + name
    return builtins.__import__(name, globals, locals, fromlist, level)


_BUILTINS = {**vars(builtins), "__import__": _import}


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _BUILTINS
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        public = name.removeprefix(_PREFIX)
        if (found := PathFinder.find_spec(name if path else public, path)) is None:
            raise ModuleNotFoundError(f"No module named {public!r}", name=name)
        if found.origin is None or not isinstance(found.loader, SourceFileLoader):
            return None
        return spec_from_file_location(name, found.origin, loader=_Loader(name, found.origin))


def private_copy(package: str) -> ModuleType:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    return _import(package)
