"""What the tests of one process share: the judges, the loops and each row's scoring."""

import contextlib
import os
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path

import pytest

from pytest_ragquartet.engine.judging import Judging
from pytest_ragquartet.engine.loop import BackgroundLoop
from pytest_ragquartet.engine.meter import Meter
from pytest_ragquartet.engine.scoring import RowScoring
from pytest_ragquartet.engine.sender import Sender
from pytest_ragquartet.pipelines.calling import PipelineCaller
from pytest_ragquartet.session.fixture_loops import FixtureLoops
from pytest_ragquartet.session.sets import GoldenSet, Row


class Workbench:
    """Made before any fixture runs, so none of them can patch the judge's endpoint or key."""

    def __init__(
        self, config: pytest.Config, sets: Sequence[GoldenSet], peers: Path | None
    ) -> None:
        self.meter = Meter()
        self.caller = PipelineCaller()
        self.fixture_loops = FixtureLoops()
        self._config = config
        self._environment = dict(os.environ)
        self._judging: dict[Path, Judging] = {}
        for golden in sets:
            if golden.settings.folder not in self._judging:
                sender = Sender(golden.judge, self.meter, self._as_before_fixtures)
                judging = Judging(sender, golden.settings, self.meter, peers)
                self._judging[golden.settings.folder] = judging
        self._scorings: dict[Hashable, RowScoring] = {}
        self._loop = BackgroundLoop()

    def scoring(self, row: Row, pipeline: Hashable) -> RowScoring:
        key = (row.golden, row.case.id, pipeline)
        if key not in self._scorings:
            judging = self._judging[row.golden.settings.folder]
            self._scorings[key] = RowScoring(row.case, judging, self._loop)
        return self._scorings[key]

    @contextlib.contextmanager
    def _as_before_fixtures(self) -> Iterator[None]:
        """For starting a judge: the original environment, and a terminal for its progress bars."""
        with contextlib.ExitStack() as stack:
            _swap_environment(stack.enter_context(pytest.MonkeyPatch.context()), self._environment)
            # `-W error` is about the user's code, not about what our libraries say on import.
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            if capture := self._config.pluginmanager.get_plugin("capturemanager"):
                stack.enter_context(capture.global_and_fixture_disabled())
            yield

    def close(self) -> None:
        self._loop.cancel_all()
        for judging in self._judging.values():
            self._loop.run(judging.sender.close())
        self._loop.close()
        self.caller.close()


def _swap_environment(patch: pytest.MonkeyPatch, wanted: Mapping[str, str]) -> None:
    for name in os.environ.keys() - wanted.keys():
        patch.delenv(name)
    for name, value in wanted.items() - os.environ.items():
        patch.setenv(name, value)
