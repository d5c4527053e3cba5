"""`ragquartet compare A B`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from pytest_ragquartet.engine.builtin import pytest_ragquartet_metrics
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.snapshots import snapshot_of
from pytest_ragquartet.model import Component, RowKey
from pytest_ragquartet.reports.changes import MOST_ROWS
from pytest_ragquartet.reports.comparison import Rows, comparison_lines
from pytest_ragquartet.reports.json_report import read_report
from pytest_ragquartet.results import RowResult
from pytest_ragquartet.store.baseline import read_baseline
from pytest_ragquartet.text import counted, listing


def _load(path: Path, components: dict[str, Component]) -> tuple[Rows, dict[RowKey, RowResult]]:
    """The snapshots, and from a report the rows behind them too."""
    if path.suffix.lower() == ".json":
        run = read_report(path)
        components.update(run.metrics)
        judges = {golden.name: golden.judge for golden in run.sets}
        scored = {row.key: row for row in run.rows if row.is_scored}
        return {key: snapshot_of(row, judges.get(key.set)) for key, row in scored.items()}, scored
    if not path.exists():
        raise SetupError(f"There is no file {path}. Name a JSON report or a baseline.")
    return read_baseline(path, str(path)), {}


def _named_alike(old: Rows, new: Rows) -> Rows:
    """A report names sets from pytest's rootdir, and a baseline from its project."""
    ours, theirs = {key.set for key in old}, {key.set for key in new}

    def rename(name: str) -> str:
        alike = [
            other
            for other in theirs - ours
            if len(ours) == 1 == len(theirs) or f"/{other}".endswith(f"/{name}")
            or name.endswith(f"/{other}")
        ]  # fmt: skip
        return alike[0] if name not in theirs and len(alike) == 1 else name

    names = {name: rename(name) for name in ours}
    return {key._replace(set=names[key.set]): row for key, row in old.items()}


def run(options: Namespace) -> Iterator[str]:
    components = {metric.name: metric.half for metric in pytest_ragquartet_metrics()}
    (old, _), (new, results) = _load(options.old, components), _load(options.new, components)
    for side, path, rows in (("A", options.old, old), ("B", options.new, new)):
        judges = {f"{row.judge.name} ({row.judge.version})" for row in rows.values() if row.judge}
        by = f"judged by {listing(sorted(judges))}" if judges else "no judge"
        yield f"{side}: {path}, {counted(len(rows), 'scored row')}, {by}"
    renamed = _named_alike(old, new)
    if renamed.keys().isdisjoint(new):
        raise SetupError("A and B share no row. Compare runs of the same set, ids and variants.")
    yield from comparison_lines(
        renamed, new, components, results, most=None if options.verbose else MOST_ROWS
    )
