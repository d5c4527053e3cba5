"""One pytest item that runs on one golden row."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NoReturn

import pytest

from pytest_ragquartet.engine.judge_service import ProjectServices
from pytest_ragquartet.engine.overlap import Job
from pytest_ragquartet.errors import RowError, RunStopped
from pytest_ragquartet.model import Case, Quartet, RagOutput, RowKey
from pytest_ragquartet.pipelines.caller import PipelineCaller
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.results import Measurement, SetPlan
from pytest_ragquartet.run.measuring import RowWork
from pytest_ragquartet.session.fixtures import PIPELINE, QUARTET_FIXTURE
from pytest_ragquartet.session.markers import strictest_thresholds
from pytest_ragquartet.session.runtest.async_fixtures import FixtureLoops
from pytest_ragquartet.session.runtest.fixture_graph import FixtureGraph
from pytest_ragquartet.session.sets import Row
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.text import printable

STOPPED = "ragquartet stopped the run: see the error above"
FORKED = (
    "A row cannot be checked in a forked process, which has no judge and no shared budget.\n"
    "Run the gate without --forked (see also addopts), and take the forked marker off the RAG "
    "tests. For several processes, use -n from pytest-xdist."
)
ROW_TEST: pytest.StashKey["RowTest"] = pytest.StashKey()


class RunContext:
    """What the items of one process share."""

    def __init__(
        self,
        services: Mapping[str, ProjectServices],
        caller: PipelineCaller,
        finish_job: Callable[["RowTest", Job, object], None],
    ) -> None:
        """`services` are by golden set."""
        self.caller = caller
        self.finish_job = finish_job
        self.fixture_loops = FixtureLoops()
        self._services = services
        self._works: dict[Hashable, RowWork] = {}
        # How many of the selected tests are still to use each work.
        self._users: Counter[Hashable] = Counter()

    def work(self, key: Hashable, row: Row, variant: str | None) -> RowWork:
        if key not in self._works:
            task_runner = self._services[row.golden.name].task_runner
            self._works[key] = RowWork(*row, task_runner, self.caller, variant)
        return self._works[key]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        tests = (item.stash.get(ROW_TEST, None) for item in session.items)
        self._users.update(test.work_key for test in tests if test)

    def note_passed(self, test: "RowTest") -> None:
        """Free the row after its last test. A test that failed may be run again."""
        self._users[key := test.work_key] -= 1
        if self._users[key] <= 0:
            del self._users[key]
            self._works.pop(key, None)

    def pytest_unconfigure(self) -> None:
        # Items outlive the run, and pytest's last garbage collections would walk their rows.
        self._works.clear()


class RowTest:
    """It gives the item's fixtures their values."""

    # Selection sets this for the items that own their row, which means: that show its verdict.
    plan: SetPlan | None = None

    def __init__(
        self,
        item: pytest.Function,
        row: Row,
        fixtures: FixtureGraph,
        context: RunContext,
        *,
        built_in: bool,
    ) -> None:
        self.item = item
        self.row = row
        self.fixtures = fixtures
        self.built_in = built_in
        # Selection adds the test's mocks to the variant in `key`, and not to this one.
        self._variant_of_fixtures = self.pipeline_variant = fixtures.variant(item)
        self.key = RowKey(row.golden.name, row.case.id, self.pipeline_variant)
        # The items whose `rag_thresholds` markers it is held to.
        self.marked_items: Sequence[pytest.Item] = (item,)
        self.error: RowError | None = None
        self._context = context
        is_recorded = row.golden.settings.pipeline == RECORDED
        # Tests with the same key share the pipeline's output and the scores.
        self.work_key = row.golden, row.case.id, None if is_recorded else fixtures.identity(item)
        self.reset()

    @property
    def _work(self) -> RowWork:
        variant = None if self.work_key[2] is None else self._variant_of_fixtures
        return self._context.work(self.work_key, self.row, variant)

    @property
    def case(self) -> Case:
        return self._work.loaded_case

    def note_passed(self) -> None:
        self._context.note_passed(self)

    def reset(self) -> None:
        """A plugin that reruns failures uses an item again."""
        if self.error is not None:
            self._work.scoring.forget_pipeline_fault()
        self.error = None
        self.has_score = False
        # Whether all that the row's verdict needs was done, which may be nothing.
        self.is_measured = False
        # Whether we skipped it, since a metric that it asks for does not apply.
        self.not_applicable = False

    @property
    def asks_for_quartet(self) -> bool:
        return QUARTET_FIXTURE in self.fixtures.ours

    @property
    def needs_pipeline(self) -> bool:
        return PIPELINE in self.item.fixturenames

    @property
    def _asked_metrics(self) -> list[Metric]:
        known = self.row.golden.known_metrics
        return [metric for name, metric in known.items() if name in self.fixtures.ours]

    @property
    def asks_for_a_metric_that_does_not_apply(self) -> bool:
        return not all(metric.applies(self.row.case) for metric in self._asked_metrics)

    def prepare_pipeline(self) -> None:
        settings = self.row.golden.settings
        if settings.pipeline_name and self.needs_pipeline:
            self._context.caller.prepare(settings)

    def output(self, pipeline: object) -> RagOutput:
        return self._run(pipeline, self.row.golden.metrics, to_score=())

    def score(self, name: str, pipeline: object) -> float:
        metric = self.row.golden.known_metrics.get(name)
        if metric is None or not metric.applies(self.row.case):
            self._skip_for(name, pipeline)
        self._run(pipeline, [metric], to_score=[metric])
        score = self._work.scoring.quartet([metric]).scores.get(name)
        return self._skip_for(name, pipeline) if score is None else score

    def _skip_for(self, metric: str, pipeline: object) -> NoReturn:
        if self.plan:
            self.quartet(pipeline)
        self.not_applicable = True
        pytest.skip(f"{metric} does not apply to this row")

    def quartet(self, pipeline: object) -> Quartet:
        if not (applying := self._work.applying):
            self.is_measured = self.not_applicable = True
            pytest.skip("no metric applies to this row")
        self._run(pipeline, applying, to_score=applying)
        self.is_measured = True
        return self._work.scoring.quartet(self.row.golden.metrics)

    def early_job(self, pipeline: object) -> Job | None:
        """All that the item's fixtures will ask for, to be started before its turn."""
        for_quartet = self._work.applying if self.asks_for_quartet else []
        will_skip = self.asks_for_quartet and not for_quartet
        if will_skip or self.asks_for_a_metric_that_does_not_apply or not self.needs_pipeline:
            return None
        return self._job(pipeline, [*for_quartet, *self._asked_metrics], early=True)

    def _job(self, pipeline: object, to_score: Sequence[Metric], *, early: bool) -> Job:
        loop = self._context.fixture_loops.loop_of(self.fixtures.pipeline)
        return self._work.job(pipeline, to_score, loop, early=early)

    def _run(
        self, pipeline: object, needing: Sequence[Metric], to_score: Sequence[Metric]
    ) -> RagOutput:
        self._context.finish_job(self, self._job(pipeline, to_score, early=False), pipeline)
        self.error = self._work.finish(needing, to_score)
        if isinstance(self.error, RunStopped):
            self.item.session.shouldfail = STOPPED
        if self.error is not None:
            raise pytest.fail.Exception(printable(f"{self.row.place}: {self.error}"), pytrace=False)
        if self.row.golden.settings.dry_run:
            self.is_measured = True
            pytest.skip("dry run")
        self.has_score |= not all(map(self._work.scoring.found_not_to_apply, to_score))
        assert self._work.scoring.output is not None
        return self._work.scoring.output

    def measurement(self) -> Measurement:
        thresholds = strictest_thresholds(self.marked_items, self.row)
        return self._work.measurement(self.key.variant, self.error, thresholds)
