"""What follows the verdict: the baseline's update, the last run's file and the reports."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_ragquartet.errors import RagError, SetupError
from pytest_ragquartet.reports.files import write_report
from pytest_ragquartet.reports.overview import Overview
from pytest_ragquartet.results import RunResult
from pytest_ragquartet.run.baselines import update_baselines
from pytest_ragquartet.run.golden_set import GoldenSet
from pytest_ragquartet.run.last_run import keep_last_run
from pytest_ragquartet.store.git import GitError, git
from pytest_ragquartet.text import relative

if TYPE_CHECKING:
    from pytest_ragquartet.run.since.comparing import Comparison

# How long the end of a run waits for the calls that are under way, which are paid for.
GRACE_SECONDS = 10.0


def comparison_with(ref: str | None, sets: Sequence[GoldenSet]) -> "Comparison | None":
    if ref is None:
        return None
    from pytest_ragquartet.run.since.comparing import Comparison

    return Comparison(ref, sets)


def stamped(run: RunResult, root: Path) -> RunResult:
    """With the time, and the commit that `root` is at."""
    try:
        commit = git(root, "rev-parse", "HEAD")
    except GitError:
        commit = None
    return replace(run, commit=commit, time=datetime.now(UTC).isoformat(timespec="seconds"))


def baseline_notes(sets: Iterable[GoldenSet]) -> list[str]:
    """Why a baseline was not used, unless an update replaces it or a check says so already."""
    others = (s for s in sets if not (s.settings.update_baseline or s.needs_new_baseline))
    return list(dict.fromkeys(s.baseline_problem for s in others if s.baseline_problem))


class Finisher:
    """Does each step that was asked for. A step that is refused is a fault, and the run is red."""

    def __init__(self, run: RunResult, root: Path, comparison: "Comparison | None" = None) -> None:
        self.view = Overview(run)
        # The lines to show, and those of them that are faults.
        self.notes: list[str] = []
        self.faults: list[str] = []
        self._root = root
        self._comparison = comparison

    def do(self, step: Iterable[str]) -> None:
        try:
            self.notes += step
        except RagError as fault:
            self._fail(str(fault))

    def _fail(self, fault: str) -> None:
        self.notes.append(f"ERROR: {fault}")
        self.faults.append(fault)
        run = self.view.run
        self.view = Overview(replace(run, other_failures=[*run.other_failures, fault]))

    def finish(self, why_not_update: str | None = None, *, has_project: bool = True) -> None:
        """Updates the baseline, compares with the base commit, and keeps the judge's verdicts."""
        run, comparison = self.view.run, self._comparison
        is_update = any(plan.update_baseline for plan in run.sets)
        if is_update and run.shard:
            self.notes.append("baseline: `ragquartet merge` updates it, from all the shards.")
        elif is_update:
            at_base = comparison.baselines if comparison else {}
            self.do(update_baselines(run, self._root, why_not_update, at_base))
        if comparison:
            try:
                self.view = Overview(replace(self.view.run, since=comparison.since(run)))
            except SetupError as fault:
                self._fail(str(fault))
        if has_project:
            keep_last_run(run, self._root)

    def write_reports(self, paths: Sequence[Path]) -> None:
        for path in paths:
            try:
                write_report(path, self.view)
            except SetupError as fault:
                self._fail(str(fault))
            else:
                self.notes.append(f"report: {relative(path, self._root)}")
