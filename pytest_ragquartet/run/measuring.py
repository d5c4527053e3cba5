"""Takes a row through the pipeline and the metrics."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from pytest_ragquartet.engine.judge_service import TaskRunner
from pytest_ragquartet.engine.overlap import Job, Window
from pytest_ragquartet.engine.requests.sender import ceiling_of
from pytest_ragquartet.engine.scoring import RowScoring
from pytest_ragquartet.errors import CacheMiss, NotAsked, RowError, RunStopped
from pytest_ragquartet.gate.ratchet import must_go_on_citing
from pytest_ragquartet.gate.thresholds import row_thresholds
from pytest_ragquartet.model import RECALL, Case, Citing, RowKey
from pytest_ragquartet.overflow import OnDisk
from pytest_ragquartet.pipelines.caller import Call, PipelineCaller, Timing
from pytest_ragquartet.pipelines.output import recorded_output
from pytest_ragquartet.pipelines.size import context_words, tokens_used
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.results import Measurement
from pytest_ragquartet.run.golden_set import GoldenSet
from pytest_ragquartet.settings import RECORDED, Thresholds
from pytest_ragquartet.text import printable
from pytest_ragquartet.tracebacks import raised

M = TypeVar("M", bound=Measurement)


class RowWork:
    """The work on one row under one pipeline. Tests that share the pipeline share this too."""

    def __init__(
        self,
        golden: GoldenSet,
        case: Case,
        task_runner: TaskRunner,
        caller: PipelineCaller,
        variant: str | None = None,
    ) -> None:
        self._variant, self._before = variant, golden.before(case, variant)
        citing: Citing = golden.settings.citations
        if citing == "checked" and must_go_on_citing(self._before):
            citing = "as in the baseline"
        # For the user's code. The measurement, which outlives this work, gets `case` itself.
        self.loaded_case = _in_memory(case)
        self.scoring = RowScoring(
            self.loaded_case,
            task_runner,
            strict_claims=golden.settings.strict_claims,
            overrules=golden.overrules_of(case, variant),
            citing=citing,
        )
        self.applying = [metric for metric in golden.metrics if metric.applies(case)]
        self._golden = golden
        self._case = case
        self._caller = caller

    def job(
        self,
        pipeline: object,
        metrics: Sequence[Metric],
        loop: asyncio.AbstractEventLoop | None = None,
        *,
        early: bool,
    ) -> Job:
        """The part that waits. `loop` is the one that the pipeline was made on, if any."""
        settings = self._golden.settings

        def call_pipeline(timing: Timing) -> Call:
            if settings.pipeline == RECORDED:
                return recorded_output(self.loaded_case, settings.doc_id_field)
            return self._caller.start(pipeline, self.loaded_case, settings, loop, timing)

        return lambda: self.scoring.advance(call_pipeline, metrics, early=early)

    def finish(self, needing: Sequence[Metric], to_score: Sequence[Metric]) -> RowError | None:
        """After the job: score the row, or say why it cannot be scored."""
        try:
            self.scoring.checked_output(needing)
            self.scoring.score(to_score)
        except NotAsked:
            return None
        except RowError as error:
            return error.again()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            # Such as pytest.skip(). It must not take the row out of the gate.
            return RowError(raised("The pipeline or a metric", error))
        return None

    def measurement(
        self, variant: str | None, error: RowError | None, thresholds: Thresholds | None = None
    ) -> Measurement:
        golden, case, output = self._golden, self._case, self.scoring.output
        applying = [m for m in self.applying if not self.scoring.found_not_to_apply(m)]
        quartet = self.scoring.quartet(golden.metrics)
        applying = [m for m in applying if not m.applies_by_output or m.name in quartet.scores]
        thresholds = thresholds or row_thresholds(case, golden.metrics, golden.settings, {}, {})
        noisy = (m.name for m in applying if not m.exact and (m.reads_answer or m.is_judged(case)))
        row = Measurement(
            key=RowKey(golden.name, case.id, variant),
            case=case,
            output=output,
            quartet=quartet,
            thresholds=_shared_thresholds(*((name, thresholds[name]) for name in quartet.scores)),
            applies=_shared(*(metric.name for metric in applying)),
            noisy=_shared(*noisy),
            error=None if error is None else printable(str(error)),
            unrecorded=isinstance(error, CacheMiss),
            before=self._before if variant == self._variant else golden.before(case, variant),
            context_words=context_words(output) if output else None,
            tokens=tokens_used(output) if output else None,
        )
        return self._with_cause_of_miss(row) if RECALL in row.low else row

    def _with_cause_of_miss(self, row: Measurement) -> Measurement:
        # Imported late: its patterns are slow to compile, and most runs have no miss.
        from pytest_ragquartet.engine.stale_labels.causes import explain_miss

        if not (finding := explain_miss(row, self._golden.corpus, self._golden.cases)):
            return row
        findings = {**row.quartet.findings, RECALL: finding}
        return replace(row, quartet=replace(row.quartet, findings=findings))


def _in_memory(case: Case) -> Case:
    if isinstance(chunks := case.recorded.get("contexts"), OnDisk):
        return replace(case, recorded={**case.recorded, "contexts": chunks.load()})
    return case


@cache
def _shared(*names: str) -> tuple[str, ...]:
    """Most rows have the same names, and one tuple for all saves memory."""
    return names


@cache
def _shared_thresholds(*pairs: tuple[str, float]) -> Thresholds:
    return dict(pairs)


def set_aside(row: M, golden: GoldenSet) -> M:
    """For a row that is kept until the run ends. Its texts may go to disk."""
    if row.output is None:
        return row
    contexts = golden.overflow.keep(row.output.contexts)
    if contexts is row.output.contexts:
        return row
    quartet = replace(row.quartet, claims=golden.overflow.keep(row.quartet.claims))
    return replace(row, output=replace(row.output, contexts=contexts), quartet=quartet)


def rows_at_once(golden: GoldenSet, caller: PipelineCaller, *, may_stop_early: bool) -> int:
    """How many rows may be under way together."""
    settings = golden.settings
    if settings.concurrency == 1:
        return 1
    calls = min(caller.capacity(settings.pipeline_workers), settings.concurrency)
    size = max(ceiling_of(golden.judge, settings), calls)
    # Twice as many keep the judge busy while a slow row holds up the others.
    return size if may_stop_early else 2 * size


def measure_set(
    golden: GoldenSet, pipeline: object, task_runner: TaskRunner, caller: PipelineCaller
) -> Iterator[Measurement]:
    """Measure each row in order, with the next rows overlapping. `RunStopped` ends it early."""
    window, coming = Window(caller), iter(golden.cases)
    # The rows that were started early. A row is let go once it is measured.
    started: deque[RowWork] = deque()

    def next_jobs() -> Iterator[Job]:
        most = rows_at_once(golden, caller, may_stop_early=False) - 1
        while len(started) < most and (case := next(coming, None)):
            started.append(work := RowWork(golden, case, task_runner, caller))
            if work.applying:
                yield work.job(pipeline, work.applying, early=True)

    for _ in golden.cases:
        work = started.popleft() if started else RowWork(golden, next(coming), task_runner, caller)
        error = None
        if work.applying:
            job = work.job(pipeline, work.applying, early=False)
            window.finish(job, next_jobs, golden.settings.pipeline_workers)
            error = work.finish(work.applying, work.applying)
        yield set_aside(work.measurement(None, error), golden)
        if isinstance(error, RunStopped):
            raise error
