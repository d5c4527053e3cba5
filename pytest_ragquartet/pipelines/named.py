"""The pipelines that settings name in place of the fixture. Each is made once in a process."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from pytest_ragquartet.errors import RowError, RunStopped, SetupError
from pytest_ragquartet.pipelines.importing import import_target
from pytest_ragquartet.settings import Endpoint, Settings, Target


class NamedPipelines:
    def __init__(self) -> None:
        self._made: dict[Path, object] = {}
        self._closers: list[Callable[[], Awaitable[None]]] = []

    def load(self, settings: Settings) -> object:
        """For settings that have a `pipeline_name`. Raises `SetupError`."""
        if settings.folder not in self._made:
            self._made[settings.folder] = self._make(settings)
        return self._made[settings.folder]

    def for_a_row(self, settings: Settings) -> object:
        """A plugin may run an item that the checks before the run did not see."""
        try:
            return self.load(settings)
        except SetupError as fault:
            raise RunStopped(str(fault)) from None

    def _make(self, settings: Settings) -> object:
        if isinstance(settings.pipeline, Target):
            try:
                return import_target(settings.pipeline, settings.folder)
            except RowError as fault:
                raise SetupError(str(fault)) from None
        from pytest_ragquartet.pipelines.http.service import Service

        assert isinstance(settings.pipeline, Endpoint)
        service = Service(settings.pipeline, settings)
        self._closers.append(service.close)
        return service.ask

    async def close(self) -> None:
        for close in self._closers:
            await close()
