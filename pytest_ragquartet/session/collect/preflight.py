"""Faults that show once the tests are collected. They are reported before anything runs."""

from collections.abc import Sequence

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.thresholds import Given
from pytest_ragquartet.model import Case
from pytest_ragquartet.session.fixtures import QUARTET_FIXTURE
from pytest_ragquartet.session.markers import marker_place, threshold_markers
from pytest_ragquartet.session.runtest.item import FORKED, RowTest
from pytest_ragquartet.session.sets import PlacedSet

_NO_PIPELINE = """\
{name}: there is no pipeline to test. Add this fixture to conftest.py:

    @pytest.fixture(scope="session")
    def rag_pipeline():
        def ask(question):
            chunks = search(question)
            return {{"answer": generate(question, chunks),
                    "contexts": [{{"id": c.id, "text": c.text}} for c in chunks]}}
        return ask

If you have one, its conftest.py must lie above the golden file or mention rag_pipeline by name.
Or name a function or a service in [tool.ragquartet]: pipeline = "my_app:ask", or its URL.
To score the answers and contexts that the rows hold instead, use --rag-pipeline=recorded."""


def refuse_faults(faults: Sequence[str], running: Sequence[RowTest]) -> None:
    if faults:
        raise SetupError("\n".join(dict.fromkeys(faults)))
    for test in running:
        if getattr(test.item.config.option, "forked", False) or _is_marked_forked(test.item):
            raise SetupError(FORKED)
        if test.needs_pipeline and not test.fixtures.has_pipeline:
            raise SetupError(_NO_PIPELINE.format(name=test.row.golden.name))
    # An app may be slow to import. An xdist controller collects nothing, so it never gets here.
    if running and not running[0].item.config.option.collectonly:
        for test in running:
            test.prepare_pipeline()


def _is_marked_forked(item: pytest.Item) -> bool:
    has_plugin = hasattr(item.config.option, "forked")
    return has_plugin and item.get_closest_marker("forked") is not None


def refuse_unused_markers(items: Sequence[pytest.Item], *, whole_files: bool) -> None:
    """A module's marker is checked only if `whole_files` were collected."""
    used: dict[object, tuple[str, bool]] = {}
    for item in items:
        owns = QUARTET_FIXTURE in getattr(item, "fixturenames", ())
        for node, _ in item.iter_markers_with_node("rag_thresholds"):
            if whole_files or node is item:
                used[node] = (marker_place(node.nodeid), owns or (node in used and used[node][1]))
    for where, is_used in used.values():
        if not is_used:
            raise SetupError(
                f"{where} has no effect: only a test that asks for the quartet fixture is held to "
                "thresholds. Ask for it, or remove the marker."
            )


def marker_thresholds(tests: Sequence[RowTest]) -> list[tuple[str, Given]]:
    """Each threshold of a marker with its rows, after the name of its set."""
    uses: dict[tuple[str, str, float], tuple[PlacedSet, list[Case]]] = {}
    for test in tests:
        golden, case = test.row
        for marker in threshold_markers(test.item, golden) if test.asks_for_quartet else ():
            for name, threshold in marker.thresholds.items():
                uses.setdefault((marker.where, name, threshold), (golden, []))[1].append(case)
    return [
        (golden.name, (where, {name: threshold}, cases))
        for (where, name, threshold), (golden, cases) in uses.items()
    ]
