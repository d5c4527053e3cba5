"""The judge itself. Until `start`, it needs none of the `local` extra."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.judges.in_process import InProcessJudge
from pytest_ragquartet.judges.local.models.catalog import (
    ANSWERING,
    ENTAILMENT,
    MODELS,
    QUICK_ENTAILMENT,
    RANKING,
)
from pytest_ragquartet.tasks import (
    CheckClaims,
    CheckReference,
    Coverage,
    ReadAnswer,
    Reading,
    Rulings,
)
from pytest_ragquartet.tasks.check_correctness import Agreement, CheckCorrectness
from pytest_ragquartet.tasks.find_quote import FindQuote, Quote

_MODELS_BY_KIND = {
    ReadAnswer.kind: (QUICK_ENTAILMENT, ANSWERING, RANKING),
    CheckClaims.kind: (QUICK_ENTAILMENT, ENTAILMENT),
    CheckReference.kind: MODELS,
    CheckCorrectness.kind: (ENTAILMENT,),
    FindQuote.kind: (ANSWERING, RANKING),
}
# Raise one of these when only `answer/correctness.py` or `quotes.py` changes, so that other
# results stay in the cache.
_OWN_VERSIONS = {CheckCorrectness.kind: {"correctness": "1"}, FindQuote.kind: {"quotes": "1"}}


def _cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


class LocalJudge(InProcessJudge):
    name = "local"
    version = "5"
    threads = _cores()

    def recipe(self, kind: str) -> Mapping[str, Any]:
        models = {model.name: model.revision for model in _MODELS_BY_KIND[kind]}
        return {"version": self.version, "models": models, **_OWN_VERSIONS.get(kind, {})}

    def start(self) -> None:
        try:
            from pytest_ragquartet.judges.local.answer.reader import Reader
            from pytest_ragquartet.judges.local.answer.relevance import Relevance
            from pytest_ragquartet.judges.local.models.entailment import Entailment
            from pytest_ragquartet.judges.local.models.runtime import Classifier
            from pytest_ragquartet.judges.local.quotes import QuoteFinder
            from pytest_ragquartet.judges.local.support.checker import Checker
        except ImportError as error:
            raise JudgeUnavailable(
                f"The embedded judge lacks a library ({error}): "
                "reinstall pytest-ragquartet with its `local` extra."
            ) from error
        quick, ranking = Classifier(QUICK_ENTAILMENT), Classifier(RANKING)
        answering = Classifier(ANSWERING, tokenizer_of=ranking)
        self.entailment = Entailment(quick, Classifier(ENTAILMENT, tokenizer_of=quick))
        # The other models load when they are first asked.
        quick.load()
        ranking.load()
        self._checker = partial(Checker, self.entailment)
        self._reader = Reader(Relevance(ranking, answering, quick))
        self._quote_finder = QuoteFinder(ranking, answering)

    def read_answer(self, task: ReadAnswer) -> Reading:
        return self._reader.read(task)

    def check_claims(self, task: CheckClaims) -> Rulings:
        return self._checker(task).check()

    def check_correctness(self, task: CheckCorrectness) -> Agreement:
        from pytest_ragquartet.judges.local.answer.correctness import compare

        return compare(self.entailment, task)

    def find_quote(self, task: FindQuote) -> Quote:
        return self._quote_finder.find(task)

    def check_reference(self, task: CheckReference) -> Coverage:
        """A reference's headings and courtesies are nothing that a search should find."""
        from pytest_ragquartet.judges.local.answer.claims import is_remark, is_specific

        found = super().check_reference(task)
        kept = [
            (claim, ruling)
            for claim, ruling in zip(found.claims, found.rulings, strict=True)
            if not is_remark(claim) or (is_specific(claim, frozenset()) and not ruling.minor)
        ]
        return Coverage(tuple(c for c, _ in kept), tuple(r for _, r in kept), found.useful)
