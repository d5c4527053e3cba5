"""Fits a scale on which each example counts by its highest-scoring set of signals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pytest_ragquartet.judges.local.fitted import Scale

# How nearly the smooth maximum is the true one.
SHARPNESS = 3.0


class Example(NamedTuple):
    signals: Sequence[Mapping[str, float]]
    label: bool
    weight: float = 1.0


def fit(examples: Sequence[Example], names: Sequence[str], ridge: float) -> Scale:
    """Logistic regression, rounded to two decimals."""
    rows = np.array([[*map(s.get, names), 1] for each in examples for s in each.signals], float)
    owner = np.repeat(np.arange(len(examples)), [len(each.signals) for each in examples])
    labels = np.array([each.label for each in examples])
    weights = np.array([each.weight for each in examples])

    def loss(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        powers = np.exp(np.clip(SHARPNESS * rows @ numbers, -200, 200))
        totals = np.bincount(owner, powers)
        odds = np.log(totals) / SHARPNESS
        slopes = (weights * (expit(odds) - labels) / totals)[owner] * powers
        shrunk = np.append(numbers[:-1], 0)
        value = weights @ (np.logaddexp(0, odds) - labels * odds) + ridge * shrunk @ shrunk
        return value, rows.T @ slopes + 2 * ridge * shrunk

    *found, bias = minimize(loss, np.zeros(len(names) + 1), jac=True).x.round(2).tolist()
    return Scale(bias, dict(zip(names, found, strict=True)))
