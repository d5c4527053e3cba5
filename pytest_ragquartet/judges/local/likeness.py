"""How much a claim is like the passages, by its words alone."""

import math
from dataclasses import dataclass

from pytest_ragquartet.judges.local.evidence import Evidence, Premise
from pytest_ragquartet.judges.local.words import names, terms, word_pairs

_SHORT_TERMS = 6
_CLOSE_TERMS = 0.6
_CLOSE_PHRASING = 0.4
# The numbers of distinct terms in the passages between which their breadth was fitted.
_NARROW, _BROAD = 50, 400


@dataclass(frozen=True)
class Likeness:
    """`is_close`: the claim follows one line. `is_plain`: it is that, or short."""

    signals: dict[str, float]
    new_terms: frozenset[str]
    has_new_name: bool
    is_close: bool
    is_plain: bool


def compare(claim: str, premise: Premise, evidence: Evidence) -> Likeness:
    stated, pairs, named = terms(claim), word_pairs(claim), names(claim)
    new = stated - evidence.terms
    phrasing = len(pairs & evidence.word_pairs) / max(len(pairs), 1)
    in_one_line = max(len(stated & line.terms) for line in premise)
    is_close = in_one_line >= _CLOSE_TERMS * len(stated) and phrasing >= _CLOSE_PHRASING
    signals = {
        "new_terms": math.log1p(len(new)),
        "phrasing": phrasing,
        # The more the passages say, the likelier it is that the premise missed the support.
        "breadth": math.log(min(max(len(evidence.terms), _NARROW), _BROAD)),
        "names": float(bool(named)),
    }
    is_plain = is_close or len(stated) <= _SHORT_TERMS
    return Likeness(signals, new, bool(named & new), is_close, is_plain)
