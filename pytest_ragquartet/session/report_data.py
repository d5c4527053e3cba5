"""What the process that runs an item tells the process that decides the run."""

from dataclasses import dataclass, field

from pytest_ragquartet.model import RowKey
from pytest_ragquartet.results import Measurement, SetPlan

# The attribute of a test report, and the key in xdist's workerinput and workeroutput.
CHANNEL = "ragquartet"
# The key in workerinput that limits how many items a worker starts early.
MOST_AHEAD = "ragquartet_most_ahead"


@dataclass(slots=True)
class ReportData:
    """Attached to the report of one phase (setup, call or teardown) of a RAG test."""

    # Why the phase failed: the row's diagnosis, its error, or else the test function's name.
    cause: str | None = None
    error: str | None = None
    function: str | None = None
    stopped_the_run: bool = False
    skipped: bool = False
    advice: list[str] = field(default_factory=list)
    # After the last phase: the set that the test scored on, and the row if the test owns it.
    scored_set: str | None = None
    measurement: Measurement | None = None


@dataclass(frozen=True)
class Selected:
    """What collection chose. `owners` are the items that give a row its verdict, by node id."""

    plans: list[SetPlan] = field(default_factory=list)
    owners: dict[str, RowKey] = field(default_factory=dict)
    # Also the RAG tests that own no row.
    has_every_test: bool = False
