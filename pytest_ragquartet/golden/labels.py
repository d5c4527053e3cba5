"""A row's `relevant_ids`, which are a list of ids or an object of their grades."""

from collections.abc import Mapping
from typing import Any

from pytest_ragquartet.model import canonical_id


def grades_of(row: Mapping[str, Any]) -> dict[str, float] | None:
    """The grades of the relevant ids, if the row gives any grades."""
    given = row.get("relevant_ids")
    if not isinstance(given, dict):
        return None
    return {label: float(grade) for label, grade in given.items() if grade > 0}


def labels_of(row: Mapping[str, Any]) -> tuple[str, ...] | None:
    """The distinct relevant ids, if the row has labels."""
    grades = grades_of(row)
    given = row.get("relevant_ids") if grades is None else grades
    return None if given is None else tuple(dict.fromkeys(filter(None, map(canonical_id, given))))
