"""Stands behind the `rag_record` fixture while the gate is on."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pytest

from pytest_ragquartet.engine.court import Desk
from pytest_ragquartet.engine.recordings import Recorder
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.pipelines.takes import Takes
from pytest_ragquartet.session.fixtures import ROW_TEST
from pytest_ragquartet.session.sets import GoldenSet
from pytest_ragquartet.text import printable

__tracebackhide__ = True


class Recording:
    def __init__(self, sets: Sequence[GoldenSet], desks: Mapping[str, Desk], takes: Takes) -> None:
        """`desks` are by golden set."""
        self._desks = desks
        self._takes = takes
        self._golden = sets[0]
        self._variant: str | None = None

    # Rows that are started early have the running row's project and variant.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        test = item.stash.get(ROW_TEST, None)
        self._golden = test.row.golden if test else self._golden
        self._variant = test.key.variant if test else None

    def _scene(self) -> tuple[Recorder, str | None]:
        # A fixture that is being set up may serve any variant.
        variant = self._variant if self._takes.any_open else None
        return self._desks[self._golden.name].recorder, variant

    def wrap(self, function: Callable[..., Any], depends_on: object) -> Callable[..., Any]:
        from pytest_ragquartet.engine.recorded_call import RecordedCall
        from pytest_ragquartet.pipelines.dependencies import describe

        try:
            description = describe(function, depends_on, self._golden.settings.folder)
        except SetupError as fault:
            message = printable(str(fault))
        else:
            return RecordedCall(function, description, self._scene, self._takes).wrapper()
        pytest.fail(message, pytrace=False)
