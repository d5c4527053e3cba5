"""The judge itself. Until `start`, it needs none of the `local` extra."""

import os
from collections.abc import Mapping
from typing import Any

from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.judges.in_process import InProcessJudge
from pytest_ragquartet.judges.local.models.catalog import (
    ANSWERING,
    ENTAILMENT,
    MODELS,
    RANKING,
    SCREENING,
)
from pytest_ragquartet.tasks import CheckClaims, CheckReference, ReadAnswer, Reading, Rulings

_MODELS_BY_KIND = {
    ReadAnswer.kind: (ENTAILMENT, ANSWERING, RANKING),
    CheckClaims.kind: (SCREENING, ENTAILMENT, ANSWERING),
    CheckReference.kind: MODELS,
}


def _cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


class LocalJudge(InProcessJudge):
    name = "local"
    version = "4"
    threads = _cores()

    def recipe(self, kind: str) -> Mapping[str, Any]:
        models = {model.name: model.revision for model in _MODELS_BY_KIND[kind]}
        return {"version": self.version, "models": models}

    def start(self) -> None:
        try:
            from pytest_ragquartet.judges.local.answer.reader import Reader
            from pytest_ragquartet.judges.local.answer.relevance import Relevance
            from pytest_ragquartet.judges.local.models.runtime import Classifier
            from pytest_ragquartet.judges.local.support.checker import Checker
            from pytest_ragquartet.judges.local.support.short_answers import ShortAnswerChecker
            from pytest_ragquartet.judges.local.support.statements import StatementChecker
        except ImportError as error:
            raise JudgeUnavailable(
                f"The embedded judge lacks a library ({error}): "
                "reinstall pytest-ragquartet with its `local` extra."
            ) from error
        screening, ranking = Classifier(SCREENING), Classifier(RANKING)
        entailment, answering = Classifier(ENTAILMENT, screening), Classifier(ANSWERING, ranking)
        # Loading the largest takes the most memory, so it goes before the others hold any. The
        # answering model loads when it is first asked.
        entailment.load()
        ranking.load()
        self._checker = Checker(
            StatementChecker(screening, entailment), ShortAnswerChecker(entailment, answering)
        )
        self._reader = Reader(Relevance(ranking, answering, entailment))

    def read_answer(self, task: ReadAnswer) -> Reading:
        return self._reader.read(task)

    def check_claims(self, task: CheckClaims) -> Rulings:
        return self._checker.check(task)
