"""Refuses a run in which importing a test module has mocked the app for every row."""

import re
from collections.abc import Generator, Iterator
from types import FunctionType, ModuleType
from unittest.mock import NonCallableMock

import pytest

from pytest_ragquartet.session import compat
from pytest_ragquartet.session.collect.nodes import GoldenFile
from pytest_ragquartet.text import listing


class ImportMocks:
    def __init__(self, faults: list[str]) -> None:
        """It adds to `faults`, which end the run once the tests are collected."""
        self._faults = faults

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        if not isinstance(collector, pytest.Module) or isinstance(collector, GoldenFile):
            return (yield)
        earlier = compat.started_patches()
        report = yield
        started = (patch for patch in compat.started_patches() if patch not in earlier)
        # `patch.dict` has no attribute. It mostly sets variables of the environment.
        names = [patch.attribute for patch in started if hasattr(patch, "attribute")]
        # With --lf a module may pass with no result, and without being imported.
        if report.passed and any(
            isinstance(n, pytest.Function | pytest.Class) for n in report.result
        ):
            names += _assigned_mocks(collector)
        if names:
            self._faults.append(
                f"{collector.nodeid} replaces {listing(dict.fromkeys(names))} when it is imported, "
                "so the rows would not check the real system. Patch in a fixture, or name the "
                "golden file on the command line to run it without your tests."
            )
        return report


def _assigned_mocks(tests: pytest.Module) -> Iterator[str]:
    """The `model` of each `app.model = fake` at the top level of the module."""
    module = tests.obj
    for owner, name in re.findall(rb"(?m)^(\w+)\.(\w+) *=", tests.path.read_bytes()):
        target = vars(module).get(owner.decode())
        value = vars(target).get(name.decode()) if isinstance(target, ModuleType) else None
        is_own = isinstance(value, FunctionType | type) and value.__module__ == module.__name__
        is_fake = isinstance(value, NonCallableMock) or type(value).__module__ == module.__name__
        if is_own or is_fake:
            yield name.decode()
