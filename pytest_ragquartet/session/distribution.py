"""What an xdist controller and its workers hand each other, besides test reports."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import pytest

from pytest_ragquartet.session.selection import Selection
from pytest_ragquartet.session.wire import CHANNEL, pack_plan


def peers_folder(config: pytest.Config) -> Path | None:
    """On a worker, the folder in which this run's workers share the judge's replies."""
    workerinput = getattr(config, "workerinput", None)
    return Path(workerinput[CHANNEL]) if workerinput else None


class ToWorkers:
    def __init__(self) -> None:
        self._folder: str | None = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._folder = self._folder or tempfile.mkdtemp(prefix="ragquartet-")
        node.workerinput[CHANNEL] = self._folder

    def pytest_unconfigure(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)


class ToController:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        config: Any = session.config
        config.workeroutput[CHANNEL] = pack_plan(self._selection.plan)
