"""The scoring of one row under one pipeline, shared by every test that asks for it."""

import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from pytest_ragquartet.codec import encode
from pytest_ragquartet.engine.judge_service import TaskRunner
from pytest_ragquartet.engine.metric_calls import score_of, tasks_of
from pytest_ragquartet.engine.overruling.row import RowOverrules
from pytest_ragquartet.errors import NotAsked, RowError, RunStopped
from pytest_ragquartet.metrics.matching import match_labels, match_reference
from pytest_ragquartet.model import (
    FAITHFULNESS,
    RECALL,
    Case,
    Citing,
    Claim,
    Finding,
    JudgedScore,
    Quartet,
    RagOutput,
)
from pytest_ragquartet.pipelines.caller import Call, RetryAlone, Timing, Waitable
from pytest_ragquartet.pipelines.overlap_check import Produced
from pytest_ragquartet.protocols import Matches, Metric, Need, Sample
from pytest_ragquartet.tasks.base import Task, TaskSteps
from pytest_ragquartet.tasks.check_claims import check_claims
from pytest_ragquartet.tasks.check_correctness import AGREES, Agreement, check_correctness
from pytest_ragquartet.tasks.check_reference import check_reference
from pytest_ragquartet.tasks.read_answer import Reading, read_answer

T = TypeVar("T")
_NO_MATCHES = Matches()
# The fields of a `Sample` that each need fills. The need is met once the last one is known.
_FIELDS: Mapping[Need | None, tuple[str, ...]] = {
    "labels": ("matches",),
    "reading": ("reading",),
    "claims": ("reading", "claims"),
    "agreement": ("agreement",),
}


