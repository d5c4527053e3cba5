"""Hooks that add judges, metrics and golden formats. The built-in ones come through them too."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from pathlib import Path

    from pytest_ragquartet.protocols import Judge, Metric

hookspec = pluggy.HookspecMarker("pytest")
hookimpl = pluggy.HookimplMarker("pytest")


@hookspec(firstresult=True)
def pytest_ragquartet_judge(name: str) -> Judge | None:
    """Return the judge that the `judge` setting calls `name`, or None if it is not yours."""


@hookspec
def pytest_ragquartet_metrics() -> Sequence[Metric] | None:
    """Return metrics to score. Each also gets a fixture of its name."""


@hookspec(firstresult=True)
def pytest_ragquartet_golden_rows(path: Path, fields: Mapping[str, str]) -> Iterable[object] | None:
    """Return the rows of the golden file `path` as dicts, or None if its format is not yours.

    Their keys are matched to fields like any file's columns. `fields` is the setting of that name.
    """
