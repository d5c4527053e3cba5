"""Scores labelled answers with a judge, as the gate would score them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from queue import SimpleQueue
from types import SimpleNamespace

from pytest_ragquartet.calibration.labelled import Judged, LabelledAnswer
from pytest_ragquartet.engine.judge_service import service_of
from pytest_ragquartet.engine.scoring import RowScoring
from pytest_ragquartet.errors import NotAsked, RowError
from pytest_ragquartet.protocols import Judge, Metric
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.usage import Usage


def judge_all(
    answers: Sequence[LabelledAnswer],
    metrics: Mapping[str, Metric],
    judge: Judge,
    settings: Settings,
    repeats: int,
    tick: Callable[[], object],
) -> tuple[list[list[Judged]], Usage]:
    """The results of each repeat. `tick` is called each time that an answer is scored."""
    with service_of(judge, settings) as judge_service:
        rounds = []
        for sample in range(repeats):
            task_runner = SimpleNamespace(
                submit=partial(judge_service.cached_judge(settings).submit, sample=sample)
            )
            scoring = partial(
                RowScoring, task_runner=task_runner, strict_claims=settings.strict_claims
            )
            rounds.append([_Job(answer, metrics, scoring(answer.case)) for answer in answers])
        ready: SimpleQueue[_Job] = SimpleQueue()
        for job in (job for jobs in rounds for job in jobs):
            ready.put(job)
        for _ in range(repeats * len(answers)):
            while not ready.get().advance(ready.put):
                pass
            tick()
        return [[job.result() for job in jobs] for jobs in rounds], judge_service.meter.usage()


class _Job:
    def __init__(
        self, answer: LabelledAnswer, metrics: Mapping[str, Metric], scoring: RowScoring
    ) -> None:
        self._answer = answer
        self._metrics = [metrics[name] for name in answer.labels]
        self._scoring = scoring

    def advance(self, wake: Callable[["_Job"], None]) -> bool:
        """Returns whether it is done. If not, `wake` is called when it can go on."""
        awaited = self._scoring.advance(lambda _: self._answer.output, self._metrics, early=False)
        if awaited is not None:
            awaited.add_done_callback(lambda _: wake(self))
        return awaited is None

    def result(self) -> Judged:
        error = None
        try:
            self._scoring.score(self._metrics)
        except NotAsked:
            pass
        except RowError as fault:
            error = str(fault)
        return Judged(self._answer, self._scoring.quartet(self._metrics), error)
