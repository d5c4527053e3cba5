"""The verdict on one row: which low scores block the merge, under each gate."""

import re
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from pytest_ragquartet.gate.diagnosis import HEALTHY, patterns
from pytest_ragquartet.model import RECALL, RELEVANCE, Case, meets
from pytest_ragquartet.results import Measurement, RowResult, SetPlan
from pytest_ragquartet.text import listing

KNOWN_BAD = "known bad"
_MUST_PASS = re.compile(r"(?i)must[-_ ]?pass")
_MEASURED = [each.name for each in fields(Measurement)]


def must_pass(case: Case) -> bool:
    return any(map(_MUST_PASS.fullmatch, case.tags))


def assess(row: Measurement, plan: SetPlan) -> RowResult:
    measured: dict[str, Any] = {name: getattr(row, name) for name in _MEASURED}
    unscored = [name for name in row.applies if row.scores.get(name) is None]
    if row.error is None and unscored and not plan.dry_run:
        measured["error"] = f"The row has no score for {listing(unscored)}."
    if measured["error"] is not None:
        return RowResult(**measured, outcome="error")
    if plan.dry_run or not row.applies:
        return RowResult(**measured, outcome="skipped")

    low = row.low
    fallen = tuple(name for name in low if _fell(name, row, plan))
    excuses = _excuses(row, fallen, plan) if low else {}
    blocking = tuple(name for name in low if name not in excuses)
    return RowResult(
        **measured,
        outcome="failed" if blocking or row.failure else "xfailed" if low else "passed",
        diagnoses=tuple(patterns(row)) if low else (HEALTHY,),
        blocking=blocking,
        excuses=excuses,
        fallen=fallen,
    )


def _fell(name: str, row: Measurement, plan: SetPlan) -> bool:
    """Whether a low score is worse than in the baseline."""
    was, now = row.before.scores.get(name) if row.before else None, row.scores[name]
    if was is None or now is None or plan.update_baseline:
        return False
    tolerance = plan.tolerance if name in row.noisy else 0.0
    return meets(was, row.thresholds[name]) or not meets(now, was - tolerance)


def _excuses(row: Measurement, fallen: Collection[str], plan: SetPlan) -> dict[str, str]:
    """For each low metric that does not block the merge, the reason."""
    if must_pass(row.case):
        return {}
    known_bad = set(row.case.known_bad)
    if RECALL in known_bad and RECALL in row.low and row.quartet.stance == "declined":
        known_bad.add(RELEVANCE)

    def excuse(name: str) -> str | None:
        if name in known_bad and name not in fallen:
            return KNOWN_BAD
        if plan.gate == "rows":
            return None
        if plan.update_baseline:
            return "accepted into the baseline"
        if name in plan.tested_metrics(row.key.variant):
            return "left to the suite gate"
        is_old = row.before and name in row.before.scores and name not in fallen
        return "low in the baseline too" if is_old else None

    return {name: reason for name in row.low if (reason := excuse(name))}
