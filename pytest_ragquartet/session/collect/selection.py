"""Decides, around pytest's own deselection, which item gives each row its verdict."""

from collections.abc import Generator, Iterable, Sequence

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.results import SetPlan
from pytest_ragquartet.run.planning import plan_of
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.collect import preflight
from pytest_ragquartet.session.collect.left_out import LeftOutFiles
from pytest_ragquartet.session.collect.parametrize import Parametrizer
from pytest_ragquartet.session.collect.tags import TagMarkers
from pytest_ragquartet.session.report_data import Selected
from pytest_ragquartet.session.runtest.fixture_graph import FixtureGraph
from pytest_ragquartet.session.runtest.item import ROW_TEST, RowTest
from pytest_ragquartet.session.sets import PlacedSet
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.text import printable

# These cannot skip a test, except through fixtures, which are compared too.
_HARMLESS_MARKERS = frozenset({"asyncio", "anyio", "usefixtures"})


def _tests_of(items: Iterable[pytest.Item]) -> list[RowTest]:
    return [item.stash[ROW_TEST] for item in items if ROW_TEST in item.stash]


def _joined(*parts: str | None) -> str | None:
    return "-".join(filter(None, parts)) or None


def _by_row(tests: Iterable[RowTest]) -> dict[RowKey, list[RowTest]]:
    """The tests that ask for `quartet`."""
    rows: dict[RowKey, list[RowTest]] = {}
    for test in tests:
        if test.asks_for_quartet:
            rows.setdefault(test.key, []).append(test)
    return rows


