"""Asks whether one text follows from another."""

from typing import NamedTuple

from pytest_ragquartet.judges.local.models.runtime import Classifier, probability


class Inference(NamedTuple):
    """How likely it is that the premise entails the hypothesis, leaves it open or denies it."""

    entailed: float
    neutral: float
    contradicted: float


class Entailment:
    def __init__(self, quick: Classifier, careful: Classifier) -> None:
        self._quick = quick
        self._careful = careful

    def infer(self, premise: str, hypothesis: str) -> Inference:
        """By the large model. A pair of more than 512 tokens raises `RowError`."""
        return Inference(*map(probability, self._careful.log_odds(premise, hypothesis)))

    def infer_quickly(self, premise: str, hypothesis: str) -> Inference:
        """By the base model, which takes under a third of the time and errs more often."""
        return Inference(*map(probability, self._quick.log_odds(premise, hypothesis)))
