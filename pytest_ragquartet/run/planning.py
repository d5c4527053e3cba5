"""Fixes what a run must check of a golden set, and by which rules, before any row runs."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence

from pytest_ragquartet.codec import as_plain_json, encode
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
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.results import SECONDS, BaselinePlace, SetPlan
from pytest_ragquartet.run.golden_set import GoldenSet, has_all_sets
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.store.baseline import as_json
from pytest_ragquartet.store.overrules import Overrule
from pytest_ragquartet.text import listing, relative


def plan_of(
    golden: GoldenSet,
    sets: Sequence[GoldenSet],
    existing: Iterable[RowKey],
    selected: Collection[RowKey],
    *,
    knows_all_variants: bool = False,
    markers: Sequence[Given] = (),
    skipped_variants: Iterable[str] = (),
) -> SetPlan:
    """`sets` are all those of the run. `existing` and `selected` may hold their rows too."""
    settings, position = golden.settings, {case.id: n for n, case in enumerate(golden.cases)}
    rows = dict.fromkeys(key for key in existing if key.set == golden.name)
    variants = list(dict.fromkeys(key.variant for key in rows))
    expected = [key for key in rows if key in selected]
    expected.sort(key=lambda key: (variants.index(key.variant), position[key.id]))
    is_whole = len(expected) == len(rows) and {key.id for key in rows} == position.keys()
    has_test = is_whole and settings.gate == "suite"
    stored_ids = {id_ for id_, _ in golden.baseline.rows} if golden.baseline else set()
    unused_markers = [line for each in markers for line in unused_among(*each, golden.metrics)]
    given = [*thresholds_in_settings_and_rows(golden.cases, settings), *markers]
    failures = {
        "judge": [golden.baseline_problem or ""] if golden.needs_new_baseline else [],
        "thresholds": [*_unused_thresholds(golden, sets), *unused_markers],
        "metrics": [] if settings.update_baseline else list(_lost_metrics(golden)),
        "variants": list(skipped_variants)
        or list(_lost_variants(golden, variants) if knows_all_variants else ()),
    }
    return SetPlan(
        name=golden.name,
        judge=golden.judge_version,
        judge_name=golden.judge.name,
        gate=settings.gate,
        compared=golden.baseline is not None,
        gone=tuple(sorted(stored_ids - position.keys())),
        metrics={metric.name: metric.half for metric in golden.metrics},
        hidden_if_unused=tuple(m.name for m in golden.metrics if m.hidden_if_unused),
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
            project=relative(settings.folder, golden.root),
            file=relative(settings.baseline_path, settings.folder),
            set_name=golden.stored_name,
            keeps_text=settings.baseline_text,
            is_shared=settings.baseline_is_shared,
            knows_all_variants=knows_all_variants,
        ),
        tested=tuple((v, _testable(golden, v, rows)) for v in variants if has_test),
        failed_checks={name: "\n".join(lines) for name, lines in failures.items() if lines},
        thresholds_in_doubt=tuple(thresholds_in_doubt(given, golden.metrics)),
        outdated=golden.baseline.outdated if golden.baseline and golden.needs_new_baseline else (),
        keeps_fixes=settings.gate == "baseline" and not settings.baseline_is_a_copy,
        needs_every_row=_is_in_ci(),
        inputs=_inputs_digest(golden) if settings.shard else None,
        overrules=digest(encode(golden.overrules)) if golden.overrules else None,
        overrules_without_row=tuple(
            (each.row, each.use(lapsed=True)) for each in _overrules_without_row(golden)
        ),
        is_whole=is_whole,
        expected=tuple(expected),
    )


def _overrules_without_row(golden: GoldenSet) -> list[Overrule]:
    ids = set(redacted([case.id for case in golden.cases])) if golden.overrules else set()
    return [each for each in golden.overrules if each.row not in ids]


def _testable(golden: GoldenSet, variant: str | None, rows: Collection[RowKey]) -> tuple[str, ...]:
    cases = [case for case in golden.cases if (golden.name, case.id, variant) in rows]
    known = [row for case in cases if (row := golden.before(case, variant))]
    return testable(golden.metrics, cases, known)


def _unused_thresholds(golden: GoldenSet, sets: Sequence[GoldenSet]) -> Iterator[str]:
    settings = golden.settings
    yield from unused_thresholds(golden.cases, golden.metrics, settings)
    siblings = [other for other in sets if other.settings.folder == settings.folder]
    if golden is siblings[0] and has_all_sets(siblings, settings):
        yield from unused_tags((case for other in siblings for case in other.cases), settings)


def _lost_metrics(golden: GoldenSet) -> Iterator[str]:
    """Describe each metric that the baseline has, and that rows would no longer get."""
    stored = golden.baseline.rows.values() if golden.baseline else ()
    cases, chosen = {case.id: case for case in golden.cases}, {m.name: m for m in golden.metrics}
    cure = "If that is meant, update the baseline."
    for name in dict.fromkeys(name for row in stored for name in row.scores):
        if name not in chosen:
            if golden.settings.gate != "rows":
                yield f'The baseline has {name}, and the "metrics" setting does not. {cure}'
            continue
        applies = chosen[name].applies
        had_it = dict.fromkeys(row.key.id for row in stored if name in row.scores)
        lost = [id_ for id_ in had_it if id_ in cases and not applies(cases[id_])]
        if lost or not any(map(applies, golden.cases)):
            rows = f"these rows: {listing(lost)}" if lost else "any row"
            yield (
                f"The baseline has {name}, and it no longer applies to {rows}.\n"
                f"Were labels lost? `ragquartet check` shows how the file is read. {cure}"
            )


def _lost_variants(golden: GoldenSet, variants: Collection[str | None]) -> Iterator[str]:
    """Describe each variant that the baseline has, and that no test runs any more."""
    settings = golden.settings
    is_held = settings.gate != "rows" and not (
        settings.update_baseline or settings.baseline_is_a_copy
    )
    if not (golden.baseline and is_held and settings.uses_fixture):
        return
    present = {*variants, *map(redacted, variants)}
    for name in dict.fromkeys(variant for _, variant in golden.baseline.rows):
        if name is not None and name not in present:
            yield (
                f'The baseline has the variant "{name}", and nothing checked it. '
                "If it is meant to be gone, update the baseline."
            )


def _inputs_digest(golden: GoldenSet) -> str:
    """Shards that differ in this are not parts of one run."""
    # The cases, not the file's bytes, since labels can come from other files.
    cases = [digest(list(map(as_plain_json, vars(case).values()))) for case in golden.cases]
    baseline = golden.baseline and list(map(as_json, golden.baseline.rows.values()))
    settings = golden.settings
    # The address of a service may differ from one machine to the next.
    pipeline = getattr(settings.pipeline, "method", None) or str(settings.pipeline)
    thresholds = run_thresholds(golden.metrics, settings), settings.tags
    options = settings.fields, settings.doc_id_field, settings.strict_claims, settings.citations
    return digest([cases, baseline, pipeline, *thresholds, *options])


def _is_in_ci() -> bool:
    """By the variables that pytest looks at, and that of Azure Pipelines."""
    values = (os.environ.get(name, "") for name in ("CI", "BUILD_NUMBER", "TF_BUILD"))
    return any(value.strip().lower() not in ("", "0", "false") for value in values)
