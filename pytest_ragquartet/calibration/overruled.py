"""Turns overrules into labelled answers."""

from collections.abc import Mapping, Sequence

from pytest_ragquartet.calibration.labelled import LabelledAnswer
from pytest_ragquartet.engine.overruling.row import RowOverrules
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.model import (
    CORRECTNESS,
    FAITHFULNESS,
    RELEVANCE,
    Case,
    Claim,
    JudgedScore,
    RagOutput,
)


def labelled_by(
    overrules: RowOverrules,
    case: Case,
    output: RagOutput,
    claims: Sequence[Claim],
    judged: Mapping[str, JudgedScore],
) -> LabelledAnswer | None:
    """An answer is faithful only if a person has passed every claim that the judge failed."""
    labels = {}
    settled = overrules.settle_claims(FAITHFULNESS, claims, case, output)
    wrong = tuple(claim.text for claim in settled if claim.overrule and claim.fails)
    if wrong or (any(c.overrule for c in settled) and not any(c.fails for c in settled)):
        labels[FAITHFULNESS] = not wrong
    for name in (FAITHFULNESS, RELEVANCE, CORRECTNESS):
        if name in judged and (overrule := overrules.overrule_of(name, judged[name])):
            labels[name] = overrule.passes
    return LabelledAnswer(case, output, labels, digest(case.question), wrong) if labels else None
