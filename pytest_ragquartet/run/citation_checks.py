"""What only a whole set can tell about its citations, and what went unchecked."""

from collections.abc import Iterator, Sequence

from pytest_ragquartet.gate.suite_checks import by_group
from pytest_ragquartet.metrics.citations.metric import MAY_BE_FROM_ZERO, NOT_MATCHED
from pytest_ragquartet.metrics.citations.numbering import FROM_ONE, FROM_ZERO
from pytest_ragquartet.model import CITATIONS
from pytest_ragquartet.results import CITATION_CHECK, Check, RowResult, SetPlan
from pytest_ragquartet.text import listing


def _saying(start: str, rows: Sequence[RowResult]) -> list[RowResult]:
    return [
        row
        for row in rows
        if (finding := row.quartet.findings.get(CITATIONS))
        and any(line.startswith(start) for line in finding.evidence)
    ]


def _is_excused(row: RowResult, plan: SetPlan) -> bool:
    if CITATIONS in row.case.known_bad or row.case.thresholds.get(CITATIONS) == 0:
        return True
    was_no_better = row.before is not None and not row.before.scores.get(CITATIONS)
    return plan.gate != "rows" and (plan.update_baseline or was_no_better)


def _no_longer_scored(rows: Sequence[RowResult], plan: SetPlan) -> list[str]:
    """A row with no score cannot fall, so it would pass whatever it cites."""
    return [
        row.id
        for row in rows
        if row.before
        and row.before.scores.get(CITATIONS)
        and row.scores.get(CITATIONS) is None
        and not (plan.update_baseline or _is_excused(row, plan))
    ]


def citation_checks(plan: SetPlan, rows: Sequence[RowResult], *, is_whole: bool) -> Iterator[Check]:
    if not any(CITATIONS in row.quartet.findings for row in rows):
        return
    for (_, variant), group in by_group(rows).items():
        unclear, lines = _saying(MAY_BE_FROM_ZERO, group), []
        from_one = any(row.scores.get(CITATIONS) == 1 for row in _saying(FROM_ONE, group))
        none_from_zero = is_whole and not _saying(FROM_ZERO, group)
        is_known = from_one and none_from_zero
        wrong = [row.id for row in unclear if is_known and not _is_excused(row, plan)]
        if wrong:
            lines.append(
                f"These rows cite the passage before the right one: {listing(wrong)}. "
                "The other rows show that the app numbers its passages from 1."
            )
        elif unclear:
            lines.append(
                f"The citations of these rows were not scored: {listing(r.id for r in unclear)}. "
                "They are right only if the app numbers its passages from 0. "
                "To have them scored, number from 1 or cite ids."
            )
        if unmatched := _saying(NOT_MATCHED, group):
            ids = listing(row.id for row in unmatched)
            lines.append(
                f"These rows have citations that were not scored: {ids}. "
                'To have them scored, give each chunk the "id" or "doc_id" that the answer cites.'
            )
        # An app that counts from 0 has answers with no [0], and those are no worse.
        doubted = [*unmatched, *(unclear if none_from_zero and not wrong else ())]
        if lost := _no_longer_scored(doubted, plan):
            lines.append(
                f"The citations of these rows were scored in the baseline: {listing(lost)}. "
                "Fix the citations, or update the baseline if the change is meant."
            )
        if lines:
            name = CITATION_CHECK if variant is None else f"{CITATION_CHECK}-{variant}"
            yield Check(plan.name, name, "failed" if wrong or lost else "skipped", "\n".join(lines))
