"""Makes each test that needs a golden row run once for each."""

from collections import Counter
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.run.golden_set import has_all_sets
from pytest_ragquartet.session import compat, markers
from pytest_ragquartet.session.collect.nodes import UNUSED, GoldenFile
from pytest_ragquartet.session.fixtures import PIPELINE, ROW
from pytest_ragquartet.session.runtest.fixture_graph import FixtureGraph
from pytest_ragquartet.session.runtest.item import ROW_TEST, RowTest, RunContext
from pytest_ragquartet.session.sets import PlacedSet, Row

__tracebackhide__ = True

_NO_ROWS = pytest.param(
    None, id="no-rows", marks=pytest.mark.skip(reason="no golden row of this run is for this test")
)


class Parametrizer:
    def __init__(self, sets: Sequence[PlacedSet], context: RunContext) -> None:
        self._sets = sets
        self._context = context
        # All that were made, including those that a node id or `--lf` will leave out.
        self.tests: list[RowTest] = []
        self.faults: list[str] = []

    def _sets_for(self, test: pytest.Item) -> list[PlacedSet]:
        if isinstance(test.parent, GoldenFile):
            return [test.parent.golden]
        in_project = test.path.is_relative_to(test.config.rootpath)
        path = test.path if in_project else test.config.rootpath
        if near := [golden for golden in self._sets if path.is_relative_to(golden.test_dir)]:
            return near
        # The test lies under no pipeline's conftest. It runs on all its project's sets, unless the
        # run lacks one, which it may be meant for.
        project = [golden for golden in self._sets if path.is_relative_to(golden.project_dir)]
        return [golden for golden in project if has_all_sets(project, golden.settings)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if ROW not in metafunc.fixturenames:
            return
        sets = self._sets_for(metafunc.definition)
        rows = [row for golden in sets for row in golden.rows()]
        must_exist = bool(sets) and all(has_all_sets(sets, golden.settings) for golden in sets)
        try:
            rows = markers.narrowed(metafunc.definition, rows, must_exist=must_exist)
        except SetupError as fault:
            self.faults.append(str(fault))
        if not rows:
            metafunc.parametrize(ROW, [_NO_ROWS], indirect=True)
            return
        metafunc.parametrize(ROW, rows, ids=_ids(rows), indirect=True)
        built_in = isinstance(metafunc.definition.parent, GoldenFile)
        if _shadow_the_fixture(sets) and PIPELINE in metafunc.fixturenames and not built_in:
            # The user's fixture must not be set up, so a parameter takes its place.
            metafunc.parametrize(PIPELINE, [pytest.param(UNUSED, id=pytest.HIDDEN_PARAM)])
            compat.drop_unneeded_fixtures(metafunc)

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        made = yield
        items = made if isinstance(made, list) else []
        if not items or not hasattr(items[0], "callspec") or ROW not in items[0].callspec.params:
            return made
        # All the items of one function have the same fixtures.
        fixtures = FixtureGraph.of(items[0], shadowed=_shadow_the_fixture(self._sets_for(items[0])))
        built_in = isinstance(collector, GoldenFile)
        self._context.fixture_loops.watched.update(fixtures.pipeline)
        rag = pytest.mark.rag
        for item in items:
            item.add_marker(rag)
            if (row := item.callspec.params[ROW]) is not None:
                item.stash[ROW_TEST] = RowTest(
                    item, row, fixtures, self._context, built_in=built_in
                )
                self.tests.append(item.stash[ROW_TEST])
        return made


def _shadow_the_fixture(sets: Sequence[PlacedSet]) -> bool:
    return not any(golden.settings.uses_fixture for golden in sets)


def _ids(rows: Sequence[Row]) -> list[str]:
    """Two sets may use one id, which pytest would number without saying which is which."""
    uses = Counter(row.case.id for row in rows)
    return [case.id if uses[case.id] == 1 else f"{golden.name}:{case.id}" for golden, case in rows]
