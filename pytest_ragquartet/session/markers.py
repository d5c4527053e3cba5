"""Reads the markers `rag_thresholds` and `rag_rows`."""

from collections.abc import Sequence
from typing import NamedTuple

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.thresholds import row_thresholds
from pytest_ragquartet.model import canonical_id
from pytest_ragquartet.session.sets import PlacedSet, Row
from pytest_ragquartet.settings import read_thresholds, unknown_metrics
from pytest_ragquartet.text import suggestion


class ThresholdMarker(NamedTuple):
    where: str
    # Whether it is on the function or item, not on a class or module.
    own: bool
    thresholds: dict[str, float]


def marker_place(nodeid: str) -> str:
    return f"rag_thresholds on {nodeid.partition('[')[0]}"


def threshold_markers(item: pytest.Item, golden: PlacedSet) -> list[ThresholdMarker]:
    """The closest comes last."""
    markers = []
    for node in item.listchain():
        for mark in node.own_markers:
            if mark.name != "rag_thresholds":
                continue
            where = marker_place(node.nodeid)
            if mark.args or not mark.kwargs:
                raise SetupError(f"{where} takes keywords, as in rag_thresholds(faithfulness=0.9).")
            for fault in unknown_metrics(where, mark.kwargs, golden.known_metrics):
                raise SetupError(fault)
            markers.append(
                ThresholdMarker(where, node is item, read_thresholds(where, mark.kwargs))
            )
    return markers


def strictest_thresholds(items: Sequence[pytest.Item], row: Row) -> dict[str, float]:
    """For each metric, the highest threshold that the row has under any of the items."""
    golden, case = row
    strictest: dict[str, float] = {}
    for item in items:
        own: dict[str, float] = {}
        inherited: dict[str, float] = {}
        for marker in threshold_markers(item, golden):
            (own if marker.own else inherited).update(marker.thresholds)
        thresholds = row_thresholds(case, golden.metrics, golden.settings, own, inherited)
        strictest = {name: max(each, strictest.get(name, 0)) for name, each in thresholds.items()}
    return strictest


def _names(where: str, value: object) -> set[str]:
    values = value if isinstance(value, list | tuple | set | frozenset) else [value]
    names = {name for entry in values if (name := canonical_id(entry))}
    if len(names) < len(set(map(str, values))):
        raise SetupError(f"{where} takes lists of names, not {value!r}.")
    return names


def narrowed(test: pytest.Item, rows: Sequence[Row], *, must_exist: bool) -> list[Row]:
    """The rows that every `rag_rows` marker of the test lets through."""
    where = f"rag_rows on {test.nodeid}"
    kept = list(rows)
    for mark in test.iter_markers("rag_rows"):
        if mark.args or not mark.kwargs or set(mark.kwargs) - {"tags", "ids"}:
            raise SetupError(f'{where} takes tags and ids, as in rag_rows(tags=["billing"]).')
        tags, ids = (_names(where, mark.kwargs.get(kind, ())) for kind in ("tags", "ids"))
        if must_exist:
            _require(where, "tag", tags, {tag for row in rows for tag in row.case.tags})
            _require(where, "id", ids, {row.case.id for row in rows})
        kept = [row for row in kept if row.case.id in ids or tags.intersection(row.case.tags)]
        if must_exist and not kept:
            raise SetupError(f"{where} lets no golden row through. Widen it, or remove the test.")
    return kept


def _require(where: str, kind: str, names: set[str], existing: set[str]) -> None:
    for name in sorted(names - existing):
        hint = suggestion(name, existing) if existing else ""
        raise SetupError(f'{where}: no golden row has the {kind} "{name}". {hint}'.strip())
