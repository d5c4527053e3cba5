"""Finds the baseline that a golden set is compared with, and writes a run's rows to it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os.path import normpath
from pathlib import Path

from pytest_ragquartet.baseline_row import JudgeVersion, Snapshot
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.accepting import is_worse, kept_reason
from pytest_ragquartet.gate.limits import seconds_to_store
from pytest_ragquartet.gate.ratchet import has_clearly_risen, scores_to_hold, with_held_scores
from pytest_ragquartet.gate.same_result import row_to_store
from pytest_ragquartet.gate.snapshots import Baseline, snapshot_of
from pytest_ragquartet.gate.suite_checks import by_group, suite_checks
from pytest_ragquartet.metrics.citations.metric import STOPPED_CITING
from pytest_ragquartet.model import CITATIONS, RowKey
from pytest_ragquartet.results import RowResult, RunResult, SetPlan
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.baseline import read_baseline, write_baseline
from pytest_ragquartet.text import counted, listing, relative

# The name of a set that `evaluate` was given as rows, and so has no file.
IN_MEMORY = "<rows>"
Rows = dict[RowKey, Snapshot]


def stored_name(golden: Path, settings: Settings) -> str:
    """What the baseline calls a set, wherever the run was started."""
    return relative(golden, settings.folder)


class BaselineFiles:
    def __init__(self, root: Path, update_command: str) -> None:
        """Messages show paths from `root`."""
        self.root = root
        self._update_command = update_command
        self._files: dict[Path, Mapping[RowKey, Snapshot]] = {}
        self._owners: dict[tuple[Path, str], Path] = {}

    def find(
        self, golden: Path, settings: Settings, judge: JudgeVersion | None
    ) -> tuple[Baseline | None, str | None]:
        """The baseline to compare with, and why all or part of it cannot be used."""
        path, name = settings.baseline_path, stored_name(golden, settings)
        shown = relative(path, self.root)
        if self._owners.setdefault((path, name), golden) != golden:
            raise SetupError(
                f"Two projects have a set named {name}, so they cannot share the baseline {shown}. "
                "Run them one at a time, each with its own."
            )
        if path not in self._files:
            self._files[path] = read_baseline(path, shown)
        rows = {key[1:]: row for key, row in self._files[path].items() if key.set == name}
        others = [row.judge for row in rows.values() if row.judge and row.is_by_another(judge)]
        other = next((each for each in others if judge and each.name != judge.name), None)
        if other:
            by = other.name
            problem = f"The baseline {shown} was judged by {by}, so its scores are not comparable."
        elif not rows:
            problem = f"There is no baseline for {relative(golden, self.root)} in {shown}."
        elif others and judge:
            names = tuple(dict.fromkeys(n for each in others for n in judge.changed_metrics(each)))
            return Baseline(rows, names), (
                f"The judge's prompts, version or settings have changed since {shown} was written, "
                f"so it cannot be compared on {listing(names)}. Scores on labels still are.\n"
                "On the code that you want to compare with, run this, then commit the baseline and "
                f"the cache:\n  {self._update_command}"
            )
        else:
            return Baseline(rows), None
        is_needed = settings.gate != "rows" or (settings.baseline_is_shared and not rows)
        if is_needed and not (settings.update_baseline or settings.dry_run):
            raise SetupError(
                f"{problem}\nOn the code that you want to compare with, run this and commit the "
                f"file:\n  {self._update_command}"
            )
        return None, f"{problem} Replace it with --rag-update-baseline." if other else None


def why_not_storable(run: RunResult) -> str | None:
    """Why this run is too incomplete to change any stored file."""
    if run.not_storable:
        return run.not_storable
    if any(row.outcome == "error" for row in run.rows):
        return "some rows could not be scored"
    if run.stopped_early:
        return "the run stopped early"
    if run.missing:
        return "some rows have no result"
    return None if any(row.is_scored for row in run.rows) else "no row was scored"


def update_baselines(
    run: RunResult,
    root: Path,
    why_not: str | None,
    at_base: Mapping[str, Mapping[RowKey, Snapshot]],
) -> Iterator[str]:
    """Yields what it did, or raises a `SetupError` that says why it did nothing.

    `at_base` has each set's rows at the commit of `--rag-since`, if there is one.
    """
    if why_not := why_not or why_not_storable(run):
        raise SetupError(f"The baseline was not updated, since {why_not}.")
    files: dict[Path, Rows] = {}
    written, removed = Counter[Path](), Counter[Path]()
    accepted: list[str] = []
    for plan in run.sets:
        assert plan.baseline is not None
        project = root / plan.baseline.project
        path = Path(normpath(project / plan.baseline.file))
        if path not in files:
            files[path] = read_baseline(path, relative(path, root))
        fresh = _fresh_rows(run, plan)
        accepted += _give_reasons(fresh, files[path], at_base.get(plan.name), plan)
        fresh = {key: row_to_store(row, files[path], plan) for key, row in fresh.items()}
        others = {key: row for key, row in files[path].items() if key not in fresh}
        outdated = set(_outdated(others, fresh, plan, project))
        files[path] = {key: row for key, row in others.items() if key not in outdated} | fresh
        written[path] += len(fresh)
        removed[path] += len(outdated)
    for path, rows in files.items():
        try:
            write_baseline(path, rows.values())
        except OSError as error:
            raise SetupError(f"The baseline {path} cannot be written: {error}") from None
        done = f"{counted(written[path], 'row')} written to {relative(path, root)}"
        yield f"baseline: {done}{f', {removed[path]} removed' if removed[path] else ''}. Commit it."
    yield from _reason_lines(accepted, run.sets[0].reason)
    if run.sets[0].gate == "rows" and any(row.blocking for row in run.rows):
        yield 'To block only what gets worse, set gate = "baseline" in [tool.ragquartet].'


def _give_reasons(
    fresh: Rows, stored: Rows, at_base: Mapping[RowKey, Snapshot] | None, plan: SetPlan
) -> Iterator[str]:
    """Puts each row's reason into `fresh`, and yields the ids of the rows that are worse."""
    # In a set's first baseline, nothing has got worse.
    is_first = not any(key in stored for key in fresh)
    for key, row in fresh.items():
        reason = kept_reason(stored.get(key), row, plan.metrics)
        befores = [stored, *([] if at_base is None or reason else [at_base])]
        if any(is_worse(before.get(key), row, plan.metrics) for before in befores):
            reason = plan.reason
            if reason or not is_first:
                yield key.id
        if reason:
            fresh[key] = replace(row, accepted=reason)