class Selection:
    def __init__(
        self,
        sets: Sequence[PlacedSet],
        parametrizer: Parametrizer,
        tags: TagMarkers,
        left_out: LeftOutFiles,
    ) -> None:
        self._sets = sets
        self._parametrizer = parametrizer
        self._tags = tags
        # By set, the fixtures of its built-in items. They describe the real system.
        self._real: dict[str, FixtureGraph] = {}
        # The built-in items that a test of the user's can replace.
        self._replaceable: set[pytest.Item] = set()
        self._left_out = left_out
        self.selected = Selected()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        every_test = self._parametrizer.tests
        collected = [*items, *(test.item for test in every_test)]
        self._real = {test.key.set: test.fixtures for test in every_test if test.built_in}
        for test in every_test:
            self._name_variant(test)
        existing = _by_row(every_test)
        for tests in existing.values():
            self._share_thresholds(tests)
        present = self._replaceable.intersection(items)
        _keep_to_named_tests(session, items)
        # Now for --sw, which goes by the order, and again once other plugins have shuffled.
        self._run_real_rows_first(items)
        with self._tags.during_selection(test.item for test in _tests_of(items)):
            yield

        selected = _by_row(_tests_of(items))
        owners = [owner for tests in selected.values() for owner in self._owners_among(tests)]
        replaced = self._replaceable - {owner.item for owner in owners}
        items[:] = [item for item in items if item not in replaced]
        compat.count_tests(session, -len(present & replaced))
        has_every_test = len(_tests_of(items)) + len(replaced) >= len(every_test)
        self._keep_to_shard(session.config, items)
        self._run_real_rows_first(items)
        try:
            preflight.refuse_faults(self._parametrizer.faults, _tests_of(items))
            is_whole_files = not any(_node_id_arguments(session))
            preflight.refuse_unused_markers(collected, whole_files=is_whole_files)
            plans = self._plans(existing, selected)
        except SetupError as fault:
            # Otherwise xdist would hand them out before it hears of the fault.
            items.clear()
            raise pytest.UsageError(printable(str(fault))) from None
        for owner in owners:
            owner.plan = plans[owner.key.set]
        owner_keys = {owner.item.nodeid: owner.key for owner in owners}
        self.selected = Selected(list(plans.values()), owner_keys, has_every_test)

    @pytest.hookimpl(wrapper=True)
    def pytest_deselected(self, items: Sequence[pytest.Item]) -> Generator[None, None, None]:
        # The user's test counts for the row, so its built-in item is not counted too.
        if isinstance(items, list):
            items[:] = [item for item in items if item not in self._replaceable]
        yield

    def _name_variant(self, test: RowTest) -> None:
        """A test with a pipeline or a mock of its own must not stand in for the real system."""
        if test.built_in or test.row.golden.settings.pipeline == RECORDED:
            return
        real, mocks = self._real.get(test.key.set), None
        if real and test.fixtures.overrides(real, test.item):
            assert test.item.parent is not None
            test.pipeline_variant = _joined(test.item.parent.nodeid, test.pipeline_variant)
        elif patches := test.fixtures.patches_beyond(real):
            mocks = f"with {', '.join(patches)}"
        test.key = test.key._replace(variant=_joined(mocks, test.pipeline_variant))

    def _can_replace_built_in(self, test: RowTest) -> bool:
        """Only a plain test can: a marker or a fixture of its own might skip it."""
        real = self._real.get(test.key.set)
        if test.built_in or real is None:
            return False
        markers = {mark.name for mark in test.item.iter_markers()} - _HARMLESS_MARKERS
        is_plain = markers <= self._tags.inert_markers and not test.fixtures.own_beyond(real)
        # If only the test's module has a pipeline, the built-in item cannot run at all.
        return not real.has_pipeline or (
            is_plain and not test.asks_for_a_metric_that_does_not_apply
        )

    def _share_thresholds(self, tests: Sequence[RowTest]) -> None:
        """A built-in item follows the markers of the user's tests on its row."""
        users = [test for test in tests if not test.built_in]
        for built_in in (test for test in tests if test.built_in and users):
            built_in.marked_items = [test.item for test in users]
            if all(map(self._can_replace_built_in, users)):
                self._replaceable.add(built_in.item)

    def _owners_among(self, tests: Sequence[RowTest]) -> Sequence[RowTest]:
        """`tests` are the selected ones of one row."""
        built_in = [test for test in tests if test.built_in]
        users = [test for test in tests if not test.built_in]
        if users and all(map(self._can_replace_built_in, users)):
            self._replaceable.update(test.item for test in built_in)
            return users
        return built_in or users

    def _keep_to_shard(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        if shard := self._sets[0].settings.shard:
            _deselect(config, items, [t for t in _tests_of(items) if not shard.holds(t.key.id)])

    def _run_real_rows_first(self, items: list[pytest.Item]) -> None:
        """Any other test may leave a mock behind."""

        def is_real(item: pytest.Item) -> bool:
            test = item.stash.get(ROW_TEST, None)
            return test is not None and (test.built_in or self._can_replace_built_in(test))

        items.sort(key=lambda item: not is_real(item))

    def _plans(
        self,
        existing: dict[RowKey, list[RowTest]],
        selected: dict[RowKey, list[RowTest]],
    ) -> dict[str, SetPlan]:
        markers = preflight.marker_thresholds(self._parametrizer.tests)
        return {
            golden.name: plan_of(
                golden,
                self._sets,
                existing,
                selected,
                knows_all_variants=self._left_out.saw_every_test(golden),
                skipped_variants=self._left_out.skipped_variants(golden),
                markers=[given for name, given in markers if name == golden.name],
            )
            for golden in self._sets
        }


def _node_id_arguments(session: pytest.Session) -> list[bool]:
    return ["::" in str(argument) for argument in session.config.args]


def _deselect(config: pytest.Config, items: list[pytest.Item], tests: Sequence[RowTest]) -> None:
    dropped = {test.item for test in tests}
    items[:] = [item for item in items if item not in dropped]
    config.hook.pytest_deselected(items=[test.item for test in tests])


def _keep_to_named_tests(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Pasting the ids of RAG tests back runs those tests, and not every golden set as well."""
    if all(_node_id_arguments(session)):
        tests = _tests_of(items)
        unnamed = [t for t in tests if t.built_in and not session.isinitpath(t.row.golden.path)]
        if unnamed and len(unnamed) < len(tests):
            _deselect(session.config, items, unnamed)
