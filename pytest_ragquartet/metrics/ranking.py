"""The optional metrics that score the order of the retrieved chunks."""

from collections.abc import Iterable, Mapping
from functools import partial
from math import fsum, log2

from pytest_ragquartet.model import RANKING, Case
from pytest_ragquartet.protocols import Metric, Sample


def _has_something_to_rank(case: Case) -> bool:
    return case.answerable and bool(case.labels)


def _grades(sample: Sample) -> Mapping[str, float]:
    given = sample.case.grades or {}
    return {label: given.get(label, 1.0) for label in sample.matches.labels}


def _hits(sample: Sample) -> list[tuple[int, float]]:
    """The rank and grade of each label that was retrieved, in order of rank.

    A label counts once, and no two share a rank, so no list can beat the ideal one.
    """
    missing = dict(_grades(sample))
    gains: list[float] = []
    for labels in sample.matches.by_context:
        new = [missing.pop(label) for label in labels if label in missing]
        gains += sorted(new, reverse=True) or [0.0]
    return [(rank, gain) for rank, gain in enumerate(gains, 1) if gain]


def _discounted(hits: Iterable[tuple[int, float]]) -> float:
    return fsum(grade / log2(rank + 1) for rank, grade in hits)


def hit_rate(sample: Sample) -> float:
    """Whether any label was retrieved."""
    return 1.0 if _hits(sample) else 0.0


def mrr(sample: Sample) -> float:
    """1 / the rank of the first relevant chunk."""
    return next((1 / rank for rank, _ in _hits(sample)), 0.0)


def ndcg(sample: Sample) -> float:
    """Discounted gain / the gain of the best possible order. A label's gain is its grade."""
    ideal = enumerate(sorted(_grades(sample).values(), reverse=True), 1)
    # With almost equal grades, rounding can give slightly more than 1.
    return min(1.0, _discounted(_hits(sample)) / _discounted(ideal))


def average_precision(sample: Sample) -> float:
    """The mean, over all the labels, of the precision at the label's rank."""
    precisions = (found / rank for found, (rank, _) in enumerate(_hits(sample), 1))
    return fsum(precisions) / len(_grades(sample))


_metric = partial(Metric, half="retriever", needs="labels", applies=_has_something_to_rank)
METRICS = tuple(
    _metric(name=name, threshold=0.0, score=score, optional=True)
    for name, score in zip(RANKING, (hit_rate, mrr, ndcg, average_precision), strict=True)
)
