"""What a process that runs tests tells the one that aggregates, and its form for xdist."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_ragquartet.model import Claim, Context, Quartet, RagOutput
from pytest_ragquartet.results import RowKey, RowResult
from pytest_ragquartet.session.sets import GoldenSet, Row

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
    # Also of those that own no row.
    selects_every_test: bool = False

    def selects_all(self, golden: GoldenSet) -> bool:
        existing = {key for key in self.rows if key.set == golden.name}
        selected = {key for key in self.owners.values() if key.set == golden.name}
        return existing == selected and len({key.id for key in existing}) == len(golden.cases)


def pack_plan(plan: Plan) -> dict[str, Any]:
    return {
        "rows": [tuple(key) for key in plan.rows],
        "owners": {nodeid: tuple(key) for nodeid, key in plan.owners.items()},
        "idle_thresholds": plan.idle_thresholds,
        "selects_every_test": plan.selects_every_test,
    }


def unpack_plan(packed: Mapping[str, Any]) -> Plan:
    return Plan(
        rows=[RowKey(*key) for key in packed["rows"]],
        owners={nodeid: RowKey(*key) for nodeid, key in packed["owners"].items()},
        idle_thresholds=packed["idle_thresholds"],
        selects_every_test=packed["selects_every_test"],
    )


def pack_row(row: RowResult) -> dict[str, Any]:
    """Without its case and baseline, which every process has."""
    output, quartet = row.output, row.quartet
    return {
        "key": tuple(row.key),
        "outcome": row.outcome,
        "output": output and (output.answer, [vars(chunk) for chunk in output.contexts]),
        "quartet": {**vars(quartet), "claims": [vars(claim) for claim in quartet.claims]},
        "thresholds": row.thresholds,
        "diagnoses": row.diagnoses,
        "error": row.error,
        "blocking": row.blocking,
        "unrecorded": row.unrecorded,
    }


def unpack_row(packed: Mapping[str, Any], rows: Mapping[tuple[str, str], Row]) -> RowResult:
    key, output, quartet = RowKey(*packed["key"]), packed["output"], packed["quartet"]
    claims = tuple(Claim(**claim) for claim in quartet["claims"])
    golden, case = rows[key.set, key.id]
    return RowResult(
        key=key,
        case=case,
        before=golden.before(case, key.variant),
        blocking=packed["blocking"],
        unrecorded=packed["unrecorded"],
        outcome=packed["outcome"],
        output=output and RagOutput(output[0], tuple(Context(**chunk) for chunk in output[1])),
        quartet=Quartet(**{**quartet, "claims": claims}),
        thresholds=packed["thresholds"],
        diagnoses=packed["diagnoses"],
        error=packed["error"],
    )
