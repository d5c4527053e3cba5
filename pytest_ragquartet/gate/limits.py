"""The time and size of rows: their percentiles, their limits, and what a baseline keeps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from pytest_ragquartet.model import RowKey, meets
from pytest_ragquartet.results import SECONDS, TOKENS, Outcome, RowResult, SetPlan
from pytest_ragquartet.text import counted, tell_apart

_WHY_UNKNOWN = {
    SECONDS: (
        "Answers that are recorded in the rows, or replayed by rag_record, are not timed. "
        "Call the real pipeline (with rag_record, use --rag-cache=refresh), or remove the limit."
    ),
    TOKENS: 'Have the pipeline return its model\'s "usage" beside the answer, or remove the limit.',
}


@dataclass(frozen=True)
class Percentiles:
    median: float
    p95: float
    rows: int


def percentiles(values: Sequence[float]) -> Percentiles | None:
    """The 95th is the smallest of the values that 95% of them do not exceed."""
    if not values:
        return None
    ordered = sorted(values)
    return Percentiles(median(ordered), ordered[math.ceil(len(values) * 95 / 100) - 1], len(values))


def measured(name: str, rows: Sequence[RowResult]) -> Percentiles | None:
    return percentiles([value for row in rows if (value := getattr(row, name)) is not None])


def in_baseline(name: str, rows: Sequence[RowResult]) -> Percentiles | None:
    """Only of the rows that have the figure now too."""
    before = (row.before for row in rows if row.before and getattr(row, name) is not None)
    return percentiles([value for row in before if (value := getattr(row, name)) is not None])


def against_limit(name: str, plan: SetPlan, rows: Sequence[RowResult]) -> tuple[Outcome, str]:
    limit, found = plan.limits[name], measured(name, rows)
    if found is None:
        if name == SECONDS and plan.only_replays and any(row.output for row in rows):
            return "skipped", "The limit on seconds was not checked: every answer was replayed."
        why = _WHY_UNKNOWN.get(name, "")
        return "failed", f"There is a limit on {name}, but no row has that figure. {why}".strip()
    shown, most = (
        tell_apart(found.p95, limit) if name == SECONDS else (f"{found.p95:,}", f"{limit:,.10g}")
    )
    finding = f"The 95th percentile of {name} over {counted(found.rows, 'row')} is {shown}"
    unknown = sum(row.output is not None for row in rows) - found.rows
    rest = f" It is not known for {counted(unknown, 'other row')}." if unknown else ""
    if meets(limit, found.p95):
        return "passed", f"{finding}, within the limit of {most}.{rest}"
    worst = max(rows, key=lambda row: getattr(row, name) or 0)
    return "failed", f"{finding}, over the limit of {most}. The highest is {worst.id}.{rest}"


def seconds_to_store(rows: Sequence[RowResult]) -> dict[RowKey, float | None]:
    """One variant's rows keep their stored seconds, until together they have clearly moved."""
    stored = {row.key: row.before.seconds for row in rows if row.before}
    paired = [row for row in rows if stored.get(row.key) is not None]
    now, was = measured(SECONDS, paired), in_baseline(SECONDS, paired)
    # The 95th percentile rests on few rows, so it varies more by chance.
    has_moved = (now and was) and (
        _differ(now.median, was.median, factor=1.5, least=0.5)
        or _differ(now.p95, was.p95, factor=3, least=2)
    )
    for row in rows:
        if row.seconds is not None and (has_moved or stored.get(row.key) is None):
            stored[row.key] = round(row.seconds, 1)
    return stored


def _differ(one: float, other: float, *, factor: float, least: float) -> bool:
    low, high = sorted((one, other))
    return high >= low * factor and high - low >= least
