"""Sends drafting tasks to the judge, through the cache and the budget, and shows progress."""

from collections.abc import Sequence
from concurrent.futures import Future, as_completed
from typing import TypeVar

from tqdm import tqdm

from pytest_ragquartet.engine.judge_service import TaskResult, TaskRunner
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.tasks import Task

R = TypeVar("R")


def ask_all(runner: TaskRunner, tasks: Sequence[Task[R]], unit: str = "row") -> list[R | RowError]:
    """The result of each task, or its error. One error costs no other task its result.

    In a dry run, the error of a task that is not in the cache is `NotAsked`.
    """
    results = [runner.submit(task) for task in tasks]
    pending = {result for result in results if isinstance(result, Future)}
    waiting = as_completed(pending)
    for _ in tqdm(waiting, total=len(pending), unit=unit, leave=False, disable=None):
        pass
    return [_outcome(result) for result in results]


def _outcome(result: TaskResult[R]) -> R | RowError:
    if not isinstance(result, Future):
        return result
    try:
        value: R = result.result()
    except RowError as fault:
        return fault
    return value
