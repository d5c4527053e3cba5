"""Calls a metric's functions, which may be the user's code, and checks what they return."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pytest_ragquartet.codec import decode, encode
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.model import Finding, is_score
from pytest_ragquartet.protocols import Metric, Sample
from pytest_ragquartet.tasks import Task
from pytest_ragquartet.text import shorten
from pytest_ragquartet.tracebacks import raised


def _call(name: str, function: Callable[[Sample], object], sample: Sample) -> object:
    try:
        return function(sample)
    except RowError:
        raise
    except Exception as error:
        raise RowError(raised(name, error)) from None


def score_of(metric: Metric, sample: Sample) -> Finding:
    returned = _call(f"The metric {metric.name}", metric.score, sample)
    score = returned.score if isinstance(returned, Finding) else returned
    if isinstance(returned, Finding) and score is None:
        return returned
    if not (is_score(score) or isinstance(score, bool)):
        given = shorten(repr(score), 40)
        raise RowError(f"The metric {metric.name} returned {given}, not a number from 0 to 1.")
    if isinstance(returned, Finding):
        return replace(returned, score=float(score))
    return Finding(float(score))


def tasks_of(metric: Metric, sample: Sample) -> list[Task[Any]]:
    """The tasks are rebuilt from JSON values, so they are the same with and without xdist."""
    assert metric.asks is not None
    assert metric.task is not None
    name, wanted = f"`asks` of the metric {metric.name}", metric.task.__name__
    asked = _call(name, metric.asks, sample)
    tasks = () if asked is None else asked if isinstance(asked, list | tuple) else [asked]
    for task in tasks:
        if type(task) is not metric.task:
            given = type(task).__name__
            raise RowError(f"{name} returned a {given}. Return a {wanted}, a list of them or None.")
    try:
        return [decode(metric.task, _with_unix_newlines(encode(task))) for task in tasks]
    except (TypeError, ValueError, NameError) as error:
        raise RowError(
            f"{name} returned a {wanted} with a wrong field: {error}.\n"
            "Each field must hold plain data of the type that it declares."
        ) from None


def _with_unix_newlines(value: object) -> object:
    if isinstance(value, dict):
        return {name: _with_unix_newlines(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_unix_newlines(item) for item in value]
    return portable(value) if isinstance(value, str) else value
