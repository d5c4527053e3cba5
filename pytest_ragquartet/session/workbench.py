"""What the tests of one process share: the pipeline's caller and each row's scoring."""

from collections.abc import Hashable, Mapping

from pytest_ragquartet.engine.judge_service import ProjectServices
from pytest_ragquartet.engine.scoring import RowScoring
from pytest_ragquartet.pipelines.caller import PipelineCaller
from pytest_ragquartet.session.runtest.async_fixtures import FixtureLoops
from pytest_ragquartet.session.runtest.prefetch import LookAhead
from pytest_ragquartet.session.sets import Row


class Workbench:
    def __init__(
        self, desks: Mapping[str, ProjectServices], caller: PipelineCaller, look_ahead: LookAhead
    ) -> None:
        """`desks` are by golden set."""
        self.caller = caller
        self.look_ahead = look_ahead
        self.fixture_loops = FixtureLoops()
        self._desks = desks
        self._scorings: dict[Hashable, RowScoring] = {}

    def release(self) -> None:
        """Items outlive the run, and each last garbage collection would walk all their rows."""
        for scoring in self._scorings.values():
            scoring.release()

    def scoring(self, row: Row, pipeline: Hashable) -> RowScoring:
        key = (row.golden, row.case.id, pipeline)
        if key not in self._scorings:
            self._scorings[key] = RowScoring(row.case, self._desks[row.golden.name].task_runner)
        return self._scorings[key]
