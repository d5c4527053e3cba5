"""Reads a row's `relevant_ids`, and makes an id for a row that has none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pytest_ragquartet.golden.raw import Fault, Fields
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.model import RULES, canonical_id


def grades_of(row: Fields) -> dict[str, float] | None:
    """The grades of the relevant ids, if the row gives any above 0."""
    given = row.get("relevant_ids")
    if not isinstance(given, dict):
        return None
    return {id_: float(grade) for id_, grade in given.items() if grade > 0} or None


def relevant_ids_of(row: Fields) -> tuple[str, ...] | None:
    """The distinct relevant ids. An empty list is no label, since any retriever would meet it."""
    given = row.get("relevant_ids")
    ids = grades_of(row) if isinstance(given, dict) else given
    return tuple(dict.fromkeys(filter(None, map(canonical_id, ids or ())))) or None


def references_of(row: Fields) -> tuple[str, ...]:
    given = (row.get("reference"), *(row.get("references") or ()))
    return tuple(dict.fromkeys(text for text in given if text and text.strip()))


def rules_of(row: Fields) -> dict[str, Any]:
    """The distinct texts of each rule that the row has."""
    return {name: tuple(dict.fromkeys(row[name])) for name in RULES if row.get(name)}


def _labels(row: Fields) -> list[object]:
    grades = [sorted(found.items())] if (found := grades_of(row)) else []
    return [
        sorted(relevant_ids_of(row) or ()),
        "\n".join(references_of(row)) or row.get("reference"),
        row.get("answerable"),
        *grades,
    ]


def _all_labels(row: Fields) -> list[object]:
    rules = {name: sorted(texts) for name, texts in rules_of(row).items()}
    return [*_labels(row), *filter(None, [sorted(row.get("evidence") or ()), rules])]


def _make_id(row: Fields, labels: Sequence[object]) -> str:
    plain = unicodedata.normalize("NFKD", row["question"]).encode("ascii", "ignore").decode()
    words = [word[:12] for word in re.findall(r"[a-z0-9]+", plain.lower())[:5]]
    return "-".join([*words, digest([row["question"], row.get("history") or [], *labels])[:8]])


def row_ids(
    rows: Sequence[Fields], lines: Sequence[int], *, from_labels: bool
) -> tuple[list[str], list[Fault]]:
    """Rows with no id that are equal in question and labels are told apart by a count."""
    given = [canonical_id(row.get("id")) for row in rows]
    ids = [
        id_ or _make_id(row, _all_labels(row) if from_labels else ())
        for id_, row in zip(given, rows, strict=True)
    ]
    uses, repeats, faults = Counter(ids), Counter[str](), []
    firsts: dict[str, int] = {}
    for at, id_ in enumerate(ids):
        if uses[id_] == 1:
            continue
        first, row = firsts.setdefault(id_, at), rows[at]
        if first != at and (given[at] or given[first]):
            message = f'duplicate id "{id_}", first used on line {lines[first]}. Rename one.'
            faults.append(Fault(lines[at], message))
        elif _all_labels(row) != _all_labels(rows[first]):
            message = (
                f"line {lines[first]} has the same question with other labels, and neither row has "
                'an id. Give one an "id", or write fields.id_from = "labels" in the settings.'
            )
            faults.append(Fault(lines[at], message))
        repeats[id_] += 1
        # Stored baselines know such rows by an id that includes their labels.
        base = id_ if from_labels else _make_id(row, _labels(row))
        ids[at] = base if repeats[id_] == 1 else f"{base}-{repeats[id_]}"
    return ids, faults
