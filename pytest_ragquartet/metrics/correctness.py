"""Whether the answer agrees with the row's reference, and what the passages say if it does not."""

from collections.abc import Sequence

from pytest_ragquartet.model import (
    CORRECTNESS,
    REFERENCE_CONFLICT,
    REFERENCE_NOT_FOUND,
    WRONG_ANSWER,
    Claim,
    Finding,
)
from pytest_ragquartet.protocols import Metric, Sample
from pytest_ragquartet.tasks.check_correctness import AGREES
from pytest_ragquartet.text import quoted


def correctness(sample: Sample) -> Finding:
    agreement = sample.agreement
    assert agreement is not None
    if agreement.score == 1:
        return Finding(agreement.score)
    reference = quoted(sample.case.references[0])
    evidence = [
        "" if reference in agreement.reason else f"the reference is {reference}",
        agreement.reason,
    ]
    diagnosis = None
    if agreement.score < AGREES:
        diagnosis, line = _in_passages(sample.reference_claims)
        evidence.append(line)
    return Finding(agreement.score, tuple(filter(None, evidence)), diagnosis)


def _in_passages(claims: Sequence[Claim]) -> tuple[str, str]:
    """The diagnosis that the rulings on a reference's claims give, and a line that shows it."""
    for claim in claims:
        if claim.verdict == "contradicted" and claim.context is not None:
            says = f": {quoted(claim.quote)}" if claim.quote else ""
            return REFERENCE_CONFLICT, f"context {claim.context + 1} goes against it{says}"
    held = [claim.context for claim in claims if not claim.fails and claim.context is not None]
    # A long reference has background that no passage needs to hold.
    if 2 * len(held) < len(claims):
        return REFERENCE_NOT_FOUND, "no retrieved passage holds the reference"
    return WRONG_ANSWER, f"context {held[0] + 1} holds the reference" if held else ""


METRIC = Metric(
    name=CORRECTNESS,
    half="generator",
    threshold=AGREES,
    score=correctness,
    needs="agreement",
    applies=lambda case: case.answerable and bool(case.references),
    hidden_if_unused=True,
)
