"""Finds the baseline that each golden set is compared with."""

from collections.abc import Mapping
from pathlib import Path

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.snapshots import Baseline
from pytest_ragquartet.results import JudgeVersion, RowKey, Snapshot
from pytest_ragquartet.session.commands import same_command
from pytest_ragquartet.session.gc_freeze import frozen_gc
from pytest_ragquartet.session.paths import relative, shown_path
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.baseline import read_baseline

UPDATE = "--rag-update-baseline"


def stored_name(golden: Path, settings: Settings) -> str:
    """What the baseline calls a set, wherever pytest was started."""
    return relative(golden, settings.folder)


class Baselines:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._files: dict[Path, Mapping[RowKey, Snapshot]] = {}
        self._claimed: dict[tuple[Path, str], Path] = {}

    def _rows(self, path: Path) -> Mapping[RowKey, Snapshot]:
        if path not in self._files:
            with frozen_gc(self._config):
                self._files[path] = read_baseline(path, shown_path(self._config, path))
        return self._files[path]

    def find(
        self, golden: Path, settings: Settings, judge: JudgeVersion | None
    ) -> tuple[Baseline | None, str | None]:
        """The baseline to compare with, or why the one that exists cannot be."""
        config, path, name = self._config, settings.baseline_path, stored_name(golden, settings)
        shown = shown_path(config, path)
        if self._claimed.setdefault((path, name), golden) != golden:
            raise SetupError(
                f"Two projects have a set named {name}, so they cannot share the baseline {shown}. "
                "Run them one at a time, each with its own."
            )
        rows = {key[1:]: row for key, row in self._rows(path).items() if key.set == name}
        other = next((row.judge for row in rows.values() if row.is_by_another(judge)), None)
        if other and judge:
            by = other.name if other.name != judge.name else f"another version of {other.name}"
            obstacle = f"The baseline {shown} was judged by {by}, so its scores are not comparable."
        elif not rows:
            obstacle = f"There is no baseline for {shown_path(config, golden)} in {shown}."
        else:
            return Baseline(rows), None
        is_needed = settings.gate != "rows" or (config.option.rag_baseline and not rows)
        if is_needed and not (settings.update_baseline or settings.dry_run):
            raise SetupError(
                f"{obstacle}\nOn the code that you want to compare with, run this and commit the "
                f"file:\n  {same_command(config, UPDATE, on_all_rows=True)}"
            )
        return None, f"{obstacle} Replace it with {UPDATE}." if other else None
