"""What a row's low scores say about the cause."""

from collections.abc import Sequence

from pytest_ragquartet.gate.blame import measured_change
from pytest_ragquartet.model import (
    CORRECTNESS,
    FAITHFULNESS,
    PRECISION,
    QUARTET,
    RANKING,
    RECALL,
    REFERENCE_CONFLICT,
    RELEVANCE,
    WRONG_ANSWER,
    Component,
)
from pytest_ragquartet.results import Measurement, RowResult

HEALTHY = "healthy"
# A custom metric's diagnosis is this, followed by its name.
LOW = "low_"
# The cause of a row that failed in the body of the user's test, and not by its scores.
OWN_TEST = "own_test"
_RETRIEVER: dict[str, Component] = dict.fromkeys((PRECISION, RECALL, *RANKING), "retriever")
# A metric's diagnosis where its finding names none.
_USUAL = {RECALL: "retrieval_miss", CORRECTNESS: WRONG_ANSWER}
# The diagnoses whose advice clears the search.
_OF_THE_GENERATOR = ("hallucination", "evasive", WRONG_ANSWER)


def patterns(row: Measurement, low: Sequence[str]) -> dict[str, str]:
    """Each diagnosis that fits, the main one first, with the metric that shows it."""
    answerable = row.case.answerable
    has_recall = row.quartet.context_recall is not None
    no_search = bool(row.output and row.output.searches == () and not row.output.contexts)
    wrong = _own_diagnosis(row, CORRECTNESS)
    # Without labels, a passage that goes against the reference lowers recall, and is no miss.
    conflict = wrong == REFERENCE_CONFLICT and CORRECTNESS in low and row.case.labels is None
    # An answer that states something else is wrong, and does not merely dodge.
    differs = row.scores.get(CORRECTNESS) == 0 and row.quartet.stance in ("answered", "partial")
    candidates = [
        ("should_refuse", RELEVANCE, not answerable),
        ("no_search", RECALL, no_search),
        ("no_search", RELEVANCE, no_search and answerable and not has_recall),
        (wrong if conflict else _own_diagnosis(row, RECALL), RECALL, not no_search),
        ("hallucination", FAITHFULNESS, True),
        # After a miss or an evasion, a low correctness is no second fault.
        (wrong, CORRECTNESS, RECALL not in low and (differs or RELEVANCE not in low)),
        ("evasive", RELEVANCE, answerable and has_recall and RECALL not in low),
        ("unanswered", RELEVANCE, answerable and not has_recall and not no_search),
        ("no_search", PRECISION, no_search and RECALL not in low),
        ("noisy_context", PRECISION, not no_search),
        *(
            (_own_diagnosis(row, name), name, True)
            for name in low
            if name not in (*QUARTET, CORRECTNESS)
        ),
    ]
    found = {name: metric for name, metric, fits in candidates if fits and metric in low}
    return _in_line_with_blame(row, found)


def _in_line_with_blame(row: Measurement, found: dict[str, str]) -> dict[str, str]:
    """A baseline shows what changed, so a row that got worse is diagnosed by that."""
    change = measured_change(row, _RETRIEVER) if found else None
    if not change or change.direction != "worse":
        return found
    blames_search = change.stage == "retrieval" and not (
        RECALL in change.worsened and RECALL in found.values()
    )

    def rank(pattern: tuple[str, str]) -> tuple[bool, bool]:
        metric = pattern[1]
        return metric not in change.worsened, change.stage == "generation" and metric in _RETRIEVER

    agreed: dict[str, str] = {}
    for name, metric in sorted(found.items(), key=rank):
        is_a_symptom = blames_search and name in _OF_THE_GENERATOR and metric in change.worsened
        # The same text gave a better answer before, so it does hold the reference.
        had_the_text = (
            change.stage == "generation" and metric == CORRECTNESS and metric in change.worsened
        )
        agreed.setdefault(
            "lost_context" if is_a_symptom else WRONG_ANSWER if had_the_text else name, metric
        )
    return agreed


def _own_diagnosis(row: Measurement, metric: str) -> str:
    finding = row.quartet.findings.get(metric)
    return (finding and finding.diagnosis) or _USUAL.get(metric, LOW + metric)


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
