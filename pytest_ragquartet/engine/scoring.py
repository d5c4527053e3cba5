"""The scoring of one row under one pipeline, shared by every test that asks for it."""

from collections.abc import Callable, Sequence

from pytest_ragquartet.engine.findings import with_claims, with_reading
from pytest_ragquartet.engine.judging import Judging
from pytest_ragquartet.engine.loop import BackgroundLoop
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case, Quartet, RagOutput, is_score
from pytest_ragquartet.protocols import Metric, Sample
from pytest_ragquartet.text import raised, shorten


class RowScoring:
    """The pipeline is called once and each metric computed once, on the caller's thread."""

    def __init__(self, case: Case, judging: Judging, loop: BackgroundLoop) -> None:
        self._case = case
        self._judging = judging
        self._loop = loop
        self._sample: Sample | None = None
        self._pipeline_fault: str | None = None
        self._claims_checked = False
        self._scores: dict[str, float] = {}

    @property
    def output(self) -> RagOutput | None:
        return self._sample.output if self._sample else None

    def produce(self, call_pipeline: Callable[[], RagOutput], metrics: Sequence[Metric]) -> Sample:
        """Get the pipeline's output, which must hold what `metrics` need."""
        if self._sample is None and self._pipeline_fault is None:
            try:
                self._sample = Sample(self._case, call_pipeline())
            except RowError as fault:
                self._pipeline_fault = str(fault)
        if self._sample is None:
            raise RowError(self._pipeline_fault)
        if self._sample.output.answer is None and any(metric.needs for metric in metrics):
            raise RowError(
                'The pipeline gave no "answer".\nReturn one, or score the retriever alone with '
                'metrics = ["context_precision", "context_recall"] in [tool.ragquartet].'
            )
        return self._sample

    def forget_pipeline_fault(self) -> None:
        self._pipeline_fault = None

    def score(self, metrics: Sequence[Metric]) -> None:
        """Those that need no judge go first, so that a row with bad ids costs nothing."""
        for metric in sorted(metrics, key=lambda metric: metric.needs in ("reading", "claims")):
            if metric.name not in self._scores:
                self._scores[metric.name] = _computed(metric, self._sample_for(metric))

    def _sample_for(self, metric: Metric) -> Sample:
        assert self._sample is not None
        if metric.needs in ("reading", "claims") and self._sample.reading is None:
            self._sample = self._loop.run(with_reading(self._judging, self._sample))
        if metric.needs == "claims" and not self._claims_checked:
            self._sample = self._loop.run(with_claims(self._judging, self._sample))
            self._claims_checked = True
        return self._sample

    def quartet(self, metrics: Sequence[Metric]) -> Quartet:
        """What is known so far. After a fault, that is what was scored before it."""
        scores = {metric.name: self._scores.get(metric.name) for metric in metrics}
        if self._sample is None or (reading := self._sample.reading) is None:
            return Quartet(scores=scores)
        claims = self._sample.claims
        return Quartet(scores=scores, claims=claims, stance=reading.stance, reason=reading.reason)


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
