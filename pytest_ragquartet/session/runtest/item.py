"""One pytest item that runs on one golden row."""

from collections.abc import Sequence
from dataclasses import replace

import pytest

from pytest_ragquartet.engine.overlap import Job
from pytest_ragquartet.errors import CacheMiss, NotAsked, RowError, RunStopped
from pytest_ragquartet.gate.assessment import Assessment
from pytest_ragquartet.gate.blame import change_of
from pytest_ragquartet.gate.thresholds import row_thresholds
from pytest_ragquartet.model import Quartet, RagOutput
from pytest_ragquartet.pipelines.caller import Call, Timing
from pytest_ragquartet.pipelines.output import recorded_output
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.reports import changes
from pytest_ragquartet.reports.failure import failure_message, xfail_reason
from pytest_ragquartet.results import Outcome, RowKey, RowResult
from pytest_ragquartet.session.collect import markers
from pytest_ragquartet.session.collect.variants import FixtureGraph
from pytest_ragquartet.session.fixtures import PIPELINE, QUARTET_FIXTURE
from pytest_ragquartet.session.sets import Row
from pytest_ragquartet.session.workbench import Workbench
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.text import printable

STOPPED = "ragquartet stopped the run: see the error above"


class RowTest:
    """It stands behind the item's fixtures. It `owns` the row if it asks for `quartet`."""

    def __init__(
        self,
        item: pytest.Function,
        row: Row,
        wiring: FixtureGraph,
        bench: Workbench,
        *,
        built_in: bool,
    ) -> None:
        self.item = item
        self.row = row
        self.wiring = wiring
        self.built_in = built_in
        self.owns = QUARTET_FIXTURE in item.fixturenames
        self.key = RowKey(row.golden.name, row.case.id, wiring.variant(item))
        self.rule = row.golden.rule
        self.error: str | None = None
        self._bench = bench
        is_recorded = row.golden.settings.pipeline == RECORDED
        self._scoring = bench.scoring(row, None if is_recorded else wiring.identity(item))
        self.reset()

    @property
    def needs_pipeline(self) -> bool:
        return PIPELINE in self.item.fixturenames

    def prepare_pipeline(self) -> None:
        settings = self.row.golden.settings
        if settings.pipeline_name and self.needs_pipeline:
            self._bench.caller.prepare(settings)

    def reset(self) -> None:
        """A plugin that reruns failures uses an item again."""
        if self.error is not None:
            self._scoring.forget_pipeline_fault()
        self.outcome: Outcome = "skipped"
        self.scored = False
        self.error = None
        self.failure: str | None = None
        self.cause: str | None = None
        # Whether it skipped because there is nothing to score.
        self.is_moot = False
        self._unrecorded = False
        self._quartet_scored = False
        self._result: RowResult | None = None

    def output(self, pipeline: object) -> RagOutput:
        return self._work(pipeline, self.row.golden.metrics, to_score=())

    def score(self, name: str, pipeline: object) -> float:
        metric = self.row.golden.known_metrics.get(name)
        if metric is None or not metric.applies(self.row.case):
            self.is_moot = True
            pytest.skip(f"{name} does not apply to this row")
        self._work(pipeline, [metric], to_score=[metric])
        score = self._scoring.quartet([metric]).scores[name]
        assert score is not None
        return score

    def quartet(self, pipeline: object) -> Quartet:
        metrics = self.row.golden.metrics
        applying = [metric for metric in metrics if metric.applies(self.row.case)]
        if not applying:
            self.is_moot = True
            pytest.skip("no metric applies to this row")
        self._work(pipeline, applying, to_score=applying)
        self._quartet_scored = True
        return self._scoring.quartet(metrics)

    def job_ahead(self, pipeline: object) -> Job | None:
        """All that the item's fixtures will ask for, to be started before its turn."""
        golden, case = self.row
        asked = [
            metric for name, metric in golden.known_metrics.items() if name in self.wiring.ours
        ]
        held_to = [metric for metric in golden.metrics if self.owns and metric.applies(case)]
        will_skip = not all(metric.applies(case) for metric in asked) or (self.owns and not held_to)
        if will_skip or not self.needs_pipeline:
            return None
        return self._job(pipeline, [*held_to, *asked], early=True)

    def _job(self, pipeline: object, to_score: Sequence[Metric], *, early: bool) -> Job:
        golden, case = self.row
        settings = golden.settings

        def call_pipeline(timing: Timing) -> Call:
            if settings.pipeline == RECORDED:
                return recorded_output(case, settings.doc_id_field)
            loop = self._bench.fixture_loops.loop_of(self.wiring.pipeline)
            return self._bench.caller.start(pipeline, case, settings, loop, timing)

        return lambda: self._scoring.advance(call_pipeline, to_score, early=early)

    def _work(
        self, pipeline: object, needing: Sequence[Metric], to_score: Sequence[Metric]
    ) -> RagOutput:
        self._bench.look_ahead.finish(self, self._job(pipeline, to_score, early=False), pipeline)
        try:
            output = self._scoring.checked_output(needing)
            self._scoring.score(to_score)
        except NotAsked:
            pass
        except RowError as error:
            self.error = printable(str(error))
            self._unrecorded = isinstance(error, CacheMiss)
            if isinstance(error, RunStopped):
                self.item.session.shouldfail = STOPPED
        # Outside the `except`, or pytest would show our exception as the context of its own.
        if self.error is not None:
            raise _failure(f"{printable(self.row.place)}: {self.error}")
        if self.row.golden.settings.dry_run:
            pytest.skip("dry run")
        self.scored |= bool(to_score)
        return output

    def _assess(self) -> tuple[Assessment, RowResult]:
        golden, case = self.row
        marked = markers.threshold_markers(self.item, golden)
        own, inherited = markers.merged(marked, own=True), markers.merged(marked, own=False)
        thresholds = row_thresholds(case, golden.metrics, golden.settings, own, inherited)
        before = golden.before(case, self.key.variant)
        found = self.rule.assess(case, self._scoring.quartet(golden.metrics), thresholds, before)
        is_error = self.outcome == "error"
        return found, RowResult(
            key=self.key,
            case=case,
            outcome="error" if is_error else found.outcome,
            output=self._scoring.output,
            quartet=found.quartet,
            thresholds=thresholds,
            diagnoses=() if is_error else found.diagnoses,
            blocking=() if is_error else tuple(found.blocking),
            error=self.error,
            unrecorded=self._unrecorded,
            before=before,
        )

    def hold_to_thresholds(self) -> None:
        if not self._quartet_scored:
            return
        found, self._result = self._assess()
        if found.outcome == "failed":
            golden, output = self.row.golden, self._scoring.output
            assert output is not None
            change = change_of(self._result, golden.halves)
            history = changes.row_history(self._result, change) if golden.baseline else ()
            self.failure = failure_message(self.row.place, found, output, golden.halves, history)
            self.cause = found.causes[0]
            raise _failure(self.failure)
        if found.outcome == "xfailed":
            # `pytest.xfail` would have a traceback rendered that nobody sees, which is slow.
            raise pytest.xfail.Exception(xfail_reason(found), pytrace=False)

    def result(self) -> RowResult:
        if self.outcome == "skipped" or (self.outcome != "error" and not self._quartet_scored):
            return RowResult(key=self.key, case=self.row.case, outcome="skipped")
        result, self._result = self._result, None
        if result is None or self.outcome == "error":
            _, result = self._assess()
        return result if result.outcome == self.outcome else replace(result, outcome=self.outcome)


def _failure(message: str) -> BaseException:
    return pytest.fail.Exception(message, pytrace=False)
