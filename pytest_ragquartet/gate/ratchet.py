"""What counts as worse, and as better, than the baseline."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.gate.snapshots import snapshot_of
from pytest_ragquartet.gate.stats.intervals import change_interval
from pytest_ragquartet.model import CITATIONS, FAITHFULNESS, meets
from pytest_ragquartet.results import Measurement, RowResult, SetPlan


def must_go_on_citing(before: Snapshot | None) -> bool:
    """If so, an answer that cites nothing scores 0, and so falls like any other score."""
    return before is not None and CITATIONS in before.scores


def has_failed_claims(row: Measurement) -> bool:
    """Now or in the baseline. If not, the row's claims need no comparing."""
    earlier = row.before.claims if row.before else ()
    return any(claim.fails for claim in row.quartet.claims) or any(c.fails for c in earlier)


def _is_a_fall(name: str, was: float, now: float, row: Measurement, plan: SetPlan) -> bool:
    threshold, tolerance = row.thresholds[name], plan.tolerance if name in row.noisy else 0.0
    return not meets(now, threshold) and (meets(was, threshold) or not meets(now, was - tolerance))


def _pairs(row: Measurement) -> Iterator[tuple[str, float, float]]:
    """Each metric with the score that the row is held to, and its score now."""
    for name, was in row.before.held_scores.items() if row.before else ():
        if (now := row.scores.get(name)) is not None and name in row.thresholds:
            yield name, was, now


def _falls(row: Measurement, plan: SetPlan, *, backwards: bool) -> Iterator[str]:
    """The metrics that fall from the baseline to the row or, `backwards`, the other way."""
    for name, was, now in _pairs(row):
        if _is_a_fall(name, now if backwards else was, was if backwards else now, row, plan):
            yield name
        elif name == FAITHFULNESS and row.thresholds[name] > 0 and has_failed_claims(row):
            assert row.before is not None
            start, end = (row.before, snapshot_of(row))[:: -1 if backwards else 1]
            # With the same output, only the judge has changed: it may word a claim anew each time.
            if not end.has_output_of(start) and end.failed_claims_not_in(start):
                yield name


def fallen(row: Measurement, plan: SetPlan) -> tuple[str, ...]:
    """The metrics on which a scored row is worse than in the baseline."""
    if plan.gate == "suite" and not plan.is_whole and row.before:
        # The held scores are for the test of the whole set. An update has accepted each row.
        row = replace(row, before=replace(row.before, held_to={}))
    return tuple(_falls(row, plan, backwards=False))


def improved(row: RowResult, plan: SetPlan) -> list[str]:
    """The metrics on which going back to the baseline would be a fall."""
    return [name for name in _falls(row, plan, backwards=True) if name not in row.fallen]


def scores_to_hold(row: RowResult, undecided: Iterable[str]) -> dict[str, float]:
    """The earlier scores that an update keeps, so that small steps down cannot add up.

    An update accepts what the gate would have blocked. It keeps the score from before a fall
    that the gate let pass, and those of the metrics that the suite gate left `undecided`.
    """
    low = row.low
    return {
        name: was
        for name, was, now in _pairs(row)
        if was != now
        and (name in undecided or (now < was and name in low and name not in row.fallen))
    }


def with_held_scores(rows: Sequence[RowResult]) -> list[RowResult]:
    """The rows as the suite gate compares them."""
    return [
        replace(row, before=replace(row.before, scores=row.before.held_scores))
        if row.before and row.before.held_to
        else row
        for row in rows
    ]


def has_clearly_risen(name: str, rows: Sequence[RowResult]) -> bool:
    changes = [now - was for row in rows for each, was, now in _pairs(row) if each == name]
    if not any(name in row.noisy for row in rows):
        # On labels a rise is no chance, however few rows it is in.
        return sum(changes) > 0
    interval = change_interval(changes)
    return interval is not None and interval[0] > 0
