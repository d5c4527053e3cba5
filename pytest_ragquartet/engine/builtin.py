"""The built-in judges and metrics, offered through the same hooks as anyone else's."""

from collections.abc import Sequence

from pytest_ragquartet.hookspecs import hookimpl
from pytest_ragquartet.judges.claude import ClaudeJudge
from pytest_ragquartet.metrics import generation, retrieval
from pytest_ragquartet.protocols import Judge, Metric


@hookimpl(trylast=True)
def pytest_ragquartet_judge(name: str) -> Judge | None:
    if name == "local":
        from pytest_ragquartet.judges.local import LocalJudge

        return LocalJudge()
    return ClaudeJudge(name) if name.startswith("claude-") else None


@hookimpl(trylast=True)
def pytest_ragquartet_metrics() -> Sequence[Metric]:
    return [*retrieval.METRICS, *generation.METRICS]
