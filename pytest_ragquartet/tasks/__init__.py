"""The things that a judge is asked, one in each file. A new one needs no entry here."""

from typing import Any

from pytest_ragquartet.tasks.base import Task
from pytest_ragquartet.tasks.check_claims import CheckClaims, Ruling, Rulings
from pytest_ragquartet.tasks.check_correctness import Agreement, CheckCorrectness
from pytest_ragquartet.tasks.check_reference import CheckReference, Coverage
from pytest_ragquartet.tasks.read_answer import ReadAnswer, Reading

# Every judge answers these. Stored judge versions are a hash over them, so never add to the list.
CORE_TASKS: tuple[type[Task[Any]], ...] = (ReadAnswer, CheckClaims, CheckReference)

__all__ = [
    "CORE_TASKS",
    "Agreement",
    "CheckClaims",
    "CheckCorrectness",
    "CheckReference",
    "Coverage",
    "ReadAnswer",
    "Reading",
    "Ruling",
    "Rulings",
    "Task",
]