def _reason_lines(accepted: Sequence[str], reason: str | None) -> Iterator[str]:
    if accepted:
        yield f"Accepted as worse: {listing(dict.fromkeys(accepted))}."
    if accepted and not reason:
        yield 'To tell the reviewer why, run it again with --rag-since=HEAD --rag-reason="...".'
    elif reason and not accepted:
        yield (
            "No row got worse, so the reason was not stored. For rows that this branch has "
            "already accepted, add --rag-since with the branch that it started from."
        )


def _fresh_rows(run: RunResult, plan: SetPlan) -> Rows:
    place = plan.baseline
    assert place is not None
    fresh = {}
    for rows in by_group(r for r in run.rows if r.key.set == plan.name and r.is_scored).values():
        undecided, seconds = _undecided(plan, rows), seconds_to_store(rows)
        for row in rows:
            key = row.key._replace(set=place.set_name)
            snapshot = snapshot_of(row, plan.judge, keep_text=place.keeps_text)
            snapshot = replace(
                snapshot,
                key=key,
                held_to=scores_to_hold(row, undecided),
                seconds=seconds.get(row.key),
            )
            fresh[key] = _without_unused_citations(snapshot, row)
    return fresh


def _without_unused_citations(snapshot: Snapshot, row: RowResult) -> Snapshot:
    """The line of an answer that does not cite has no trace of the metric, so it need not cite."""
    finding = row.quartet.findings.get(CITATIONS)
    if finding and STOPPED_CITING in finding.evidence and CITATIONS not in snapshot.held_to:
        return snapshot.without([CITATIONS])
    return snapshot


def _undecided(plan: SetPlan, rows: Sequence[RowResult]) -> list[str]:
    """The metrics on which the suite gate finds neither a drop nor a rise. One variant's `rows`."""
    gating = replace(plan, update_baseline=False, floors={}, limits={})
    if not (tested := gating.tested_metrics(rows[0].key.variant)):
        return []
    if any(c.outcome == "failed" for c in suite_checks(gating, with_held_scores(rows), None)):
        return []
    return [name for name in tested if not has_clearly_risen(name, rows)]


def _outdated(others: Rows, fresh: Rows, plan: SetPlan, project: Path) -> Iterator[RowKey]:
    """The rows to remove, among the `others` that this run does not replace."""
    place = plan.baseline
    assert place is not None
    own = {key: row for key, row in others.items() if key.set == place.set_name}
    by_another = {key for key, row in own.items() if row.is_by_another(plan.judge)}
    ids = {key.id for key in plan.expected}
    if not (plan.is_whole and place.knows_all_variants):
        if fresh and any(key.id in ids or not plan.is_whole for key in by_another):
            raise SetupError(
                "The baseline was not updated, since its other rows are by another judge. "
                "Run the whole set, with all its variants."
            )
        yield from (key for key in own if plan.is_whole and key.id not in ids)
        return
    yield from by_another
    yield from own.keys() - {key._replace(set=place.set_name) for key in plan.expected}
    if not place.is_shared:
        names = {key.set for key in others} - {IN_MEMORY}
        deleted = {name for name in names if not (project / name).exists()}
        yield from (key for key in others if key.set in deleted)
