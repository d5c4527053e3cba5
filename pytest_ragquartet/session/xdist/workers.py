"""What an xdist controller and its workers hand each other, besides test reports."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any

import pytest

from pytest_ragquartet.engine.judge_service import ProjectServices
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
from pytest_ragquartet.session.collect.selection import Selection
from pytest_ragquartet.session.sets import GoldenSet
from pytest_ragquartet.session.wire import CHANNEL, MOST_AHEAD, pack_plan, pack_row
from pytest_ragquartet.session.xdist import rpc


def link_to_controller(config: pytest.Config, loop: BackgroundLoop) -> rpc.ControllerLink | None:
    """None, unless this process is a worker."""
    workerinput = getattr(config, "workerinput", None)
    return rpc.ControllerLink(workerinput.pop(CHANNEL), loop) if workerinput else None


class ToWorkers:
    def __init__(
        self, sets: Sequence[GoldenSet], desks: Mapping[str, ProjectServices], loop: BackgroundLoop
    ) -> None:
        self._sets = sets
        self._desks = desks
        self._loop = loop
        self._has_crashed = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self._has_crashed |= error is not None

    @pytest.hookimpl(optionalhook=True, wrapper=True)
    def pytest_xdist_make_scheduler(
        self, config: pytest.Config, log: Any
    ) -> Generator[None, Any, Any]:
        scheduler = yield
        if type(scheduler).__name__ != "LoadScheduling" or config.getoption("maxschedchunk"):
            return scheduler
        from pytest_ragquartet.session.xdist.scheduler import PrefetchScheduling

        depths = {golden.name: 2 * golden.settings.concurrency for golden in self._sets}
        return PrefetchScheduling(config, log, depths)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.workerinput[CHANNEL] = node.gateway.newchannel()
        if self._has_crashed:
            # Or the row that kills workers would be started early again, and others blamed.
            node.workerinput[MOST_AHEAD] = 0
        elif node.config.getoption("dist") == "worksteal":
            # Another worker may steal from the queue, and would call the pipeline again.
            node.workerinput[MOST_AHEAD] = 1
        rpc.serve(channel, self._desks, self._loop)


class ToController:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        config: Any = session.config
        config.workeroutput[CHANNEL] = pack_plan(self._selection.plan)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if "row" in (news := getattr(report, CHANNEL, {})):
            news["row"] = pack_row(news["row"])
