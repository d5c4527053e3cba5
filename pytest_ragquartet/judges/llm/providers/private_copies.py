"""Imports the judge's own copies of the HTTP libraries and SDKs, which no test's mock can reach.

A mock patches a class of `httpx2` or `anthropic`. The copies are the same files, loaded again under
other names, so their classes are other objects. They import only each other.

An SDK's `__init__.py` imports thousands of modules, for every endpoint that it has. That takes
longer than most runs spend waiting for the judge. So the copy imports each name on first use.
"""

import builtins
import os
import re
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType

_PREFIX = "_ragquartet_"
_COPIED = frozenset({"anthropic", "openai", "httpx2", "httpcore2"})
# The packages whose `__init__.py` is there to offer the names of their modules.
_LISTS_NAMES = re.compile(rf"{_PREFIX}(anthropic|openai)(\.(types|resources)(\..+)?)?")
_RELATIVE_IMPORT = re.compile(r"^from (\.[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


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
    _ran_whole_file = False

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _BUILTINS
        package = self.is_package(self.name) and _LISTS_NAMES.fullmatch(self.name)
        # The SDK's `__init__.py` is what turns its logging on.
        if package and not os.environ.get(f"{package[1].upper()}_LOG"):
            vars(module)["__getattr__"] = partial(self._first_use, module, self._homes())
        else:
            super().exec_module(module)

    def _homes(self) -> dict[str, tuple[str, str]]:
        """For each name that the file imports, its module and its name there."""
        source = re.sub("#.*", "", self.get_source(self.name) or "")
        return {
            words[-1]: (home, words[0])
            for home, names in _RELATIVE_IMPORT.findall(source)
            for words in map(str.split, names.strip("()").split(","))
            if words and home != "."
        }

    def _first_use(
        self, module: ModuleType, homes: Mapping[str, tuple[str, str]], name: str
    ) -> object:
        if name in homes:
            home, its_name = homes[name]
            vars(module)[name] = getattr(import_module(home, self.name), its_name)
        elif PathFinder.find_spec(f"{self.name}.{name}", module.__path__):
            import_module(f".{name}", self.name)
        elif not self._ran_whole_file and (name == "__all__" or not name.startswith("_")):
            # Only running the whole file can tell. Meanwhile, other threads can still get names.
            self._ran_whole_file = True
            super().exec_module(module)
            return getattr(module, name)
        if name not in vars(module):
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        return vars(module)[name]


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
