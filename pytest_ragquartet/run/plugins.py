"""Our hooks outside pytest, as installed plugins and conftests implement them."""

import ast
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import pluggy

from pytest_ragquartet import hookspecs
from pytest_ragquartet.engine import builtin
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.run.conftests import HOOKS, PIPELINE, conftest_has, find_conftest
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

    def register(plugins: Iterator[object]) -> None:
        for plugin in plugins:
            if not manager.is_registered(plugin):
                manager.register(plugin, f"plugin-{id(plugin)}")

    # What they print must not end up in a command's output.
    with redirect_stdout(sys.stderr):
        register(_installed())
        for conftest in _conftests(settings, golden):
            try:
                register(_plugins_of(conftest, settings.folder))
            except KeyboardInterrupt:
                raise
            # Also `sys.exit` and `pytest.importorskip`.
            except BaseException as error:
                raise SetupError(raised(f"Loading {conftest}", error)) from None
    return manager


def _installed() -> Iterator[object]:
    if not os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        for entry in entry_points(group="pytest11"):
            names_hooks = _names_our_hooks(entry)
            if names_hooks is False:
                continue
            try:
                yield entry.load()
            except Exception as error:
                # Any other plugin may need a pytest run to be imported.
                if names_hooks:
                    raise SetupError(raised(f"Loading the plugin {entry.name}", error)) from None
    for name in filter(None, os.environ.get("PYTEST_PLUGINS", "").split(",")):
        with suppress(ImportError):
            yield import_module(name)


def _names_our_hooks(entry: EntryPoint) -> bool | None:
    """None if only an import can tell. Reading is much quicker: an import may take seconds."""
    package = entry.module.partition(".")[0]
    with suppress(ImportError, OSError, ValueError):
        if package == _PREFIX.rstrip("_") or (spec := find_spec(package)) is None:
            return False
        folders = map(Path, spec.submodule_search_locations or ())
        files = [file for folder in folders for file in folder.rglob("*.py")]
        sources = {file: file.read_bytes() for file in files or [Path(spec.origin or "")]}
        if any(map(HOOKS.search, sources.values())):
            return True
        # An object, or a module with `import *`, can get its hooks from another package.
        own = [text for file, text in sources.items() if _is_source_of(entry.module, file)]
        if own and not entry.attr and not any(b"import *" in text for text in own):
            return False
    return None


def _is_source_of(module: str, file: Path) -> bool:
    path = module.replace(".", "/")
    return file.as_posix().endswith((f"/{path}.py", f"/{path}/__init__.py"))


def _conftests(settings: Settings, golden: Path) -> list[Path]:
    """Those that pytest would use for the file, outermost first."""
    project = settings.folder

    def down_to(folder: Path) -> list[Path]:
        folders = (*reversed(folder.parents), folder)
        return [each for each in folders if each.is_relative_to(project)] or [project]

    # Without a settings file, the folder may be a whole home directory.
    searched = project if settings.file else project / "tests"
    above, found = down_to(golden.parent), None
    if settings.uses_fixture:
        # We do not call the fixture, so it is no fault if several conftests have one.
        with suppress(SetupError):
            found = find_conftest(PIPELINE, golden, above, searched)
    found = found or find_conftest(HOOKS, golden, above, searched)
    folders = above if found is None or found in above else down_to(found)
    return [folder / "conftest.py" for folder in folders if (folder / "conftest.py").is_file()]


def _plugins_of(conftest: Path, project: Path) -> Iterator[ModuleType]:
    """The conftest and its `pytest_plugins`. Only those that name our hooks are imported."""
    has_hooks, names = conftest_has(conftest.parent, HOOKS), _listed_plugins(conftest)
    if not (has_hooks or names):
        return
    # As pytest imports it by default: with the folder above its package on the path.
    root = next(folder for folder in conftest.parents if not (folder / "__init__.py").is_file())
    roots = dict.fromkeys(str(each) for each in (root, project, project / "src") if each.is_dir())
    sys.path[:0] = [each for each in roots if each not in sys.path]
    if has_hooks:
        yield _imported(conftest, root)
    for name in names:
        if file := _source_file(name):
            if HOOKS.search(file.read_bytes()):
                yield import_module(name)
            names += [each for each in _listed_plugins(file) if each not in names]


def _listed_plugins(file: Path) -> list[str]:
    """The names in its `pytest_plugins`, read without running the file."""
    source = file.read_bytes()
    if b"pytest_plugins" not in source:
        return []
    return [
        node.value
        for statement in ast.walk(ast.parse(source, file))
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign)
        and ast.unparse(statement).startswith("pytest_plugins")
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]


def _source_file(module: str) -> Path | None:
    """None for a name that only pytest knows, such as "pytester"."""
    with suppress(ImportError, ValueError):
        if (spec := find_spec(module)) and spec.origin and spec.origin.endswith(".py"):
            return Path(spec.origin)
    return None


def _imported(conftest: Path, root: Path) -> ModuleType:
    package = ".".join(conftest.parent.relative_to(root).parts)
    name = f"{package}.conftest" if package else f"conftest_of_{root.name.replace('.', '_')}"
    spec = spec_from_file_location(name, conftest)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
