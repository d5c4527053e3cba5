"""The conditions under which a judge starts."""

import contextlib
import os
import warnings
from collections.abc import Iterator

import pytest

from pytest_ragquartet.pipelines.caller import PipelineCaller
from pytest_ragquartet.session.gc_freeze import frozen_gc


class BeforeFixtures:
    """Made before any fixture runs, so none of them can patch the judge's endpoint or key."""

    def __init__(self, config: pytest.Config, caller: PipelineCaller) -> None:
        self._config = config
        self._caller = caller
        self._environment = dict(os.environ)

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        """The original environment, and a terminal for progress bars."""
        # The calls that are under way must neither see that environment nor time out meanwhile.
        self._caller.finish_calls()
        with contextlib.ExitStack() as stack:
            patch = stack.enter_context(pytest.MonkeyPatch.context())
            for name in os.environ.keys() - self._environment.keys():
                patch.delenv(name)
            for name, value in self._environment.items() - os.environ.items():
                patch.setenv(name, value)
            # `-W error` is about the user's code, not about what our libraries say on import.
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            if capture := self._config.pluginmanager.get_plugin("capturemanager"):
                stack.enter_context(capture.global_and_fixture_disabled())
            stack.enter_context(frozen_gc(self._config))
            yield
