"""`--rag-update-baseline`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.snapshots import snapshot_of
from pytest_ragquartet.results import RowKey, Snapshot
from pytest_ragquartet.session.baselines import stored_name
from pytest_ragquartet.session.extent import Extent
from pytest_ragquartet.session.paths import shown_path
from pytest_ragquartet.session.sets import GoldenSet
from pytest_ragquartet.store.baseline import read_baseline, write_baseline
from pytest_ragquartet.text import counted

Rows = dict[RowKey, Snapshot]


def update_baselines(sets: Sequence[GoldenSet], extent: Extent) -> Iterator[str]:
    """Yields what it did, or raises a `SetupError` that says why it did nothing."""
    if flaw := extent.flaw:
        raise SetupError(f"The baseline was not updated, since {flaw}.")
    files: dict[Path, Rows] = {}
    written, removed = Counter[Path](), Counter[Path]()
    for golden in sets:
        path = golden.settings.baseline_path
        if path not in files:
            files[path] = read_baseline(path, shown_path(extent.config, path))
        fresh = _fresh(golden, extent)
        others = {key: row for key, row in files[path].items() if key not in fresh}
        outdated = set(_outdated(others, golden, extent))
        files[path] = {key: row for key, row in others.items() if key not in outdated} | fresh
        written[path] += len(fresh)
        removed[path] += len(outdated)
    for path, rows in files.items():
        try:
            write_baseline(path, rows.values())
        except OSError as error:
            raise SetupError(f"The baseline {path} cannot be written: {error}") from None
        done = f"{counted(written[path], 'row')} written to {shown_path(extent.config, path)}"
        yield f"baseline: {done}{f', {removed[path]} removed' if removed[path] else ''}. Commit it."
    if sets[0].settings.gate == "rows" and any(row.blocking for row in extent.run.rows):
        yield 'To block only what gets worse, set gate = "baseline" in [tool.ragquartet].'


def _fresh(golden: GoldenSet, extent: Extent) -> Rows:
    name, keep_text = stored_name(golden.path, golden.settings), golden.settings.baseline_text
    scored = (row for row in extent.run.rows if row.key.set == golden.name and row.is_scored)
    renamed = (replace(row, key=row.key._replace(set=name)) for row in scored)
    return {row.key: snapshot_of(row, golden.judge_version, keep_text=keep_text) for row in renamed}


def _outdated(others: Rows, golden: GoldenSet, extent: Extent) -> Iterator[RowKey]:
    """Of the stored rows that this run does not replace."""
    settings, name = golden.settings, stored_name(golden.path, golden.settings)
    own = {key: row for key, row in others.items() if key.set == name}
    by_another = {key for key, row in own.items() if row.is_by_another(golden.judge_version)}
    if not extent.plan.selects_all(golden):
        if by_another and any(row.key.set == golden.name for row in extent.run.rows):
            raise SetupError(
                "The baseline was not updated, since its other rows are by another judge. "
                "Run the whole set."
            )
        return
    yield from by_another
    if not extent.collected_all(golden):
        ids = {case.id for case in golden.cases}
        yield from (key for key in own if key.id not in ids)
        return
    existing = {key._replace(set=name) for key in extent.plan.rows if key.set == golden.name}
    yield from own.keys() - existing
    # A file that a flag names may hold the sets of other projects too.
    if extent.config.option.rag_baseline is None:
        names = {key.set for key in others}
        deleted = {name for name in names if not (settings.folder / name).exists()}
        yield from (key for key in others if key.set in deleted)
