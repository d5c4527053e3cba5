"""Asks a plugin manager's hooks for judges and metrics, and checks what they give."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from itertools import product
from typing import Any, get_args

from pluggy import HookRelay

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.judges.llm.providers import BY_PREFIX
from pytest_ragquartet.metrics.criteria import criteria_metrics
from pytest_ragquartet.model import CRITERIA, PASS_RATE, Case, Component, is_score
from pytest_ragquartet.protocols import Judge, Metric, Need, traits_of
from pytest_ragquartet.recording import recorder
from pytest_ragquartet.settings import TABLE, Settings
from pytest_ragquartet.store.cache import KEY_PARTS
from pytest_ragquartet.tasks import CORE_TASKS, Task
from pytest_ragquartet.tasks.check_criteria import CheckCriteria
from pytest_ragquartet.text import listing
from pytest_ragquartet.tracebacks import raised


def find_judge(hooks: HookRelay, name: str) -> Judge:
    try:
        judge = hooks.pytest_ragquartet_judge(name=name)
    except Exception as error:
        raise SetupError(raised("pytest_ragquartet_judge", error)) from None
    if judge is None:
        others = ", ".join(f'"{prefix}:MODEL"' for prefix in BY_PREFIX)
        raise SetupError(
            f'There is no judge "{name}". Set "judge" to a Claude model id such as '
            f'"claude-haiku-4-5", to {others} or "local", '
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


def metrics_of_criteria(settings: Settings) -> list[Metric]:
    try:
        if CRITERIA in settings.criteria:
            raise SetupError(f'"{CRITERIA}" is the metric of a row\'s own criteria. Rename yours.')
        return list(map(_checked, criteria_metrics(settings.criteria, settings.metrics)))
    except SetupError as fault:
        raise SetupError(f"{settings.file or 'settings'}: tool.{TABLE}.criteria: {fault}") from None


def find_metrics(hooks: HookRelay, settings: Settings) -> dict[str, Metric]:
    metrics: dict[str, Metric] = {}
    kinds = {task.kind: task for task in CORE_TASKS}
    for metric in (*offered_metrics(hooks), *metrics_of_criteria(settings)):
        if metrics.setdefault(metric.name, metric) is not metric:
            raise SetupError(f'Two metrics are named "{metric.name}". Rename yours.')
        if (task := metric.task) and kinds.setdefault(task.kind, task) is not task:
            raise SetupError(f'Two task classes have the kind "{task.kind}". Change yours.')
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


def check_judge_takes_criteria(
    judge: Judge, cases: Sequence[Case], metrics: Iterable[Metric]
) -> None:
    names = [m.name for m in metrics if m.task is CheckCriteria and any(map(m.applies, cases))]
    if names and not traits_of(judge).can_answer(CheckCriteria):
        raise SetupError(
            f"The judge {judge.name} cannot rule on criteria in plain words: {listing(names)}.\n"
            'Set "judge" to an LLM, such as "claude-haiku-4-5", or list only the other metrics in '
            'the "metrics" setting. must_contain and must_not_contain need no judge.'
        )


def _checked(metric: Metric) -> Metric:
    reserved = (PASS_RATE, "quartet", "diagnosis", "request", "rag_case", "rag_output")
    rules = {
        "a name that a fixture could have": metric.name.isidentifier(),
        f"a name other than {', '.join(reserved)}": metric.name not in reserved,
        "a threshold from 0 to 1": is_score(metric.threshold),
        f"a half from {get_args(Component)}": metric.half in get_args(Component),
        f"needs from {(None, *get_args(Need))}": metric.needs in (None, *get_args(Need)),
        "both `asks` and `task`, or neither": (metric.asks is None) == (metric.task is None),
        "a function as `asks`": metric.asks is None or callable(metric.asks),
        **({} if metric.task is None else _task_rules(metric.task)),
    }
    for rule, kept in rules.items():
        if not kept:
            raise SetupError(f'The metric "{metric.name}" must have {rule}.')
    return metric


def _task_rules(task: Any) -> dict[str, bool]:
    # Looked up on the class itself: a subclass without the decorator would lose its new fields.
    if Task not in getattr(task, "__mro__", ()) or "__dataclass_fields__" not in vars(task):
        return {"a `task` that is a subclass of Task, with @dataclass": False}
    kind, names = getattr(task, "kind", None), {field.name for field in fields(task)}
    reserved = sorted({*KEY_PARTS, "kind", "result_type", "schema", "version"})
    return {
        f"a `task` with no input named {', '.join(reserved)}": names.isdisjoint(reserved),
        f'a `task` whose `kind` is a Python name other than "{recorder.KIND}"': (
            isinstance(kind, str) and kind.isidentifier() and kind != recorder.KIND
        ),
        "a `task` whose `result_type` is a class": isinstance(
            getattr(task, "result_type", None), type
        ),
        "a `task` with a `schema` for its `prompt`": bool(task.schema or not task.prompt),
        "a `task` whose `prompt` is text and whose `schema` is a JSON object": (
            isinstance(task.prompt, str) and _is_json_object(task.schema)
        ),
    }


def _is_json_object(value: object) -> bool:
    try:
        return json.dumps(value).startswith("{")
    except (TypeError, ValueError):
        return False
