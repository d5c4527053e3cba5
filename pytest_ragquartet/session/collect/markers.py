"""Reads our markers, and makes a marker of each tag."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import canonical_id
from pytest_ragquartet.session.fixtures import ROW_TEST
from pytest_ragquartet.session.sets import GoldenSet, Row
from pytest_ragquartet.settings import read_thresholds, unknown_metrics
from pytest_ragquartet.text import suggestion


class ThresholdMarker(NamedTuple):
    where: str
    # Whether it is on the function or item, not on a class or module.
    own: bool
    thresholds: dict[str, float]


def marker_place(nodeid: str) -> str:
    return f"rag_thresholds on {nodeid.partition('[')[0]}"


def threshold_markers(item: pytest.Item, golden: GoldenSet) -> list[ThresholdMarker]:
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


def merged(markers: Sequence[ThresholdMarker], *, own: bool) -> dict[str, float]:
    chosen = [marker.thresholds for marker in markers if marker.own == own]
    return {name: value for thresholds in chosen for name, value in thresholds.items()}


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


_NOT_IN_A_NAME = re.compile(r"[^\w.+/-]+")


def _marker_name(tag: str) -> str:
    return _NOT_IN_A_NAME.sub("_", tag).lstrip("_") or "tag"


class TagMarkers:
    def __init__(self, config: pytest.Config, sets: Sequence[GoldenSet]) -> None:
        taken = {re.split(r"[:(]", line)[0].strip() for line in config.getini("markers")}
        tags = {tag for golden in sets for case in golden.cases for tag in case.tags}
        names = {tag: _marker_name(tag) for tag in tags}
        for name in sorted(set(names.values()) - taken):
            config.addinivalue_line("markers", f"{name}: a tag of golden rows.")
        selected_by = set(_NOT_IN_A_NAME.split(config.option.markexpr))
        self._lasting = {tag: name for tag, name in names.items() if name not in taken}
        self.names = frozenset(self._lasting.values())
        self._borrowed = {tag: name for tag, name in names.items() if name in taken & selected_by}

    @contextlib.contextmanager
    def during_selection(self, items: Iterable[pytest.Item]) -> Iterator[None]:
        """A tag that is also a marker with a meaning, like "skip", is worn only to be selected."""
        borrowed = []
        for item in items:
            for tag in item.stash[ROW_TEST].row.case.tags:
                if name := self._lasting.get(tag) or self._borrowed.get(tag):
                    mark = getattr(pytest.mark, name).mark
                    # Not `add_marker`: hooks act on what they find in `item.keywords`.
                    item.own_markers.append(mark)
                    borrowed += [(item, mark)] if tag in self._borrowed else []
        yield
        for item, mark in borrowed:
            item.own_markers.remove(mark)
