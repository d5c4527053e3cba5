"""Weighs a claim that stands alone: by its words, then a quick model, then a careful one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pytest_ragquartet.judges.local import fitted
from pytest_ragquartet.judges.local.models.runtime import Classifier, probability
from pytest_ragquartet.judges.local.support.passage_index import PassageIndex, Premise, text_of
from pytest_ragquartet.judges.local.text.words import names, terms, word_pairs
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

_SHORT_TERMS = 6
_CLOSE_TERMS = 0.6
_CLOSE_PHRASING = 0.4
# The numbers of distinct terms in the passages between which their breadth was fitted.
_NARROW, _BROAD = 50, 400


@dataclass(frozen=True)
class WordOverlap:
    """`is_close`: the claim follows one line. `is_plain`: it is that, or short."""

    signals: dict[str, float]
    new_terms: frozenset[str]
    has_new_name: bool
    is_close: bool
    is_plain: bool


def compare(claim: str, premise: Premise, index: PassageIndex) -> WordOverlap:
    stated, pairs, named = terms(claim), word_pairs(claim), names(claim)
    new = stated - index.terms
    phrasing = len(pairs & index.word_pairs) / max(len(pairs), 1)
    in_one_line = max(len(stated & line.terms) for line in premise)
    is_close = in_one_line >= _CLOSE_TERMS * len(stated) and phrasing >= _CLOSE_PHRASING
    signals = {
        "new_terms": math.log1p(len(new)),
        "phrasing": phrasing,
        # The more the passages say, the likelier it is that the premise missed the support.
        "breadth": math.log(min(max(len(index.terms), _NARROW), _BROAD)),
        "names": float(bool(named)),
    }
    is_plain = is_close or len(stated) <= _SHORT_TERMS
    return WordOverlap(signals, new, bool(named & new), is_close, is_plain)


class Finding(NamedTuple):
    """`signals` are there if the fitted scale decided, and not a rule."""

    verdict: Verdict
    reason: str = ""
    signals: Mapping[str, float] | None = None


class StatementChecker:
    def __init__(self, screening: Classifier, entailment: Classifier) -> None:
        self._screening = screening
        self._entailment = entailment

    def weigh(self, claim: str, premise: Premise, index: PassageIndex) -> Finding:
        like, text = compare(claim, premise, index), text_of(premise)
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


def _is_in_doubt(like: WordOverlap, signals: Mapping[str, float], length: int) -> bool:
    risk = fitted.UNSUPPORTED(signals)
    if like.is_plain and signals["entailed"] < (_CERTAIN if length <= _CHEAP else _DOUBTED):
        return like.is_close or risk < _LOST or length <= _CHEAP
    return _SAFE < risk < _LOST
