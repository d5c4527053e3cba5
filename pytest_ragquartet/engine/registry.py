"""Asks a plugin manager's hooks for judges and metrics, and checks what they give."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import get_args

from pluggy import HookRelay

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import PASS_RATE, Case, Component, is_score
from pytest_ragquartet.protocols import Judge, Metric, Need
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.tracebacks import raised


def find_judge(hooks: HookRelay, name: str) -> Judge:
    try:
        judge = hooks.pytest_ragquartet_judge(name=name)
    except Exception as error:
        raise SetupError(raised("pytest_ragquartet_judge", error)) from None
    if judge is None:
        raise SetupError(
            f'There is no judge "{name}". Set "judge" to a Claude model id such as '
            '"claude-haiku-4-5", to "openai:MODEL", "bedrock:MODEL", "vertex:MODEL" or "local", '
            "or to a name from a pytest_ragquartet_judge hook."
        )
    if not isinstance(judge, Judge):
        raise SetupError(
            f"pytest_ragquartet_judge returned a {type(judge).__name__}, which is not a Judge. "
            "Subclass InProcessJudge, and set its name and version."
        )
    return judge


def offered_metrics(hooks: HookRelay) -> list[Metric]:
    """In the order of registration, so the built-in ones come first."""
    try:
        offers = hooks.pytest_ragquartet_metrics()
    except Exception as error:
        raise SetupError(raised("pytest_ragquartet_metrics", error)) from None
    for offer in offers:
        if not isinstance(offer, Sequence) or not all(isinstance(m, Metric) for m in offer):
            raise SetupError("pytest_ragquartet_metrics must return a list of Metric objects.")
    return [_checked(metric) for offer in reversed(offers) for metric in offer]


def find_metrics(hooks: HookRelay) -> dict[str, Metric]:
    metrics: dict[str, Metric] = {}
    for metric in offered_metrics(hooks):
        if metrics.setdefault(metric.name, metric) is not metric:
            raise SetupError(f'Two metrics are named "{metric.name}". Rename yours.')
    return metrics


def chosen_metrics(known: Mapping[str, Metric], settings: Settings) -> list[Metric]:
    usual = [name for name, metric in known.items() if not metric.optional]
    return [known[name] for name in settings.metrics or usual]


def check_applies(name: str, cases: Sequence[Case], metrics: Iterable[Metric]) -> None:
    for metric, case in product(metrics, cases):
        try:
            metric.applies(case)
        except Exception as error:
            culprit = f"{name}:{case.line}: `applies` of the metric {metric.name}"
            raise SetupError(raised(culprit, error)) from None


def _checked(metric: Metric) -> Metric:
    reserved = (PASS_RATE, "quartet", "diagnosis", "request", "rag_case", "rag_output")
    rules = {
        "a name that a fixture could have": metric.name.isidentifier(),
        f"a name other than {', '.join(reserved)}": metric.name not in reserved,
        "a threshold from 0 to 1": is_score(metric.threshold),
        f"a half from {get_args(Component)}": metric.half in get_args(Component),
        f"needs from {(None, *get_args(Need))}": metric.needs in (None, *get_args(Need)),
    }
    for rule, kept in rules.items():
        if not kept:
            raise SetupError(f'The metric "{metric.name}" must have {rule}.')
    return metric
