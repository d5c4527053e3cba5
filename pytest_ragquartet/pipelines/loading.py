"""Loads the pipeline that the settings name: a Python object or an HTTP service."""

import sys
from collections.abc import Awaitable, Callable
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

from pytest_ragquartet.errors import RowError, SetupError
from pytest_ragquartet.pipelines.frameworks import as_function
from pytest_ragquartet.pipelines.output import kind_of
from pytest_ragquartet.settings import Endpoint, Settings, Target
from pytest_ragquartet.text import suggestion
from pytest_ragquartet.tracebacks import is_installed, raised


def import_target(target: Target, folder: Path) -> object:
    """Leaves `folder` and its src on `sys.path`, because the app may import more later."""
    roots = [str(root) for root in (folder, folder / "src") if root.is_dir()]
    sys.path[:0] = [root for root in roots if root not in sys.path]
    where = f'The pipeline "{target.name}"'
    found, path = _module(where, target.module, roots), target.module
    for name in target.attribute.split("."):
        found, path = _attribute(where, found, path, name), f"{path}.{name}"
    if isinstance(found, type) or as_function(found) is None:
        raise SetupError(
            f"{where} is {'a class' if isinstance(found, type) else kind_of(found)}.\n"
            "Name a function that takes the question, or a retriever, chain, engine or pipeline."
        )
    return found


def _module(where: str, name: str, roots: list[str]) -> object:
    try:
        module = import_module(name)
    except KeyboardInterrupt:
        raise
    # Also catch `sys.exit` and pytest's skip, which could end the run with exit code 0.
    except BaseException as error:
        if not (isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}.")):
            raise SetupError(raised(f"{where}: importing {name}", error)) from None
        _check_not_shadowed(where, name, roots)
        advice = 'Leave out ".py".' if name.endswith(".py") else "Check the name, or install it."
        raise SetupError(
            f"{where}: there is no module {name} in {' or '.join(roots)}, nor installed. {advice}"
        ) from None
    _check_not_shadowed(where, name, roots)
    return module


def _check_not_shadowed(where: str, name: str, roots: list[str]) -> None:
    """Two projects may each have a module `app`, but a process can import only one of them."""
    top = name.partition(".")[0]
    ours = PathFinder.find_spec(top, roots)
    loaded = getattr(sys.modules.get(top), "__file__", None)
    if not (ours and ours.origin and loaded) or is_installed(Path(loaded)):
        return
    if Path(loaded).resolve() != Path(ours.origin).resolve():
        raise SetupError(
            f"{where}: {top} is already imported from {loaded}, which hides {ours.origin}.\n"
            "Rename one of them, or run each project on its own."
        )


def _attribute(where: str, owner: object, path: str, name: str) -> object:
    try:
        return getattr(owner, name)
    except Exception as error:
        if not isinstance(error, AttributeError) or name in dir(owner):
            raise SetupError(raised(f"{where}: reading {path}.{name}", error)) from None
        public = [each for each in dir(owner) if not each.startswith("_")]
        hint = suggestion(name, public) if public else ""
        raise SetupError(f'{where}: {path} has no "{name}". {hint}'.rstrip()) from None


class NamedPipelines:
    def __init__(self) -> None:
        self._made: dict[Path, object] = {}
        self._closers: list[Callable[[], Awaitable[None]]] = []

    def load(self, settings: Settings) -> object:
        """For settings that have a `pipeline_name`. Raises `SetupError`."""
        if settings.folder not in self._made:
            self._made[settings.folder] = self._make(settings)
        return self._made[settings.folder]

    def _make(self, settings: Settings) -> object:
        if isinstance(settings.pipeline, Target):
            try:
                return import_target(settings.pipeline, settings.folder)
            except RowError as error:
                raise SetupError(str(error)) from None
        from pytest_ragquartet.pipelines.http.service import Service

        assert isinstance(settings.pipeline, Endpoint)
        service = Service(settings.pipeline, settings)
        self._closers.append(service.close)
        return service.ask

    async def close(self) -> None:
        for close in self._closers:
            await close()
