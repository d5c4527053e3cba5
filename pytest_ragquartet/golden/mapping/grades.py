"""Files with one line for each pair of a question and a document, and a column that grades it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pytest_ragquartet.golden.mapping.aliases import GRADE, LABELS
from pytest_ragquartet.golden.raw import Unreadable
from pytest_ragquartet.model import canonical_id

_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "relevant"), 1.0),
    **dict.fromkeys(("false", "no", "n", "irrelevant", "not relevant"), 0.0),
}


def grade_in(value: object) -> float | None:
    with suppress(ValueError):
        return float(str(value))
    return _WORDS.get(str(value).strip().lower())


def apply_grade(fields: dict[str, Any]) -> None:
    given = fields.pop(GRADE, None)
    if not any(map(fields.get, LABELS)):
        return
    if (grade := grade_in(given)) is None:
        raise Unreadable(
            f"the row's grade is {'empty' if given is None else 'not a number'}. Write 0 for a "
            f'document that is not relevant, or set fields.{GRADE} = "none".'
        )
    if isinstance(ids := fields.get("relevant_ids"), list):
        fields["relevant_ids"] = {canonical_id(id_) or "": grade for id_ in ids}
    if grade <= 0:
        fields.pop("evidence", None)


def join_lines(rows: Sequence[dict[str, Any]]) -> list[int]:
    """Moves the labels of each question to its first line. Gives the places of those lines."""
    firsts: dict[str, int] = {}
    for at, row in enumerate(rows):
        key = repr([row.get(name) for name in ("id", "question", "history")])
        first = rows[firsts.setdefault(key, at)]
        if isinstance(grades := row.get("relevant_ids"), dict):
            earlier = first.get("relevant_ids") or {}
            known = earlier if isinstance(earlier, dict) else dict.fromkeys(earlier, 1)
            known.update(grades)
            first["relevant_ids"] = known
        if row is not first and row.get("evidence"):
            first["evidence"] = [*(first.get("evidence") or ()), *row["evidence"]]
    return list(firsts.values())
