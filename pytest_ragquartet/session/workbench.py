"""What the tests of one process share: the pipeline's caller and each row's scoring."""

from collections.abc import Hashable, Mapping

from pytest_ragquartet.engine.court import Desk
from pytest_ragquartet.engine.scoring import RowScoring
from pytest_ragquartet.pipelines.calling import PipelineCaller
from pytest_ragquartet.session.fixture_loops import FixtureLoops
from pytest_ragquartet.session.look_ahead import LookAhead
from pytest_ragquartet.session.sets import Row


class Workbench:
    def __init__(
        self, desks: Mapping[str, Desk], caller: PipelineCaller, look_ahead: LookAhead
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
            self._scorings[key] = RowScoring(row.case, self._desks[row.golden.name].answerer)
        return self._scorings[key]
