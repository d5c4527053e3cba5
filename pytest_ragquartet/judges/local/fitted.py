"""The fitted numbers, as benchmarks/fit_support.py and fit_relevance.py print them."""

from collections.abc import Mapping
from typing import NamedTuple


class Scale(NamedTuple):
    """Weighs signals into log-odds."""

    bias: float
    weights: Mapping[str, float]

    def __call__(self, signals: Mapping[str, float]) -> float:
        return self.bias + sum(weight * signals[name] for name, weight in self.weights.items())


UNSUPPORTED = Scale(
    0.2,
    {
        "entailed": -0.16,
        "contradicted": 0.61,
        "new_terms": 0.58,
        "phrasing": -0.43,
        "breadth": -0.45,
        "names": 0.4,
    },
)
ON_POINT = Scale(bias=4.37, weights={"ranked": 0.49, "answers": 0.32, "lacks_quantity": -0.68})
INFORMATIVE = Scale(
    bias=-6.26,
    weights={
        "factual": 0.66,
        "opinion": -0.65,
        "answers": 0.33,
        "echo": -2.07,
        "new_terms": 3.26,
        "specifics": 2.88,
        "vague": -1.28,
    },
)
