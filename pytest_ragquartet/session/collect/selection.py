"""Settles which item answers for each row, around pytest's own deselection."""

from collections.abc import Generator, Sequence
from dataclasses import replace

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.suite_checks import testable
from pytest_ragquartet.results import RowKey
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.collect import preflight
from pytest_ragquartet.session.collect.markers import TagMarkers
from pytest_ragquartet.session.collect.parametrize import Parametrizer
from pytest_ragquartet.session.fixtures import ROW_TEST
from pytest_ragquartet.session.runtest.item import RowTest
from pytest_ragquartet.session.sets import GoldenSet
from pytest_ragquartet.session.wire import Plan
from pytest_ragquartet.text import printable


def _tests_of(items: Sequence[pytest.Item]) -> list[RowTest]:
    return [item.stash[ROW_TEST] for item in items if ROW_TEST in item.stash]


class Selection:
    def __init__(self, parametrizer: Parametrizer, tags: TagMarkers) -> None:
        self._parametrizer = parametrizer
        self._tags = tags
        # Built-in items whose rows a test of the user's has taken over, with that test's name.
        self._taken_over: dict[pytest.Item, str] = {}
        self.plan = Plan()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        every_test = self._parametrizer.tests
        collected = [*items, *(test.item for test in every_test)]
        _name_overridden_pipelines(every_test)
        owners = {test.key: test for test in every_test if test.owns and not test.built_in}
        self._taken_over = {
            test.item: owners[test.key].item.nodeid.partition("[")[0]
            for test in _tests_of(items)
            if test.built_in and test.key in owners
        }
        _keep_to_named_tests(session, items)
        with self._tags.during_selection(test.item for test in _tests_of(items)):
            yield
        self._drop_taken_over(session.config, items)

        selected = _tests_of(items)
        running = [test for test in selected if test.item not in self._taken_over]
        try:
            preflight.refuse_faults(self._parametrizer.faults, running)
            preflight.refuse_unused_markers(
                collected, whole_files=not any(_node_id_arguments(session))
            )
            idle = preflight.idle_markers(every_test)
        except SetupError as fault:
            # Or xdist would hand them out before it hears of the fault.
            items.clear()
            raise pytest.UsageError(printable(str(fault))) from None
        self.plan = Plan(
            rows=list(dict.fromkeys(test.key for test in every_test if test.owns)),
            owners={test.item.nodeid: test.key for test in running if test.owns},
            idle_thresholds=idle,
            selects_every_test=len(running) + len(self._taken_over) >= len(every_test),
        )
        _leave_to_suite_gates(running, self.plan)

    def _drop_taken_over(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        """One stays only to say, by skipping, that its row was selected and its owner was not."""
        answered: set[RowKey] = {t.key for t in _tests_of(items) if t.owns and not t.built_in}
        items[:] = [
            item
            for item in items
            if item not in self._taken_over or item.stash[ROW_TEST].key not in answered
        ]
        staying = self._taken_over.keys() & set(items)
        for item in staying:
            reason = f"this row belongs to {self._taken_over[item]}, which was deselected"
            item.add_marker(pytest.mark.skip(reason=reason))
        compat.uncount_collected(config, len(self._taken_over) - len(staying))

    @pytest.hookimpl(wrapper=True)
    def pytest_deselected(self, items: Sequence[pytest.Item]) -> Generator[None, None, None]:
        if isinstance(items, list):
            items[:] = [item for item in items if item not in self._taken_over]
        yield


def _leave_to_suite_gates(tests: Sequence[RowTest], plan: Plan) -> None:
    """Only where the paired test will run and can fail. Other rows keep the baseline rule."""
    groups: dict[tuple[GoldenSet, str | None], list[RowTest]] = {}
    for test in tests:
        if test.owns and test.row.golden.has_suite_gate:
            groups.setdefault((test.row.golden, test.key.variant), []).append(test)
    for (golden, variant), group in groups.items():
        if plan.selects_all(golden):
            known = [row for case in golden.cases if (row := golden.before(case, variant))]
            rule = replace(golden.rule, tested=testable(golden.metrics, golden.cases, known))
            for test in group:
                test.rule = rule


def _name_overridden_pipelines(tests: Sequence[RowTest]) -> None:
    """A test with a pipeline of its own is a variant: it must not stand in for the real one."""
    built_in = {test.key.set: test.wiring for test in tests if test.built_in}
    for test in tests:
        real = built_in.get(test.key.set)
        if real and not test.built_in and test.wiring.overrides(real, test.item):
            assert test.item.parent is not None
            parts = [test.item.parent.nodeid, test.key.variant]
            test.key = test.key._replace(variant="-".join(filter(None, parts)))


def _node_id_arguments(session: pytest.Session) -> list[bool]:
    return ["::" in str(argument) for argument in session.config.args]


def _keep_to_named_tests(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Pasting the ids of RAG tests back runs those tests, not every golden set as well."""
    if not all(_node_id_arguments(session)):
        return
    tests = _tests_of(items)
    unnamed = [t.item for t in tests if t.built_in and not session.isinitpath(t.row.golden.path)]
    if unnamed and len(unnamed) < len(tests):
        dropped = set(unnamed)
        items[:] = [item for item in items if item not in dropped]
        session.config.hook.pytest_deselected(items=unnamed)
