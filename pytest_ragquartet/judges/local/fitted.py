"""The fitted numbers, as tools/local_judge/fit_support.py prints them."""

from collections.abc import Mapping
from typing import NamedTuple


class Scale(NamedTuple):
    """Weighs signals into log-odds."""

    bias: float
    weights: Mapping[str, float]

    def __call__(self, signals: Mapping[str, float]) -> float:
        return self.bias + sum(weight * signals[name] for name, weight in self.weights.items())


UNSUPPORTED = Scale(
    bias=-1.19,
    weights={
        "entailed": -0.15,
        "contradicted": 0.72,
        "new_terms": 0.72,
        "phrasing": -0.43,
        "breadth": -0.21,
        "names": 0.2,
    },
)