class RowScoring:
    """Call `advance` until it returns None. The other methods then read what it gathered."""

    def __init__(
        self,
        case: Case,
        task_runner: TaskRunner,
        *,
        strict_claims: bool = False,
        overrules: RowOverrules | None = None,
        citing: Citing = "checked",
    ) -> None:
        """Without `overrules`, the verdicts are the judge's own and have no ids."""
        self._strict_claims = strict_claims
        self._overrules = overrules
        self._citing = citing
        self._case = case
        self._task_runner = task_runner
        self._call: Call | None = None
        # The fields of the row's `Sample` that are known so far.
        self._known: dict[str, Any] = {}
        # The requests that metrics share, and each metric's own, by its name.
        self._shared: dict[Need, Future[None]] = {}
        self._own: dict[str, list[Future[Any]]] = {}
        self._own_tasks: dict[str, list[Task[Any]]] = {}
        self._reference_claims: tuple[Claim, ...] = ()
        self._scores: dict[str, float] = {}
        self._findings: dict[str, Finding] = {}
        self._judged: dict[str, JudgedScore] = {}

    @property
    def output(self) -> RagOutput | None:
        return self._call if isinstance(self._call, RagOutput) else None

    def advance(
        self, call_pipeline: Callable[[Timing], Call], metrics: Sequence[Metric], *, early: bool
    ) -> Waitable | None:
        """Do all that needs no waiting. Returns what to wait for before calling again."""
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
        asking = [metric for metric in metrics if metric.asks and not self._is_scored(metric)]
        if not (needs or asking) or not self._is_worth_judging(metrics):
            return None
        for need in needs:
            if need not in self._shared:
                self._shared[need] = drive(self._steps_for(need), self._task_runner)
        # Listed first: a result that arrives during the loop below must cause another call.
        pending = [self._shared[need] for need in needs if not self._shared[need].done()]
        for metric in asking:
            if metric.name not in self._own and (sample := self._sample_to_ask_about(metric)):
                self._own[metric.name] = self._ask(metric, sample)
            pending += [asked for asked in self._own.get(metric.name, ()) if not asked.done()]
        return next(iter(pending), None)

    def _is_scored(self, metric: Metric) -> bool:
        return metric.name in self._scores or metric.name in self._findings

    def found_not_to_apply(self, metric: Metric) -> bool:
        return metric.name in self._findings and metric.name not in self._scores

    def _has(self, need: Need | None) -> bool:
        return need is None or _FIELDS[need][-1] in self._known

    def _open_needs(self, metrics: Sequence[Metric]) -> list[Need]:
        needs = {need for m in metrics if not self._has(need := m.judged_need(self._case))}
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
        if is_needed and not self._has("labels") and self._case.labels is not None:
            self._known["matches"] = match_labels(self._case, self.output.contexts)

    def _steps_for(self, need: Need) -> TaskSteps[None]:
        case, output, known = self._case, self.output, self._known
        assert output is not None
        if need == "labels":
            claims, useful = yield from check_reference(case, output)
            # With nothing retrieved, no judge was asked and no chunk could hold a claim.
            if any(chunk.text.strip() for chunk in output.contexts):
                claims = self._reference_claims = self._settled(RECALL, claims, output)
            known["matches"] = match_reference(claims, useful, len(output.contexts))
            return
        if need == "agreement":
            agreement = yield from check_correctness(case, output)
            # Only a wrong answer needs its cause. Recall may have asked the same already.
            if agreement.score < AGREES:
                known["reference_claims"], _ = yield from check_reference(case, output)
            known["agreement"] = agreement
            return
        try:
            known["reading"] = known.get("reading") or (yield from read_answer(case, output))
        except NotAsked:
            if need == "claims":
                yield from check_claims(case, self._guesses(output)["reading"], output)
            raise
        if need == "claims":
            claims = yield from check_claims(case, known["reading"], output)
            if self._strict_claims:
                claims = tuple(replace(claim, minor=False) for claim in claims)
            known["claims"] = self._settled(FAITHFULNESS, claims, output)

    def _guesses(self, output: RagOutput) -> dict[str, Any]:
        """A dry run gets no replies. To price the later requests, each sentence is a claim."""
        sentences = tuple(re.split(r"(?<=\.)\s+", output.final_answer))
        reading = self._known.get("reading") or Reading("answered", 1.0, sentences)
        claims = tuple(Claim(text, "unsupported") for text in reading.claims)
        return {"reading": reading, "claims": claims, "agreement": Agreement(1.0)}

    def _settled(
        self, metric: str, claims: tuple[Claim, ...], output: RagOutput
    ) -> tuple[Claim, ...]:
        if self._overrules is None:
            return claims
        return self._overrules.settle_claims(metric, claims, self._case, output)

    def _sample_to_ask_about(self, metric: Metric) -> Sample | None:
        """None until what the metric needs is known, or a dry run has to guess it.

        It holds nothing else, so that the tasks do not depend on which replies came first.
        """
        output, known = self.output, self._known
        assert output is not None
        if (need := metric.judged_need(self._case)) and not self._has(need):
            # The reading may have been asked for as the first step towards the claims.
            asked = self._shared.get(need) or self._shared["claims"]
            if not (asked.done() and isinstance(asked.exception(), NotAsked)):
                return None
            known = self._guesses(output)
        fields = {name: known[name] for name in _FIELDS.get(metric.needs, ()) if name in known}
        return Sample(self._case, output, **fields)

    def _ask(self, metric: Metric, sample: Sample) -> list[Future[Any]]:
        try:
            tasks = self._own_tasks[metric.name] = tasks_of(metric, sample)
            return [drive(_single(task), self._task_runner) for task in tasks]
        except RowError as fault:
            failed: Future[Any] = Future()
            failed.set_exception(fault.again())
            return [failed]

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
        """Compute every score that can be. Then raise the fault that prevented the others."""
        assert self.output is not None
        self._match(metrics)
        sample = Sample(self._case, self.output, citing=self._citing, **self._known)
        faults = [self._shared[need].exception() for need in self._open_needs(metrics)]
        for metric in metrics:
            if self._is_scored(metric) or not self._has(metric.judged_need(self._case)):
                continue
            own = self._own[metric.name] if metric.asks else ()
            if own_faults := [fault for asked in own if (fault := asked.exception())]:
                faults += own_faults
                continue
            results = tuple(asked.result() for asked in own)
            given = replace(sample, results=results) if results else sample
            self._keep_score(metric, score_of(metric, given), self.output)
            self._own.pop(metric.name, None)
        # A fault that stops the run comes first, so that a fault of this row cannot hide it.
        for fault in sorted(filter(None, faults), key=lambda f: not isinstance(f, RunStopped)):
            raise fault
        self._shared = {need: asked for need, asked in self._shared.items() if not self._has(need)}

    def _keep_score(self, metric: Metric, finding: Finding, output: RagOutput) -> None:
        tasks, score = self._own_tasks.pop(metric.name, None), finding.score
        if score is None or finding.evidence or finding.diagnosis:
            self._findings[metric.name] = finding
        if score is None:
            return
        if tasks and metric.rests_on:
            tasks = [metric.rests_on(Sample(self._case, output))]
        if self._overrules and (tasks or metric.judged_need(self._case)):
            score, self._judged[metric.name] = self._overrules.settle_score(
                metric, score, self._case, output, tasks and encode(tasks)
            )
        self._scores[metric.name] = score

    def _is_shown(self, metric: Metric) -> bool:
        return not metric.hidden_if_unused or metric.name in self._scores

    def quartet(self, metrics: Sequence[Metric]) -> Quartet:
        """What is known so far. After a fault, it has the scores that could still be computed."""
        reading, matches = self._known.get("reading"), self._known.get("matches", _NO_MATCHES)
        return Quartet(
            scores={m.name: self._scores.get(m.name) for m in metrics if self._is_shown(m)},
            findings={
                m.name: found
                for m in metrics
                if (found := self._findings.get(m.name)) and (found.evidence or found.diagnosis)
            },
            claims=self._known.get("claims", ()),
            stance=reading.stance if reading else None,
            reason=reading.reason if reading else "",
            relevant=matches.relevant,
            missing=matches.missing,
            reference_claims=self._reference_claims,
            judged={m.name: self._judged[m.name] for m in metrics if m.name in self._judged},
            overrules=self._overrules.uses(self._scores) if self._overrules else (),
        )


def _single(task: Task[T]) -> TaskSteps[T]:
    result: T = yield task
    return result


def drive(steps: TaskSteps[T], task_runner: TaskRunner) -> Future[T]:
    """Submit each task as soon as the one before has its result, on whichever thread that is."""
    ended: Future[T] = Future()

    def resume(result: Any) -> None:
        try:
            while not isinstance(result, Future) or result.done():
                if isinstance(result, Future):
                    error = result.exception()
                    result = error if isinstance(error, RowError) else result.result()
                if isinstance(result, RowError):
                    result = task_runner.submit(steps.throw(result.again()))
                else:
                    result = task_runner.submit(steps.send(result))
        except StopIteration as stop:
            ended.set_result(stop.value)
        except Exception as error:
            ended.set_exception(error)
        else:
            result.add_done_callback(resume)

    resume(None)
    return ended
