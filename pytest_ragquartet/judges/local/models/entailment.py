"""Asks whether one text follows from another."""

import re
from typing import NamedTuple

from pytest_ragquartet.judges.local.models.runtime import Classifier, probability

_DENIAL = re.compile(r"no|false", re.IGNORECASE)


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

    def infer_yes_or_no(self, premise: str, question: str, reply: str) -> Inference:
        """The model follows "Yes." well and "No." badly, so it is always asked about "Yes."."""
        found = self.infer(premise, f"{question} Yes.")
        return Inference(*reversed(found)) if _DENIAL.match(reply) else found

    def infer_quickly(self, premise: str, hypothesis: str) -> Inference:
        """By the base model, which takes under a third of the time and errs more often."""
        return Inference(*map(probability, self._quick.log_odds(premise, hypothesis)))
