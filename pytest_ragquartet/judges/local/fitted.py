"""The fitted numbers, as tools/local_judge/fit_relevance.py prints them."""

from collections.abc import Mapping
from typing import NamedTuple


class Scale(NamedTuple):
    """Weighs signals into log-odds."""

    bias: float
    weights: Mapping[str, float]

    def __call__(self, signals: Mapping[str, float]) -> float:
        return self.bias + sum(weight * signals[name] for name, weight in self.weights.items())


ON_POINT = Scale(bias=4.37, weights={"ranked": 0.49, "answers": 0.32, "lacks_quantity": -0.68})
INFORMATIVE = Scale(
    bias=-6.3,
    weights={
        "factual": 0.67,
        "opinion": -0.67,
        "answers": 0.34,
        "echo": -2.12,
        "new_terms": 3.29,
        "specifics": 2.9,
        "vague": -1.24,
    },
)
