"""Hooks that add judges and metrics. The built-in ones come through them too."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pytest_ragquartet.protocols import Judge, Metric

hookspec = pluggy.HookspecMarker("pytest")
hookimpl = pluggy.HookimplMarker("pytest")


@hookspec(firstresult=True)
def pytest_ragquartet_judge(name: str) -> Judge | None:
    """Return the judge that the `judge` setting calls `name`, or None if it is not yours."""


@hookspec
def pytest_ragquartet_metrics() -> Sequence[Metric] | None:
    """Return metrics to score. Each also gets a fixture of its name."""
