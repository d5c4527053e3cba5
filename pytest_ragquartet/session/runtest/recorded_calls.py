"""Does the work of the `rag_record` fixture while the gate is on."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import pytest

from pytest_ragquartet.engine.judge_service import ProjectServices
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.pipelines.call_context import OpenCalls
from pytest_ragquartet.recording.wrapper import RecordedCall, RecordingScope
from pytest_ragquartet.session.runtest.item import ROW_TEST, RowTest
from pytest_ragquartet.session.sets import PlacedSet
from pytest_ragquartet.text import printable

__tracebackhide__ = True


class Recording:
    def __init__(
        self, sets: Sequence[PlacedSet], services: Mapping[str, ProjectServices], calls: OpenCalls
    ) -> None:
        """`services` are by golden set."""
        self._services = services
        self._calls = calls
        self._golden = sets[0]
        self._test: RowTest | None = None
        self._in_another_test = False

    # Rows that are started early have the running row's project, variant and fixtures.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._test, self._in_another_test = item.stash.get(ROW_TEST, None), False
        self._golden = self._test.row.golden if self._test else self._golden

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self._in_another_test = self._test is None

    def _scope(self) -> RecordingScope | None:
        if self._in_another_test:
            return None
        recorder = self._services[self._golden.name].recorder
        # A fixture that is being set up may serve any variant.
        if self._test is None or not self._calls.any_open:
            return RecordingScope(recorder, {"outside a row": True})
        # Otherwise a test that mocks the model would record its answers for the real rows.
        patches = sorted(self._test.fixtures.patching.keys() - self._test.fixtures.pipeline.keys())
        return RecordingScope(
            recorder, {"variant": self._test.pipeline_variant, "patching fixtures": patches}
        )

    def wrap(
        self, function: Callable[..., Any], depends_on: object, ignore: Collection[str]
    ) -> Callable[..., Any]:
        from pytest_ragquartet.recording.dependencies import describe

        try:
            description = describe(function, depends_on, ignore, self._golden.settings.folder)
        except SetupError as fault:
            message = printable(str(fault))
        else:
            return RecordedCall(function, description, self._scope, self._calls).wrapper()
        pytest.fail(message, pytrace=False)
