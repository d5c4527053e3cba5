"""Scores labelled answers with a judge, as the gate would score them."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, as_completed
from functools import partial
from types import SimpleNamespace

from pytest_ragquartet.engine.court import Court
from pytest_ragquartet.engine.loop import BackgroundLoop
from pytest_ragquartet.engine.scoring import RowScoring
from pytest_ragquartet.errors import NotAsked, RowError
from pytest_ragquartet.model import Judged, LabelledAnswer, Usage
from pytest_ragquartet.protocols import Judge, Metric
from pytest_ragquartet.settings import Settings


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
        court = Court([(judge, settings)], loop, contextlib.nullcontext)
        stack.callback(court.close)
        rounds = []
        for sample in range(repeats):
            answerer = SimpleNamespace(
                submit=partial(court.judging(settings).submit, sample=sample)
            )
            rounds.append(
                [_Job(answer, metrics, RowScoring(answer.case, answerer)) for answer in answers]
            )
        waiting = []
        for job in (job for jobs in rounds for job in jobs):
            if (awaited := job.start()) is None:
                tick()
            else:
                waiting.append(awaited)
        for _ in as_completed(waiting):
            tick()
        return [[job.result() for job in jobs] for jobs in rounds], court.meter.usage()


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
