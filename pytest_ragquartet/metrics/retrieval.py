"""The retriever's metrics, computed from a row's labels."""

from functools import partial

from pytest_ragquartet.model import PRECISION, RECALL, Case, Finding
from pytest_ragquartet.protocols import Metric, Sample

# The judge found no claim in the reference, so there is nothing to look for.
_DECLINES = Finding(None, ('The reference gives no answer. Mark the row "answerable": false.',))


def _has_labels(case: Case) -> bool:
    return case.answerable and (case.labels is not None or case.reference is not None)


def precision(sample: Sample) -> float | Finding:
    """Relevant chunks / retrieved chunks. Rank plays no part."""
    if not sample.matches.labels:
        return _DECLINES
    retrieved = len(sample.output.contexts)
    return len(sample.matches.relevant) / retrieved if retrieved else 0.0


def recall(sample: Sample) -> float | Finding:
    """Distinct labels retrieved / distinct labels."""
    if not (wanted := len(sample.matches.labels)):
        return _DECLINES
    return (wanted - len(sample.matches.missing)) / wanted


_metric = partial(Metric, half="retriever", needs="labels", applies=_has_labels)
METRICS = (
    _metric(name=PRECISION, threshold=0.0, score=precision),
    _metric(name=RECALL, threshold=0.8, score=recall),
)
