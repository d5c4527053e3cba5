"""Lets `-m billing` select the rows tagged "billing"."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence

import pytest

from pytest_ragquartet.session.runtest.item import ROW_TEST
from pytest_ragquartet.session.sets import PlacedSet

_OUR_MARKERS = frozenset({"rag", "rag_rows", "rag_thresholds", "parametrize"})
_NOT_IN_A_NAME = re.compile(r"[^\w.+/-]+")


def _marker_name(tag: str) -> str:
    return _NOT_IN_A_NAME.sub("_", tag).lstrip("_") or "tag"


class TagMarkers:
    def __init__(self, config: pytest.Config, sets: Sequence[PlacedSet]) -> None:
        taken = {re.split(r"[:(]", line)[0].strip() for line in config.getini("markers")}
        tags = {tag for golden in sets for case in golden.cases for tag in case.tags}
        names = {tag: _marker_name(tag) for tag in tags}
        for name in sorted(set(names.values()) - taken):
            config.addinivalue_line("markers", f"{name}: a tag of golden rows.")
        selected_by = set(_NOT_IN_A_NAME.split(config.option.markexpr))
        self._lasting = {tag: name for tag, name in names.items() if name not in taken}
        # The markers that change nothing about how a test runs.
        self.inert_markers = _OUR_MARKERS.union(self._lasting.values())
        self._temporary = {tag: name for tag, name in names.items() if name in taken & selected_by}

    @contextlib.contextmanager
    def during_selection(self, items: Iterable[pytest.Item]) -> Iterator[None]:
        """A tag with the name of a real marker, like "skip", is on the item only meanwhile."""
        temporary = []
        for item in items:
            for tag in item.stash[ROW_TEST].row.case.tags:
                if name := self._lasting.get(tag) or self._temporary.get(tag):
                    mark = getattr(pytest.mark, name).mark
                    # Not `add_marker`: hooks act on what they find in `item.keywords`.
                    item.own_markers.append(mark)
                    temporary += [(item, mark)] if tag in self._temporary else []
        yield
        for item, mark in temporary:
            item.own_markers.remove(mark)
