"""A pytest gate that stops a worse RAG system from being merged."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_ragquartet.api import Evaluation, evaluate
    from pytest_ragquartet.errors import (
        BadReply,
        JudgeBusy,
        JudgeUnavailable,
        RateLimited,
        SetupError,
    )
    from pytest_ragquartet.judges.in_process import InProcessJudge
    from pytest_ragquartet.model import Case, Claim, Context, Finding, Quartet, RagOutput, Search
    from pytest_ragquartet.protocols import Estimate, Judge, JudgeTraits, Metric, Reply, Sample
    from pytest_ragquartet.tasks import (
        Agreement,
        CheckClaims,
        CheckCorrectness,
        CheckReference,
        Coverage,
        ReadAnswer,
        Reading,
        Ruling,
        Rulings,
        Task,
    )
    from pytest_ragquartet.tasks.yes_or_no import Decision, YesOrNo
else:
    _MODULES = (
        "model",
        "errors",
        "tasks",
        "tasks.yes_or_no",
        "protocols",
        "judges.in_process",
        "api",
    )

    def __getattr__(name: str) -> object:
        # Every pytest run imports this package, so its names load on first use.
        if name in __all__:
            for home in _MODULES:
                if found := getattr(import_module(f"{__name__}.{home}"), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Agreement",
    "BadReply",
    "Case",
    "CheckClaims",
    "CheckCorrectness",
    "CheckReference",
    "Claim",
    "Context",
    "Coverage",
    "Decision",
    "Estimate",
    "Evaluation",
    "Finding",
    "InProcessJudge",
    "Judge",
    "JudgeBusy",
    "JudgeTraits",
    "JudgeUnavailable",
    "Metric",
    "Quartet",
    "RagOutput",
    "RateLimited",
    "ReadAnswer",
    "Reading",
    "Reply",
    "Ruling",
    "Rulings",
    "Sample",
    "Search",
    "SetupError",
    "Task",
    "YesOrNo",
    "evaluate",
]
