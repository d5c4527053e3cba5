"""Scores labelled answers with a judge, as the gate would score them."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, as_completed
from functools import partial
from types import SimpleNamespace

from pytest_ragquartet.calibration.labelled import Judged, LabelledAnswer
from pytest_ragquartet.engine.judge_service import JudgeService
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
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
    """The results of each repeat. `tick` is called as each answer of each is done."""
    with contextlib.ExitStack() as stack:
        loop = stack.enter_context(contextlib.closing(BackgroundLoop()))
        judge_service = JudgeService([(judge, settings)], loop, contextlib.nullcontext)
        stack.callback(judge_service.close)
        rounds = []
        for sample in range(repeats):
            task_runner = SimpleNamespace(
                submit=partial(judge_service.judging(settings).submit, sample=sample)
            )
            rounds.append(
                [_Job(answer, metrics, RowScoring(answer.case, task_runner)) for answer in answers]
            )
        waiting = []
        for job in (job for jobs in rounds for job in jobs):
            if (awaited := job.start()) is None:
                tick()
            else:
                waiting.append(awaited)
        for _ in as_completed(waiting):
            tick()
        return [[job.result() for job in jobs] for jobs in rounds], judge_service.meter.usage()


class _Job:
    def __init__(
        self, answer: LabelledAnswer, metrics: Mapping[str, Metric], scoring: RowScoring
    ) -> None:
        self._answer = answer
        self._metrics = [metrics[name] for name in answer.labels]
        self._scoring = scoring

    def start(self) -> Future[None] | None:
        awaited = self._scoring.advance(lambda _: self._answer.output, self._metrics, early=False)
        # Only a live pipeline makes the other kind.
        assert awaited is None or isinstance(awaited, Future)
        return awaited

    def result(self) -> Judged:
        error = None
        try:
            self._scoring.score(self._metrics)
        except NotAsked:
            pass
        except RowError as fault:
            error = str(fault)
        return Judged(self._answer, self._scoring.quartet(self._metrics), error)
