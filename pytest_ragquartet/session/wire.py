"""What a process that runs tests tells the one that aggregates, and its form for xdist."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_ragquartet.model import Case, Claim, Context, Quartet, RagOutput, RowKey, RowResult

# The attribute of a test report, and the key in xdist's workerinput and workeroutput.
CHANNEL = "ragquartet"
# The key in workerinput that limits how many items a worker looks ahead.
MOST_AHEAD = "ragquartet_most_ahead"


@dataclass(frozen=True)
class Plan:
    """Every row that exists, the selected items that own one, and idle marker thresholds by set."""

    rows: list[RowKey] = field(default_factory=list)
    owners: dict[str, RowKey] = field(default_factory=dict)
    idle_thresholds: list[tuple[str, str]] = field(default_factory=list)


def pack_plan(plan: Plan) -> dict[str, Any]:
    return {
        "rows": [tuple(key) for key in plan.rows],
        "owners": {nodeid: tuple(key) for nodeid, key in plan.owners.items()},
        "idle_thresholds": plan.idle_thresholds,
    }


def unpack_plan(packed: Mapping[str, Any]) -> Plan:
    return Plan(
        rows=[RowKey(*key) for key in packed["rows"]],
        owners={nodeid: RowKey(*key) for nodeid, key in packed["owners"].items()},
        idle_thresholds=packed["idle_thresholds"],
    )


def pack_row(row: RowResult) -> dict[str, Any]:
    """Without its case, which every process has."""
    output, quartet = row.output, row.quartet
    return {
        "key": tuple(row.key),
        "outcome": row.outcome,
        "output": output and (output.answer, [vars(chunk) for chunk in output.contexts]),
        "quartet": {**vars(quartet), "claims": [vars(claim) for claim in quartet.claims]},
        "thresholds": row.thresholds,
        "diagnoses": row.diagnoses,
        "error": row.error,
    }


def unpack_row(packed: Mapping[str, Any], cases: Mapping[tuple[str, str], Case]) -> RowResult:
    key, output, quartet = RowKey(*packed["key"]), packed["output"], packed["quartet"]
    claims = tuple(Claim(**claim) for claim in quartet["claims"])
    return RowResult(
        key=key,
        case=cases[key.set, key.id],
        outcome=packed["outcome"],
        output=output and RagOutput(output[0], tuple(Context(**chunk) for chunk in output[1])),
        quartet=Quartet(**{**quartet, "claims": claims}),
        thresholds=packed["thresholds"],
        diagnoses=packed["diagnoses"],
        error=packed["error"],
    )
