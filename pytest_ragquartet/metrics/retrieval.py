"""The retriever's half: set arithmetic on a row's labels."""

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import PRECISION, RECALL, Case
from pytest_ragquartet.protocols import Metric, Sample


def has_labels(case: Case) -> bool:
    return case.answerable and case.relevant_ids is not None


def labels_by_chunk(sample: Sample) -> list[frozenset[str]]:
    """The labels that each retrieved chunk matches, in order of rank."""
    labels = frozenset(sample.case.relevant_ids or ())
    chunks = sample.output.contexts
    if labels and any(chunk.id is None and chunk.doc_id is None for chunk in chunks):
        raise RowError(
            'A context has no id, so it cannot be matched with the row\'s "relevant_ids".\n'
            'Give each context an "id" or a "doc_id" that is a string or a whole number.'
        )
    return [chunk.labels_among(labels) for chunk in chunks]


def precision(sample: Sample) -> float:
    """Relevant chunks / retrieved chunks. Rank plays no part."""
    matches = labels_by_chunk(sample)
    return sum(map(bool, matches)) / len(matches) if matches else 0.0


def recall(sample: Sample) -> float:
    """Distinct labels retrieved / distinct labels."""
    wanted = set(sample.case.relevant_ids or ())
    return len(set().union(*labels_by_chunk(sample))) / len(wanted) if wanted else 1.0


METRICS = (
    Metric(name=PRECISION, half="retriever", threshold=0.0, score=precision, applies=has_labels),
    Metric(name=RECALL, half="retriever", threshold=0.8, score=recall, applies=has_labels),
)
