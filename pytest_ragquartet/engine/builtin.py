"""The built-in judges, metrics and formats, offered through the same hooks as anyone else's."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pytest_ragquartet.golden.readers import read_rows
from pytest_ragquartet.hookspecs import hookimpl
from pytest_ragquartet.judges.llm.judge import LlmJudge
from pytest_ragquartet.judges.llm.providers import provider_and_model
from pytest_ragquartet.metrics import correctness, generation, ranking, retrieval, text_rules
from pytest_ragquartet.metrics.citations.metric import METRIC as CITATION_ACCURACY
from pytest_ragquartet.protocols import Judge, Metric


@hookimpl(trylast=True)
def pytest_ragquartet_judge(name: str) -> Judge | None:
    if name == "local":
        from pytest_ragquartet.judges.local import LocalJudge

        return LocalJudge()
    found = provider_and_model(name)
    return LlmJudge(name, *found) if found else None


@hookimpl(trylast=True)
def pytest_ragquartet_metrics() -> Sequence[Metric]:
    return [
        *retrieval.METRICS,
        *generation.METRICS,
        correctness.METRIC,
        CITATION_ACCURACY,
        *ranking.METRICS,
        *text_rules.METRICS,
    ]


@hookimpl(trylast=True)
def pytest_ragquartet_golden_rows(path: Path, fields: Mapping[str, str]) -> Iterable[object] | None:
    return read_rows(path, fields)
