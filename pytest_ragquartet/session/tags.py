"""Lets `-m billing` select the rows tagged "billing"."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence

import pytest

from pytest_ragquartet.session.fixtures import ROW_TEST
from pytest_ragquartet.session.sets import GoldenSet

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
