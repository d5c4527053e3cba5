"""What an xdist controller and its workers hand each other, besides test reports."""

import json
import shutil
import tempfile
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from pytest_ragquartet.codec import encode
from pytest_ragquartet.engine.judge_service import ProjectServices
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
from pytest_ragquartet.model import Case
from pytest_ragquartet.pipelines.process_lock import ProcessLock
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.collect.selection import Selection
from pytest_ragquartet.session.report_data import CHANNEL, MOST_AHEAD, ReportData
from pytest_ragquartet.session.sets import PlacedSet
from pytest_ragquartet.session.xdist import rpc

_LOCK_FOLDER = "ragquartet_lock_folder"


def link_to_controller(config: pytest.Config, loop: BackgroundLoop) -> rpc.ControllerLink | None:
    """None, unless this process is a worker."""
    workerinput = getattr(config, "workerinput", None)
    return rpc.ControllerLink(workerinput.pop(CHANNEL), loop) if workerinput else None


def lock_among_workers(config: pytest.Config) -> ProcessLock | None:
    """None, unless this process is a worker."""
    given = getattr(config, "workerinput", None)
    return ProcessLock(Path(given[_LOCK_FOLDER]), given["workercount"]) if given else None


class ToWorkers:
    def __init__(
        self,
        sets: Sequence[PlacedSet],
        services: Mapping[str, ProjectServices],
        loop: BackgroundLoop,
    ) -> None:
        self._sets = sets
        self._services = services
        self._loop = loop
        self._has_crashed = False
        self._lock_folder: str | None = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self._has_crashed |= error is not None

    @pytest.hookimpl(optionalhook=True, wrapper=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config) -> Generator[None, Any, Any]:
        scheduler = yield
        if not config.getoption("maxschedchunk", None):
            lengths = {golden.name: 2 * golden.settings.concurrency for golden in self._sets}
            compat.with_long_queues(scheduler, lambda id_: lengths.get(id_.partition("::")[0], 0))
        return scheduler

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.workerinput[CHANNEL] = node.gateway.newchannel()
        if self._lock_folder is None:
            self._lock_folder = tempfile.mkdtemp(prefix="ragquartet-")
            node.config.add_cleanup(partial(shutil.rmtree, self._lock_folder, ignore_errors=True))
        node.workerinput[_LOCK_FOLDER] = self._lock_folder
        if self._has_crashed:
            # Start no row early, so that the next crash is blamed on the right row.
            node.workerinput[MOST_AHEAD] = 0
        elif node.config.getoption("dist") == "worksteal":
            # Another worker may steal from the queue, and would call the pipeline again.
            node.workerinput[MOST_AHEAD] = 1
        rpc.serve(channel, self._services, self._loop)


class ToController:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        config: Any = session.config
        config.workeroutput[CHANNEL] = json.dumps(encode(self._selection.selected))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        data: ReportData | None = getattr(report, CHANNEL, None)
        if data is None:
            return
        if row := data.measurement:
            # The controller has the case and the baseline.
            case = Case(id=row.id, question="")
            data.measurement = replace(row, case=case, before=None, output=row.storable_output)
        # As JSON text, since execnet refuses half of a surrogate pair.
        setattr(report, CHANNEL, json.dumps(encode(data)))
