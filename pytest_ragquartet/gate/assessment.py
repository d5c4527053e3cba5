"""The verdict on one row: which low scores block the merge, under each gate."""

import re
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from pytest_ragquartet.gate import ratchet
from pytest_ragquartet.gate.diagnosis import HEALTHY, patterns
from pytest_ragquartet.model import CORRECTNESS, RECALL, RELEVANCE, Case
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

    low, fallen = row.low, ratchet.fallen(row, plan)
    # A new unsupported claim is a fall even if the score meets its threshold.
    failing = low if plan.gate == "rows" else list(dict.fromkeys([*low, *fallen]))
    excuses = _excuses(row, failing, fallen, plan) if failing else {}
    blocking = tuple(name for name in failing if name not in excuses)
    return RowResult(
        **measured,
        outcome="failed" if blocking or row.failure else "xfailed" if low else "passed",
        diagnoses=tuple(patterns(row, [*low, *blocking])) if low or blocking else (HEALTHY,),
        blocking=blocking,
        excuses=excuses,
        fallen=fallen,
    )


def _excuses(
    row: Measurement, failing: Collection[str], fallen: Collection[str], plan: SetPlan
) -> dict[str, str]:
    """For each failing metric that does not block the merge, the reason."""
    if must_pass(row.case):
        failing = [name for name in failing if name not in row.low]
    known_bad = set(row.case.known_bad)
    # A refusal is the right answer to a known miss, so it is no second fault.
    if RECALL in known_bad and RECALL in row.low and row.quartet.stance == "declined":
        known_bad.add(RELEVANCE)
    # An answer that does not address the question cannot be right either.
    if RELEVANCE in known_bad and RELEVANCE in row.low:
        known_bad.add(CORRECTNESS)

    def excuse(name: str) -> str | None:
        if name in known_bad and (name not in fallen or plan.update_baseline):
            return KNOWN_BAD
        if plan.gate == "rows":
            return None
        if plan.update_baseline:
            return "accepted into the baseline"
        if name in plan.outdated and row.before and name not in row.before.scores:
            # `gate[judge]` makes the run red, with one message in place of one for each row.
            return "the baseline is from another version of the judge"
        if name in plan.tested_metrics(row.key.variant):
            return "left to the suite gate"
        is_old = row.before and name in row.before.scores and name not in fallen
        return "low in the baseline too" if is_old else None

    return {name: reason for name in failing if (reason := excuse(name))}
