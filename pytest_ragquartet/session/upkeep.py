"""What a run may change on request once it has ended: the baseline, and unused cache entries."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_ragquartet.engine.court import Court
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.snapshots import snapshot_of
from pytest_ragquartet.model import RowKey, RunResult, Snapshot
from pytest_ragquartet.session.arguments import argument_paths
from pytest_ragquartet.session.baselines import stored_name
from pytest_ragquartet.session.ledger import Ledger
from pytest_ragquartet.session.paths import shown_path
from pytest_ragquartet.session.sets import GoldenSet
from pytest_ragquartet.session.wire import Plan
from pytest_ragquartet.store.baseline import read_baseline, write_baseline
from pytest_ragquartet.text import counted


class Upkeep:
    """Each method yields what it did, or raises a `SetupError` that says why it did nothing."""

    def __init__(
        self,
        config: pytest.Config,
        sets: Sequence[GoldenSet],
        plan: Plan,
        ledger: Ledger,
        run: RunResult,
    ) -> None:
        self._config = config
        self._sets = sets
        self._plan = plan
        self._ledger = ledger
        self._run = run

    def _flaw(self) -> str | None:
        if self._ledger.has_errors or any(row.outcome == "error" for row in self._run.rows):
            return "some rows could not be scored"
        if not self._ledger.reached_all(self._plan):
            return "the run stopped early"
        return None if any(row.is_scored for row in self._run.rows) else "no row was scored"

    def _collected_all(self, golden: GoldenSet) -> bool:
        """If not, a test that was left out may have a variant and replies of its own."""
        return self._config.args_source == pytest.Config.ArgsSource.TESTPATHS or any(
            golden.project.is_relative_to(path) for path in argument_paths(self._config)
        )

    def update_baselines(self) -> Iterator[str]:
        if flaw := self._flaw():
            raise SetupError(f"The baseline was not updated, since {flaw}.")
        files: dict[Path, dict[RowKey, Snapshot]] = {}
        counts: Counter[Path] = Counter()
        for golden in self._sets:
            path = golden.settings.baseline_path
            if path not in files:
                files[path] = read_baseline(path, shown_path(self._config, path))
            counts[path] += self._update(files[path], golden)
        for path, rows in files.items():
            try:
                write_baseline(path, rows.values())
            except OSError as error:
                raise SetupError(f"The baseline {path} cannot be written: {error}") from None
            shown = shown_path(self._config, path)
            yield f"baseline: {counted(counts[path], 'row')} written to {shown}. Commit it."
        if self._sets[0].settings.gate == "rows" and any(row.blocking for row in self._run.rows):
            yield 'To block only what gets worse, set gate = "baseline" in [tool.ragquartet].'

    def _update(self, stored: dict[RowKey, Snapshot], golden: GoldenSet) -> int:
        settings, judge = golden.settings, golden.judge_version
        name = stored_name(golden.path, settings)
        fresh = {
            row.key._replace(set=name): snapshot_of(row, judge, keep_text=settings.baseline_text)
            for row in self._run.rows
            if row.key.set == golden.name and row.is_scored
        }
        stored.update({key: replace(row, key=key) for key, row in fresh.items()})
        others = {key: row for key, row in stored.items() if key.set == name and key not in fresh}
        if self._plan.selects_all(golden):
            ids, whole = {case.id for case in golden.cases}, self._collected_all(golden)
            existing = {key._replace(set=name) for key in self._plan.rows if key.set == golden.name}
            for key, row in others.items():
                is_gone = key not in existing if whole else key.id not in ids
                if is_gone or row.is_by_another(judge):
                    del stored[key]
        elif fresh and any(row.is_by_another(judge) for row in others.values()):
            raise SetupError(
                "The baseline was not updated, since its other rows are by another judge. "
                "Run the whole set."
            )
        return len(fresh)

    def prune(self, court: Court) -> Iterator[str]:
        is_whole = self._plan.selects_every_test and all(map(self._collected_all, self._sets))
        flaw = self._flaw()
        if not (flaw or (self._run.complete and is_whole)):
            flaw = "this is a partial run. Run pytest with no selection and no test paths"
        if not flaw and self._ledger.has_skips:
            flaw = "some RAG tests were skipped, and their entries may still be needed"
        if flaw:
            raise SetupError(f"The cache was not pruned, since {flaw}.")
        for folder, (removed, unreadable) in court.prune().items():
            shown = shown_path(self._config, folder)
            yield f"pruned: {counted(removed, 'unused entry', 'unused entries')} from {shown}"
            for path in unreadable:
                yield f"  kept {shown_path(self._config, path)}: damaged, or of a newer format"
