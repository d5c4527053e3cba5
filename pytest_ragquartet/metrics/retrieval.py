"""The retriever's metrics, computed from a row's labels."""

from functools import partial

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import PRECISION, RECALL, Case
from pytest_ragquartet.protocols import Metric, Sample


def _has_labels(case: Case) -> bool:
    return case.answerable and (case.labels is not None or case.reference is not None)


def precision(sample: Sample) -> float:
    """Relevant chunks / retrieved chunks. Rank plays no part."""
    retrieved = len(sample.output.contexts)
    return len(sample.matches.relevant) / retrieved if retrieved else 0.0


def recall(sample: Sample) -> float:
    """Distinct labels retrieved / distinct labels."""
    if not (wanted := len(sample.matches.labels)):
        raise RowError(
            'The row\'s "reference" states no fact, so there is nothing to look for.\n'
            'If the right answer is to decline, set "answerable": false. If not, add labels.'
        )
    return (wanted - len(sample.matches.missing)) / wanted


_metric = partial(Metric, half="retriever", needs="labels", applies=_has_labels)
METRICS = (
    _metric(name=PRECISION, threshold=0.0, score=precision),
    _metric(name=RECALL, threshold=0.8, score=recall),
)
