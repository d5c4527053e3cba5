"""Weighs a claim that stands alone: by its words, then a quick model, then a careful one."""

from collections.abc import Mapping
from typing import NamedTuple

from pytest_ragquartet.judges.local import fitted
from pytest_ragquartet.judges.local.evidence import Evidence, Premise, text_of
from pytest_ragquartet.judges.local.likeness import Likeness, compare
from pytest_ragquartet.judges.local.runtime import Classifier, probability
from pytest_ragquartet.model import Verdict

# All in log-odds. The quick model seldom goes below the first on a claim that shares many words.
_WORST_READING = -7.0
_DOUBTED = -1.0
_CERTAIN = 3.5
_REJECTED = -4.5
_ALTERED = -4.0
_CONTRADICTED = 1.5
# The risks between which the careful model can still turn the verdict.
_SAFE, _LOST = -0.9, 0.4
# In characters. A pair this short costs the careful model little.
_CHEAP = 220
_CAREFUL_SHARE = 0.75


class Finding(NamedTuple):
    """`signals` are there if the fitted scale decided, and not a rule."""

    verdict: Verdict
    reason: str = ""
    signals: Mapping[str, float] | None = None


class Statements:
    def __init__(self, screening: Classifier, entailment: Classifier) -> None:
        self._screening = screening
        self._entailment = entailment

    def weigh(self, claim: str, premise: Premise, evidence: Evidence) -> Finding:
        like, text = compare(claim, premise, evidence), text_of(premise)
        signals = like.signals | {"entailed": _WORST_READING, "contradicted": 0.0}
        is_settled = not (like.is_plain or like.has_new_name) and fitted.UNSUPPORTED(signals) <= 0
        # A claim that is too long to be read is an error, not a pass.
        if is_settled and self._screening.fits(text, claim):
            return Finding("supported", "The passages hold most of this claim's words.")

        quick = signals["entailed"] = self._screening.log_odds(text, claim)[0]
        if _is_in_doubt(like, signals, len(text) + len(claim)):
            careful, _, against = self._entailment.log_odds(text, claim)
            signals["entailed"] = _CAREFUL_SHARE * careful + (1 - _CAREFUL_SHARE) * quick
            signals["contradicted"] = probability(against)
            # The scale forgives what long answers do to their sources. Here the models are sure.
            if like.is_plain and against >= _CONTRADICTED:
                # The model also calls unrelated statements contradictory.
                return Finding("contradicted" if like.is_close else "unsupported")
            bar = _DOUBTED if like.has_new_name else _ALTERED
            is_altered = like.is_close and len(premise) == 1 and like.new_terms and careful <= bar
            if is_altered or (like.is_plain and (quick + careful) / 2 <= _REJECTED):
                return Finding("unsupported")
        if fitted.UNSUPPORTED(signals) > 0:
            return Finding("unsupported", signals=signals)
        if signals["entailed"] < 0:
            return Finding("supported", "The passages come close to saying this.", signals)
        return Finding("supported", "The passage implies this.", signals)


def _is_in_doubt(like: Likeness, signals: Mapping[str, float], length: int) -> bool:
    risk = fitted.UNSUPPORTED(signals)
    if like.is_plain and signals["entailed"] < (_CERTAIN if length <= _CHEAP else _DOUBTED):
        return like.is_close or risk < _LOST or length <= _CHEAP
    return _SAFE < risk < _LOST
