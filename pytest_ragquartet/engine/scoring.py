"""The scoring of one row under one pipeline, shared by every test that asks for it."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from pytest_ragquartet.engine import findings
from pytest_ragquartet.engine.judge_service import TaskRunner
from pytest_ragquartet.errors import NotAsked, RowError, RunStopped
from pytest_ragquartet.judgements import Reading
from pytest_ragquartet.metrics.matching import match_labels
from pytest_ragquartet.model import Case, Claim, Quartet, RagOutput, is_score
from pytest_ragquartet.pipelines.caller import Call, Produced, RetryAlone, Timing, Waitable
from pytest_ragquartet.protocols import Matches, Metric, Need, Sample
from pytest_ragquartet.text import shorten
from pytest_ragquartet.tracebacks import raised

_NO_MATCHES = Matches()


class RowScoring:
    """`advance` does the waiting work, early or not. The rest then reads what it left."""

    def __init__(self, case: Case, task_runner: TaskRunner) -> None:
        self._case = case
        self._task_runner = task_runner
        self._call: Call | None = None
        self._reading: Reading | None = None
        self._claims: tuple[Claim, ...] | None = None
        self._matches: Matches | None = None
        self._inquiries: dict[Need, Future[None]] = {}
        self._scores: dict[str, float] = {}

    @property
    def output(self) -> RagOutput | None:
        return self._call if isinstance(self._call, RagOutput) else None

    def advance(
        self, call_pipeline: Callable[[Timing], Call], metrics: Sequence[Metric], *, early: bool
    ) -> Waitable | None:
        """Go on towards scoring `metrics`. Returns what to wait for before calling again."""
        if self._call is None:
            self._call = call_pipeline("early" if early else "in turn")
        while not isinstance(self._call, Produced) or (
            isinstance(self._call, RetryAlone) and not early
        ):
            if isinstance(self._call, RetryAlone):
                self._call = call_pipeline("alone")
            elif self._call.done():
                self._call = self._call.result()
            else:
                return self._call
        needs = self._open_needs(metrics)
        if not needs or not self._is_worth_judging(metrics):
            return None
        for need in needs:
            if need not in self._inquiries:
                self._inquiries[need] = findings.pursue(self._inquire(need), self._task_runner)
        return next((asked for need in needs if not (asked := self._inquiries[need]).done()), None)

    def _is_ready(self, metric: Metric) -> bool:
        """Whether the judge has done all that the metric takes."""
        return not metric.is_judged(self._case) or self._has(metric.needs)

    def _open_needs(self, metrics: Sequence[Metric]) -> list[Need]:
        needs = {metric.needs for metric in metrics if not self._is_ready(metric)}
        # Checking the claims includes the reading.
        return sorted(filter(None, needs - {"reading"} if "claims" in needs else needs))

    def _is_worth_judging(self, metrics: Sequence[Metric]) -> bool:
        """A row with no answer or with bad ids is an error whatever the judge says."""
        if self.output is None or self._lacks_answer(metrics):
            return False
        try:
            self._match(metrics)
        except RowError:
            return False
        return True

    def _lacks_answer(self, metrics: Sequence[Metric]) -> bool:
        assert self.output is not None
        return self.output.answer is None and any(metric.reads_answer for metric in metrics)

    def _match(self, metrics: Sequence[Metric]) -> None:
        assert self.output is not None
        is_needed = any(metric.needs == "labels" for metric in metrics)
        if is_needed and self._matches is None and self._case.labels is not None:
            self._matches = match_labels(self._case, self.output.contexts)

    def _inquire(self, need: Need) -> findings.Inquiry[None]:
        output = self.output
        assert output is not None
        if need == "labels":
            self._matches = yield from findings.cover(self._case, output)
            return
        try:
            self._reading = self._reading or (yield from findings.read(self._case, output))
        except NotAsked:
            if need == "claims":
                # A dry run prices the second request too, with sentences in place of claims.
                yield from findings.check(
                    tuple(re.split(r"(?<=\.)\s+", output.answer or "")), output
                )
            raise
        if need == "claims":
            self._claims = yield from findings.check(self._reading.claims, output)

    def _has(self, need: Need | None) -> bool:
        if need == "labels":
            return self._matches is not None
        return (self._reading if need == "reading" else self._claims) is not None

    def release(self) -> None:
        self._call = self._reading = self._claims = self._matches = None

    def forget_pipeline_fault(self) -> None:
        if isinstance(self._call, BaseException):
            self._call = None

    def checked_output(self, metrics: Sequence[Metric]) -> RagOutput:
        """The pipeline's output, which must hold what `metrics` need."""
        if isinstance(self._call, BaseException):
            raise self._call
        assert self.output is not None
        if self._lacks_answer(metrics):
            raise RowError(
                'The pipeline gave no "answer".\nReturn one, or score the retriever alone with '
                'metrics = ["context_precision", "context_recall"] in [tool.ragquartet].'
            )
        return self.output

    def score(self, metrics: Sequence[Metric]) -> None:
        """Compute all that can be, then raise what kept the judge from the rest."""
        self._compute([metric for metric in metrics if self._is_ready(metric)])
        faults = [self._inquiries[need].exception() for need in self._open_needs(metrics)]
        # One that ends the run must not hide behind one that harms this row alone.
        for fault in sorted(filter(None, faults), key=lambda f: not isinstance(f, RunStopped)):
            raise fault
        self._inquiries = {
            need: asked for need, asked in self._inquiries.items() if not self._has(need)
        }

    def _compute(self, metrics: Sequence[Metric]) -> None:
        assert self.output is not None
        self._match(metrics)
        matches = self._matches or _NO_MATCHES
        sample = Sample(self._case, self.output, self._reading, self._claims or (), matches)
        for metric in metrics:
            if metric.name not in self._scores:
                self._scores[metric.name] = _computed(metric, sample)

    def quartet(self, metrics: Sequence[Metric]) -> Quartet:
        """What is known so far. After a fault, that is what could be scored all the same."""
        reading, matches = self._reading, self._matches or _NO_MATCHES
        return Quartet(
            scores={metric.name: self._scores.get(metric.name) for metric in metrics},
            claims=self._claims or (),
            stance=reading.stance if reading else None,
            reason=reading.reason if reading else "",
            relevant=matches.relevant,
            missing=matches.missing,
        )


def _computed(metric: Metric, sample: Sample) -> float:
    try:
        score = metric.score(sample)
    except RowError:
        raise
    except Exception as error:
        raise RowError(raised(f"The metric {metric.name}", error)) from None
    if not (is_score(score) or isinstance(score, bool)):
        given = shorten(repr(score), 40)
        raise RowError(f"The metric {metric.name} returned {given}, not a number from 0 to 1.")
    return float(score)
