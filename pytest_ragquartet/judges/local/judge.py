"""The judge itself. Until `start`, it needs none of the `local` extra."""

from collections.abc import Mapping
from typing import Any

from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.judgements import CheckClaims, CheckReference, ReadAnswer, Reading, Rulings
from pytest_ragquartet.judges.in_process import InProcessJudge
from pytest_ragquartet.judges.local.catalog import ANSWERING, ENTAILMENT, RANKING

_MODELS_BY_KIND = {
    ReadAnswer.kind: (ANSWERING, RANKING),
    CheckClaims.kind: (ENTAILMENT, ANSWERING),
    CheckReference.kind: (ENTAILMENT, ANSWERING, RANKING),
}


class LocalJudge(InProcessJudge):
    name = "local"
    version = "1"

    def recipe(self, kind: str) -> Mapping[str, Any]:
        models = {model.name: model.revision for model in _MODELS_BY_KIND[kind]}
        return {"version": self.version, "models": models}

    def start(self) -> None:
        try:
            from pytest_ragquartet.judges.local.reader import Reader
            from pytest_ragquartet.judges.local.runtime import Classifier
            from pytest_ragquartet.judges.local.support import Checker
        except ImportError as error:
            raise JudgeUnavailable(
                f"The embedded judge lacks a library ({error}): "
                "reinstall pytest-ragquartet with its `local` extra."
            ) from error
        # Loading this one takes the most memory, which the others can then reuse.
        entailment = Classifier(ENTAILMENT)
        answering = Classifier(ANSWERING)
        self._checker = Checker(entailment, answering)
        self._reader = Reader(answering, Classifier(RANKING))

    def read_answer(self, task: ReadAnswer) -> Reading:
        return self._reader.read(task)

    def check_claims(self, task: CheckClaims) -> Rulings:
        return self._checker.check(task)
