"""A golden set, loaded with all that a run needs: its settings, metrics, judge and baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pluggy import HookRelay

from pytest_ragquartet.baseline_row import JudgeVersion, Snapshot
from pytest_ragquartet.engine.judge_service import judge_version
from pytest_ragquartet.engine.overruling.row import OverrulesByRow, RowOverrules
from pytest_ragquartet.engine.registry import (
    check_applies,
    check_judge_takes_criteria,
    chosen_metrics,
    find_judge,
    find_metrics,
)
from pytest_ragquartet.gate.snapshots import Baseline
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.metrics import correctness
from pytest_ragquartet.model import Case, RowKey
from pytest_ragquartet.overflow import Overflow
from pytest_ragquartet.protocols import Judge, Metric, traits_of
from pytest_ragquartet.run.baselines import BaselineFiles, stored_name
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.overrules import Overrule, read_overrules
from pytest_ragquartet.tasks import CheckCorrectness
from pytest_ragquartet.text import listing, relative

if TYPE_CHECKING:
    from pytest_ragquartet.engine.stale_labels.corpus import Corpus

# The sets of a run share one, so that the documents are read once.
Corpora = dict[Path, "Corpus"]


class Contents(NamedTuple):
    cases: list[Case]
    # How the file's columns were read, unless it is in our own shape.
    notes: Sequence[str]
    # All that the hooks offer, and those of them that rows are held to.
    known_metrics: dict[str, Metric]
    metrics: list[Metric]


def read_contents(path: Path, name: str, settings: Settings, hooks: HookRelay) -> Contents:
    known = find_metrics(hooks, settings)
    settings.check_metric_names(known)
    cases, notes = load_golden(path, name, known, settings, hooks.pytest_ragquartet_golden_rows)
    check_applies(name, cases, known.values())
    rules = dict.fromkeys([*(rule for case in cases for rule in case.rules), *settings.criteria])
    if left_out := [rule for rule in rules if settings.metrics and rule not in settings.metrics]:
        notes += (f'not checked, since the "metrics" setting leaves it out: {listing(left_out)}',)
    return Contents(cases, notes, known, chosen_metrics(known, settings))


@dataclass(frozen=True, kw_only=True, eq=False)
class GoldenSet:
    path: Path
    # The folder that names start from, and the path as node ids and messages show it.
    root: Path
    name: str
    settings: Settings
    cases: Sequence[Case]
    notes: Sequence[str]
    known_metrics: dict[str, Metric]
    metrics: Sequence[Metric]
    hooks: HookRelay
    judge: Judge
    # None if no metric needs the judge.
    judge_version: JudgeVersion | None
    # What the set is compared with, or why the baseline that exists cannot be used.
    baseline: Baseline | None
    baseline_problem: str | None
    # What the stored files call it, and the verdicts that people have settled on it.
    stored_name: str
    overrules: Sequence[Overrule]
    overrules_by_row: OverrulesByRow
    # The documents of the "docs" setting.
    corpus: "Corpus | None"
    overflow: Overflow

    def overrules_of(self, case: Case, variant: str | None) -> RowOverrules:
        return self.overrules_by_row.of(RowKey(self.stored_name, case.id, variant))

    def before(self, case: Case, variant: str | None) -> Snapshot | None:
        """The row in the baseline, with only the scores that can be compared."""
        row = self.baseline.before(case, variant) if self.baseline else None
        if row is None or not (self.baseline and self.baseline.outdated):
            return row
        outdated = self.baseline.outdated
        return row.without(
            [m.name for m in self.metrics if m.name in outdated and m.is_judged(case)]
        )

    @property
    def needs_new_baseline(self) -> bool:
        """Whether the gate rests on a baseline that another version of the judge scored."""
        is_used = self.settings.gate != "rows" and not self.settings.update_baseline
        return is_used and bool(self.baseline and self.baseline.outdated)


def _without_correctness(contents: Contents, judge: Judge) -> Contents:
    """A custom judge need not compare answers with references, unless `metrics` asks for that."""
    left_out, notes = correctness.METRIC, list(contents.notes)
    if any(map(left_out.applies, contents.cases)):
        notes.append(f"{left_out.name} is not checked: {judge.name} has no check_correctness")
    return contents._replace(notes=notes, metrics=[m for m in contents.metrics if m != left_out])


def _corpus(golden: Path, settings: Settings, corpora: Corpora) -> "Corpus | None":
    if (docs := settings.docs_path) is None:
        return None
    # Imported late: its patterns are slow to compile.
    from pytest_ragquartet.engine.stale_labels.corpus import Corpus

    return corpora.setdefault(docs, Corpus(docs, [golden, *settings.golden_paths]))


def load_set(
    path: Path, settings: Settings, hooks: HookRelay, baselines: BaselineFiles, corpora: Corpora
) -> GoldenSet:
    name = relative(path, baselines.root)
    contents = read_contents(path, name, settings, hooks)
    judge = find_judge(hooks, settings.judge)
    if not (settings.metrics or traits_of(judge).can_answer(CheckCorrectness)):
        contents = _without_correctness(contents, judge)
    check_judge_takes_criteria(judge, contents.cases, contents.metrics)
    version = judge_version(judge, settings, contents.metrics, contents.cases)
    baseline, problem = baselines.find(path, settings, version)
    stored = stored_name(path, settings)
    of_project = read_overrules(settings.folder, baselines.root)
    overrules = [each for _, each in sorted(of_project.items()) if each.set == stored]
    overflow = Overflow()
    for case in contents.cases:
        if isinstance(case.recorded, dict) and (chunks := case.recorded.get("contexts")):
            case.recorded["contexts"] = overflow.keep(chunks)
    return GoldenSet(
        overflow=overflow,
        path=path,
        root=baselines.root,
        name=name,
        settings=settings,
        hooks=hooks,
        judge=judge,
        judge_version=version,
        baseline=baseline,
        baseline_problem=problem,
        stored_name=stored,
        overrules=overrules,
        overrules_by_row=OverrulesByRow(overrules),
        corpus=_corpus(path, settings, corpora),
        **contents._asdict(),
    )


def has_all_sets(sets: Sequence[GoldenSet], settings: Settings) -> bool:
    """Whether the run has every set of these settings. If so, a name found in none is a mistake."""
    return {golden.path for golden in sets}.issuperset(settings.golden_paths)
