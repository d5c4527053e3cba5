"""The median and 95th percentile of the rows' time and size, in a line or two."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytest_ragquartet.codec import encode
from pytest_ragquartet.gate.limits import Percentiles, in_baseline, measured
from pytest_ragquartet.results import SECONDS, TIME_AND_SIZE, RowResult, SetPlan


def size_figures(rows: Sequence[RowResult]) -> dict[str, dict[str, Any]]:
    return {
        name: {**encode(found), "baseline": encode(in_baseline(name, rows))}
        for name in TIME_AND_SIZE
        if (found := measured(name, rows))
    }


def size_lines(plan: SetPlan, rows: Sequence[RowResult]) -> list[str]:
    now = {name: found for name in TIME_AND_SIZE if (found := measured(name, rows))}
    was = {name: found for name in now if (found := in_baseline(name, rows))}
    if not now:
        return []
    answered = sum(row.output is not None for row in rows)
    unchecked = "".join(f"; limit on {name} not checked" for name in plan.limits if name not in now)
    lines = [f"Median / 95th percentile: {_listed(now, answered)}{unchecked}"]
    return [*lines, f"In the baseline: {_listed(was, answered)}"] if was else lines


def _listed(figures: Mapping[str, Percentiles], rows: int) -> str:
    parts = []
    for name, found in figures.items():
        places = 1 if name == SECONDS else 0
        some = f" ({found.rows} of {rows} rows)" if found.rows < rows else ""
        unit = name.replace("_", " ")
        parts.append(f"{found.median:,.{places}f} / {found.p95:,.{places}f} {unit}{some}")
    return ", ".join(parts)
