"""Ids for rows that have none. They depend on a row's content, so they survive reordering."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_ragquartet.golden.labels import grades_of, labels_of
from pytest_ragquartet.model import canonical_id
from pytest_ragquartet.text import digest

Row = Mapping[str, Any]


def _derived(row: Row, *, with_labels: bool) -> str:
    content = [row["question"], row.get("history") or []]
    if with_labels:
        labels = sorted(labels_of(row) or ())
        content += [labels, row.get("reference"), row.get("answerable")]
        if grades := grades_of(row):
            content.append(sorted(grades.items()))
    plain = unicodedata.normalize("NFKD", row["question"]).encode("ascii", "ignore").decode()
    words = [word[:12] for word in re.findall(r"[a-z0-9]+", plain.lower())[:5]]
    return "-".join([*words, digest(content)[:8]])


def row_ids(rows: Sequence[Row]) -> list[str]:
    given = [canonical_id(row.get("id")) for row in rows]
    first = [id_ or _derived(row, with_labels=False) for id_, row in zip(given, rows, strict=True)]
    uses = Counter(first)
    repeats: Counter[str] = Counter()
    ids = []
    for row, own, id_ in zip(rows, given, first, strict=True):
        if own is None and uses[id_] > 1:
            id_ = _derived(row, with_labels=True)
            repeats[id_] += 1
            if repeats[id_] > 1:
                id_ = f"{id_}-{repeats[id_]}"
        ids.append(id_)
    return ids
