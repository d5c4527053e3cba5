"""Checks on what is read back from a stored file."""

from types import UnionType
from typing import Any

from pytest_ragquartet.model import is_score


def expect(value: Any, kind: type | UnionType) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"a value of type {type(value).__name__} is out of place")
    return value


def expect_one_of(value: Any, choices: tuple[object, ...]) -> Any:
    if value not in choices:
        raise ValueError(f"a value is not one of {choices}")
    return value


def expect_texts(values: Any) -> tuple[str, ...]:
    return tuple(expect(value, str) for value in expect(values, list))


def expect_positions(values: Any, count: int) -> tuple[int, ...]:
    if not all(expect(value, int) in range(count) for value in values):
        raise ValueError("a position is out of range")
    return tuple(values)


def expect_scores(scores: Any) -> Any:
    if not all(score is None or is_score(score) for score in scores.values()):
        raise ValueError("a score is not a number from 0 to 1")
    return scores
