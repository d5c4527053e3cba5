"""Lets `-m billing` select the rows tagged "billing"."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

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
        self._may_deselect = not _addopts_leaves_tests_out(config)
        selected_by = set(_NOT_IN_A_NAME.split(config.option.markexpr))
        self._lasting = {tag: name for tag, name in names.items() if name not in taken}
        # The markers that change nothing about how a test runs.
        self.inert_markers = _OUR_MARKERS.union(self._lasting.values())
        self._temporary = {tag: name for tag, name in names.items() if name in taken & selected_by}

    @contextlib.contextmanager
    def during_selection(self, items: Iterable[pytest.Item]) -> Iterator[None]:
        """A tag with the name of a real marker, like "skip", is on the item only meanwhile."""
        items = list(items)
        temporary = _add_markers(items, self._temporary) if self._may_deselect else []
        if self._may_deselect:
            _add_markers(items, self._lasting)
        yield
        if not self._may_deselect:
            _add_markers(items, self._lasting)
        for item, mark in temporary:
            item.own_markers.remove(mark)


def _addopts_leaves_tests_out(config: pytest.Config) -> bool:
    """`-m "not slow"` in addopts is about the project's tests, and not about rows with that tag."""
    typed = [str(word) for word in config.invocation_params.args]
    return any(
        re.search(r"\bnot\b", expression) and not any(word.endswith(expression) for word in typed)
        for expression in (config.option.markexpr, config.option.keyword)
    )


def _add_markers(
    items: Iterable[pytest.Item], names: Mapping[str, str]
) -> list[tuple[pytest.Item, pytest.Mark]]:
    """`names` has the marker's name for each tag."""
    added = [
        (item, getattr(pytest.mark, names[tag]).mark)
        for item in items
        for tag in item.stash[ROW_TEST].row.case.tags
        if tag in names
    ]
    for item, mark in added:
        # Not `add_marker`: hooks act on what they find in `item.keywords`.
        item.own_markers.append(mark)
    return added
