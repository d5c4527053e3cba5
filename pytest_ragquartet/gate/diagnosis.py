"""What a row's low scores say about the cause."""

from collections.abc import Sequence

from pytest_ragquartet.model import (
    CORRECTNESS,
    FAITHFULNESS,
    PRECISION,
    QUARTET,
    RECALL,
    REFERENCE_CONFLICT,
    RELEVANCE,
    WRONG_ANSWER,
)
from pytest_ragquartet.results import Measurement, RowResult

HEALTHY = "healthy"
# A custom metric's diagnosis is this, followed by its name.
LOW = "low_"
# The cause of a row that failed in the body of the user's test, and not by its scores.
OWN_TEST = "own_test"


def patterns(row: Measurement, low: Sequence[str]) -> dict[str, str]:
    """Each diagnosis that fits, the main one first, with the metric that shows it."""
    answerable = row.case.answerable
    has_recall = row.quartet.context_recall is not None
    no_search = bool(row.output and row.output.searches == () and not row.output.contexts)
    wrong = _own_diagnosis(row, CORRECTNESS)
    # Without labels, a passage that goes against the reference lowers recall, and is no miss.
    conflict = wrong == REFERENCE_CONFLICT and CORRECTNESS in low and row.case.labels is None
    candidates = [
        ("should_refuse", RELEVANCE, not answerable),
        ("no_search", RECALL, no_search),
        ("no_search", RELEVANCE, no_search and answerable and not has_recall),
        (REFERENCE_CONFLICT, RECALL, conflict),
        ("retrieval_miss", RECALL, not no_search and not conflict),
        ("hallucination", FAITHFULNESS, True),
        ("evasive", RELEVANCE, answerable and has_recall and RECALL not in low),
        ("unanswered", RELEVANCE, answerable and not has_recall and not no_search),
        # After a miss or an evasion, a low correctness is no second fault.
        (wrong, CORRECTNESS, RECALL not in low and RELEVANCE not in low),
        ("no_search", PRECISION, no_search and RECALL not in low),
        ("noisy_context", PRECISION, not no_search),
        *(
            (_own_diagnosis(row, name), name, True)
            for name in low
            if name not in (*QUARTET, CORRECTNESS)
        ),
    ]
    return {name: metric for name, metric, fits in candidates if fits and metric in low}


def _own_diagnosis(row: Measurement, metric: str) -> str:
    finding = row.quartet.findings.get(metric)
    usual = WRONG_ANSWER if metric == CORRECTNESS else LOW + metric
    return (finding and finding.diagnosis) or usual


def causes(row: RowResult) -> list[tuple[str, str]]:
    """The patterns, with those that block the merge first."""
    return sorted(
        patterns(row, row.failing).items(), key=lambda pattern: pattern[1] not in row.blocking
    )


def cause_of(row: RowResult) -> str:
    """The one word that reports sort a row by."""
    if row.blocking:
        return causes(row)[0][0]
    return OWN_TEST if row.outcome == "failed" else row.diagnosis or row.outcome
