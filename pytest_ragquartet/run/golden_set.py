"""A golden set, loaded with all that a run needs: its settings, metrics, judge and baseline."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pluggy import HookRelay

from pytest_ragquartet.codec import as_plain_json, encode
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
from pytest_ragquartet.gate.suite_checks import testable
from pytest_ragquartet.gate.thresholds import (
    Given,
    run_thresholds,
    thresholds_in_doubt,
    thresholds_in_settings_and_rows,
    unused_among,
    unused_tags,
    unused_thresholds,
)
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.metrics import correctness
from pytest_ragquartet.model import Case
from pytest_ragquartet.overflow import Overflow
from pytest_ragquartet.protocols import Judge, Metric, traits_of
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.results import (
    SECONDS,
    BaselinePlace,
    JudgeVersion,
    RowKey,
    SetPlan,
    Snapshot,
)
from pytest_ragquartet.run.baselines import BaselineFiles, stored_name
from pytest_ragquartet.settings import RECORDED, Settings
from pytest_ragquartet.store.baseline import as_json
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

    def plan(
        self,
        sets: Sequence["GoldenSet"],
        existing: Iterable[RowKey],
        selected: Collection[RowKey],
        *,
        knows_all_variants: bool = False,
        markers: Sequence[Given] = (),
        skipped_variants: Iterable[str] = (),
    ) -> SetPlan:
        """`sets` are all those of the run. `existing` and `selected` may hold their rows too."""
        settings, position = self.settings, {case.id: n for n, case in enumerate(self.cases)}
        rows = dict.fromkeys(key for key in existing if key.set == self.name)
        variants = list(dict.fromkeys(key.variant for key in rows))
        expected = [key for key in rows if key in selected]
        expected.sort(key=lambda key: (variants.index(key.variant), position[key.id]))
        is_whole = len(expected) == len(rows) and {key.id for key in rows} == position.keys()
        has_test = is_whole and settings.gate == "suite"
        stored_ids = {id_ for id_, _ in self.baseline.rows} if self.baseline else set()
        unused_markers = [line for each in markers for line in unused_among(*each, self.metrics)]
        given = [*thresholds_in_settings_and_rows(self.cases, settings), *markers]
        failures = {
            "judge": [self.baseline_problem or ""] if self.needs_new_baseline else [],
            "thresholds": [*self._unused_thresholds(sets), *unused_markers],
            "metrics": [] if settings.update_baseline else list(self._lost_metrics()),
            "variants": list(skipped_variants)
            or list(self._lost_variants(variants) if knows_all_variants else ()),
        }
        return SetPlan(
            name=self.name,
            judge=self.judge_version,
            judge_name=self.judge.name,
            gate=settings.gate,
            compared=self.baseline is not None,
            gone=tuple(sorted(stored_ids - position.keys())),
            metrics={metric.name: metric.half for metric in self.metrics},
            hidden_if_unused=tuple(m.name for m in self.metrics if m.hidden_if_unused),
            floors=settings.suite,
            limits=settings.limits,
            only_replays=SECONDS in settings.limits
            and settings.cache_mode == "replay"
            and settings.pipeline != RECORDED,
            tolerance=settings.tolerance,
            min_effect=settings.min_effect,
            dry_run=settings.dry_run,
            update_baseline=settings.update_baseline,
            reason=settings.reason,
            baseline=BaselinePlace(
                project=relative(settings.folder, self.root),
                file=relative(settings.baseline_path, settings.folder),
                set_name=self.stored_name,
                keeps_text=settings.baseline_text,
                is_shared=settings.baseline_is_shared,
                knows_all_variants=knows_all_variants,
            ),
            tested=tuple((v, self._testable(v, rows)) for v in variants if has_test),
            failed_checks={name: "\n".join(lines) for name, lines in failures.items() if lines},
            thresholds_in_doubt=tuple(thresholds_in_doubt(given, self.metrics)),
            outdated=self.baseline.outdated if self.baseline and self.needs_new_baseline else (),
            keeps_fixes=settings.gate == "baseline" and not settings.baseline_is_a_copy,
            needs_every_row=_is_in_ci(),
            inputs=self._inputs() if settings.shard else None,
            overrules=digest(encode(self.overrules)) if self.overrules else None,
            overrules_without_row=tuple(
                (each.row, each.use(lapsed=True)) for each in self._overrules_without_row()
            ),
            is_whole=is_whole,
            expected=tuple(expected),
        )

    def _overrules_without_row(self) -> list[Overrule]:
        ids = set(redacted([case.id for case in self.cases])) if self.overrules else set()
        return [each for each in self.overrules if each.row not in ids]

    def _testable(self, variant: str | None, rows: Collection[RowKey]) -> tuple[str, ...]:
        cases = [case for case in self.cases if (self.name, case.id, variant) in rows]
        known = [row for case in cases if (row := self.before(case, variant))]
        return testable(self.metrics, cases, known)

    def _unused_thresholds(self, sets: Sequence["GoldenSet"]) -> Iterator[str]:
        settings = self.settings
        yield from unused_thresholds(self.cases, self.metrics, settings)
        siblings = [other for other in sets if other.settings.folder == settings.folder]
        if self is siblings[0] and has_all_sets(siblings, settings):
            yield from unused_tags((case for other in siblings for case in other.cases), settings)

    def _lost_metrics(self) -> Iterator[str]:
        """Describe each metric that the baseline has, and that rows would no longer get."""
        stored = self.baseline.rows.values() if self.baseline else ()
        cases, chosen = {case.id: case for case in self.cases}, {m.name: m for m in self.metrics}
        cure = "If that is meant, update the baseline."
        for name in dict.fromkeys(name for row in stored for name in row.scores):
            if name not in chosen:
                if self.settings.gate != "rows":
                    yield f'The baseline has {name}, and the "metrics" setting does not. {cure}'
                continue
            applies = chosen[name].applies
            had_it = dict.fromkeys(row.key.id for row in stored if name in row.scores)
            lost = [id_ for id_ in had_it if id_ in cases and not applies(cases[id_])]
            if lost or not any(map(applies, self.cases)):
                rows = f"these rows: {listing(lost)}" if lost else "any row"
                yield (
                    f"The baseline has {name}, and it no longer applies to {rows}.\n"
                    f"Were labels lost? `ragquartet check` shows how the file is read. {cure}"
                )

    def _lost_variants(self, variants: Collection[str | None]) -> Iterator[str]:
        """Describe each variant that the baseline has, and that no test runs any more."""
        settings = self.settings
        is_held = settings.gate != "rows" and not (
            settings.update_baseline or settings.baseline_is_a_copy
        )
        if not (self.baseline and is_held and settings.uses_fixture):
            return
        present = {*variants, *map(redacted, variants)}
        for name in dict.fromkeys(variant for _, variant in self.baseline.rows):
            if name is not None and name not in present:
                yield (
                    f'The baseline has the variant "{name}", and nothing checked it. '
                    "If it is meant to be gone, update the baseline."
                )

    def _inputs(self) -> str:
        """Shards that differ in this are not parts of one run."""
        # The cases, not the file's bytes, since labels can come from other files.
        cases = [digest(list(map(as_plain_json, vars(case).values()))) for case in self.cases]
        baseline = self.baseline and list(map(as_json, self.baseline.rows.values()))
        settings = self.settings
        # The address of a service may differ from one machine to the next.
        pipeline = getattr(settings.pipeline, "method", None) or str(settings.pipeline)
        thresholds = run_thresholds(self.metrics, settings)
        return digest(
            [
                cases,
                baseline,
                pipeline,
                thresholds,
                settings.tags,
                settings.fields,
                settings.doc_id_field,
                settings.strict_claims,
                settings.citations,
            ]
        )


def _is_in_ci() -> bool:
    """By the variables that pytest looks at, and that of Azure Pipelines."""
    values = (os.environ.get(name, "") for name in ("CI", "BUILD_NUMBER", "TF_BUILD"))
    return any(value.strip().lower() not in ("", "0", "false") for value in values)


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
