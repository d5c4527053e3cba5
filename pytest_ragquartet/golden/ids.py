"""Reads a row's `relevant_ids`, and makes an id for a row that has none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from pytest_ragquartet.golden.raw import Fields
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.model import canonical_id


def grades_of(row: Fields) -> dict[str, float] | None:
    """The grades of the relevant ids, if the row gives any grades."""
    given = row.get("relevant_ids")
    if not isinstance(given, dict):
        return None
    return {id_: float(grade) for id_, grade in given.items() if grade > 0}


def relevant_ids_of(row: Fields) -> tuple[str, ...] | None:
    """The distinct relevant ids, or None if the row has no such field."""
    grades = grades_of(row)
    given = row.get("relevant_ids") if grades is None else grades
    return None if given is None else tuple(dict.fromkeys(filter(None, map(canonical_id, given))))


def _evidence(row: Fields) -> tuple[str, ...]:
    return tuple(sorted(row.get("evidence") or ()))


def _make_id(row: Fields, *, with_labels: bool, with_evidence: bool = False) -> str:
    content = [row["question"], row.get("history") or []]
    if with_labels:
        labels = sorted(relevant_ids_of(row) or ())
        content += [labels, row.get("reference"), row.get("answerable")]
        if grades := grades_of(row):
            content.append(sorted(grades.items()))
    if with_evidence:
        content.append(_evidence(row))
    plain = unicodedata.normalize("NFKD", row["question"]).encode("ascii", "ignore").decode()
    words = [word[:12] for word in re.findall(r"[a-z0-9]+", plain.lower())[:5]]
    return "-".join([*words, digest(content)[:8]])


def row_ids(rows: Sequence[Fields]) -> list[str]:
    """Rows with the same question are told apart by their labels, then by a count."""
    given = [canonical_id(row.get("id")) for row in rows]
    ids = [id_ or _make_id(row, with_labels=False) for id_, row in zip(given, rows, strict=True)]
    uses = Counter(ids)
    clashing = [at for at, id_ in enumerate(ids) if given[at] is None and uses[id_] > 1]
    quotes: dict[str, set[tuple[str, ...]]] = {}
    for at in clashing:
        ids[at] = _make_id(rows[at], with_labels=True)
        quotes.setdefault(ids[at], set()).add(_evidence(rows[at]))
    repeats: Counter[str] = Counter()
    for at in clashing:
        id_ = ids[at]
        if len(quotes[id_]) > 1:
            id_ = _make_id(rows[at], with_labels=True, with_evidence=True)
        repeats[id_] += 1
        ids[at] = id_ if repeats[id_] == 1 else f"{id_}-{repeats[id_]}"
    return ids
