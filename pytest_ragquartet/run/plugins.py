"""Our hooks outside pytest, as installed plugins and conftests implement them."""

import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import pluggy

from pytest_ragquartet import hookspecs
from pytest_ragquartet.engine import builtin
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.run.conftests import HOOKS, conftest_has, find_conftest
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.tracebacks import raised

_PREFIX = "pytest_ragquartet_"


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """As in pytest, a hook needs no decorator. pytest's own hooks are left alone."""
        if not name.startswith(_PREFIX) or not callable(getattr(plugin, name)):
            return None
        plain = hookspecs.hookimpl(lambda: None)
        return super().parse_hookimpl_opts(plugin, name) or vars(plain)["pytest_impl"]


def plugin_manager(settings: Settings, golden: Path) -> pluggy.PluginManager:
    """With the hooks that apply to the file `golden`."""
    manager = _Manager("pytest")
    manager.add_hookspecs(hookspecs)
    manager.register(builtin)
    # What they print must not end up in a command's output.
    with redirect_stdout(sys.stderr):
        for plugin in _installed():
            if not manager.is_registered(plugin):
                manager.register(plugin, f"plugin-{id(plugin)}")
        for conftest in _conftests(settings, golden):
            try:
                manager.register(_imported(conftest, settings.folder), str(conftest))
            except Exception as error:
                raise SetupError(raised(f"Loading {conftest}", error)) from None
    return manager


def _installed() -> Iterator[object]:
    if not os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        for entry in entry_points(group="pytest11"):
            # A plugin that cannot be imported outside pytest is unlikely to have our hooks.
            with suppress(Exception):
                yield entry.load()
    for name in filter(None, os.environ.get("PYTEST_PLUGINS", "").split(",")):
        with suppress(ImportError):
            yield import_module(name)


def _conftests(settings: Settings, golden: Path) -> list[Path]:
    """Those that pytest would use for the file, if they name our hooks."""
    project = settings.folder

    def down_to(folder: Path) -> list[Path]:
        folders = (*reversed(folder.parents), folder)
        return [each for each in folders if each.is_relative_to(project)] or [project]

    # Without a settings file, the folder may be a whole home directory.
    searched = project if settings.file else project / "tests"
    found = find_conftest(HOOKS, golden, down_to(golden.parent), searched)
    folders = down_to(found) if found else []
    return [folder / "conftest.py" for folder in folders if conftest_has(folder, HOOKS)]


def _imported(conftest: Path, project: Path) -> ModuleType:
    """As pytest imports it by default: with the folder above its package on the path."""
    root = next(folder for folder in conftest.parents if not (folder / "__init__.py").is_file())
    sys.path[:0] = [str(each) for each in (root, project) if str(each) not in sys.path]
    package = ".".join(conftest.parent.relative_to(root).parts)
    name = f"{package}.conftest" if package else f"conftest_of_{root.name.replace('.', '_')}"
    spec = spec_from_file_location(name, conftest)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
