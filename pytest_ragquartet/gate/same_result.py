"""Tells a new result from the same result again, so that an update rewrites only the first."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.gate.blame import moved_scores
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.results import SECONDS, TOKENS, SetPlan


def _with_own_judge(row: Snapshot) -> Snapshot:
    """Keeps the versions of the row's own metrics. Those of other rows must not change it."""
    if not row.judge or not row.judge.metrics:
        return row
    own = {name: each for name, each in row.judge.metrics.items() if name in row.scores}
    return replace(row, judge=replace(row.judge, metrics=own) if own else None)


def _stable_part(row: Snapshot, limits: Collection[str]) -> Snapshot:
    """The row without what can differ between two runs of the same system."""
    judge = row.judge
    return replace(
        row,
        scores=dict.fromkeys(row.scores, 0.0),
        low=tuple(sorted(row.low)),
        # A judge may word the supported claims anew each time, and the gate does not read them.
        claims=tuple(claim for claim in row.claims if claim.verdict != "supported"),
        judge=replace(judge, version="") if judge and judge.metrics else judge,
        seconds=row.seconds if SECONDS in limits else None,
        tokens=row.tokens if TOKENS in limits else None,
    )


def row_to_store(fresh: Snapshot, rows: Mapping[RowKey, Snapshot], plan: SetPlan) -> Snapshot:
    """The one in `rows` if it has the same result. Seconds and tokens count only with a limit."""
    fresh = _with_own_judge(fresh)
    stored = rows.get(fresh.key) or rows.get(redacted(fresh.key))
    if stored is None or moved_scores(stored.scores, fresh.scores):
        return fresh
    was, now = _stable_part(stored, plan.limits), _stable_part(fresh, plan.limits)
    if plan.gate == "suite" and not plan.is_whole:
        # Only the test of the whole set can let go of a held score.
        now = replace(now, held_to=was.held_to)
    return stored if was == now or was == redacted(now) else fresh
