"""The lines at the top of a run that say what will be checked, and how."""

from collections.abc import Iterator, Sequence

import pytest

from pytest_ragquartet.gate.thresholds import run_thresholds
from pytest_ragquartet.session.paths import shown_path
from pytest_ragquartet.session.sets import GoldenSet
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.text import counted, printable


def header_lines(config: pytest.Config, sets: Sequence[GoldenSet]) -> list[str]:
    alike: dict[tuple[str, ...], list[str]] = {}
    for golden in sets:
        title = f"{golden.name} ({counted(len(golden.cases), 'row')})"
        alike.setdefault(tuple(_details(config, golden)), []).append(title)
    return [
        printable(line)
        for details, titles in alike.items()
        for line in (f"ragquartet: {', '.join(titles)}", *details)
    ]


def _details(config: pytest.Config, golden: GoldenSet) -> Iterator[str]:
    settings = golden.settings
    yield from (f"  {line}" for line in golden.reading)
    source = shown_path(config, settings.file) if settings.file else "defaults"
    yield f"  settings: {source}"
    thresholds = run_thresholds(golden.metrics, settings).items()
    yield f"  thresholds: {', '.join(f'{name} {value:g}' for name, value in thresholds)}"
    if golden.baseline or settings.gate != "rows":
        yield f"  gate: {settings.gate} (baseline: {shown_path(config, settings.baseline_path)})"
    cache = f"{settings.cache_mode}, {shown_path(config, settings.cache_path)}"
    yield f"  judge: {golden.judge.name} (cache: {cache})"
    if settings.dry_run:
        yield "  dry run: this calls the pipeline on each row, and sends nothing to the judge"
    if settings.pipeline == RECORDED:
        yield "  pipeline: recorded (the answers and contexts in the rows, not a live pipeline)"
    elif settings.pipeline_name:
        yield f"  pipeline: {settings.pipeline_name}"
    elif golden.served_from:
        conftest = shown_path(config, golden.served_from / "conftest.py")
        yield f"  pipeline: the rag_pipeline fixture ({conftest})"
    else:
        yield "  pipeline: the rag_pipeline fixture"
