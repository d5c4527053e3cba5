"""Which threshold a row is held to."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from pytest_ragquartet.model import Case
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.results import GivenThreshold, RowResult, SetPlan
from pytest_ragquartet.settings import Settings, Thresholds
from pytest_ragquartet.text import listing

# Where some thresholds were set, those thresholds, and the rows that they are for.
Given = tuple[str, Thresholds, Sequence[Case]]


def _strictest_of_tags(case: Case, settings: Settings) -> dict[str, float]:
    strictest: dict[str, float] = {}
    for tag in case.tags:
        for name, threshold in settings.tags.get(tag, {}).items():
            strictest[name] = max(threshold, strictest.get(name, 0.0))
    return strictest


def run_thresholds(metrics: Iterable[Metric], settings: Settings) -> dict[str, float]:
    """What a row is held to when nothing overrides it."""
    chosen = {**settings.thresholds, **settings.flag_thresholds}
    return {metric.name: chosen.get(metric.name, metric.threshold) for metric in metrics}


def row_thresholds(
    case: Case,
    metrics: Iterable[Metric],
    settings: Settings,
    own_markers: Thresholds,
    inherited_markers: Thresholds,
) -> dict[str, float]:
    base = run_thresholds(metrics, settings)
    weakest_first = {
        **base,
        **inherited_markers,
        **_strictest_of_tags(case, settings),
        **case.thresholds,
        **own_markers,
    }
    return {name: weakest_first[name] for name in base}


def unused_among(
    where: str, thresholds: Thresholds, cases: Collection[Case], metrics: Sequence[Metric]
) -> Iterator[str]:
    """Describe each threshold above 0 that applies to none of `cases`."""
    by_name = {metric.name: metric for metric in metrics}
    for name, threshold in thresholds.items():
        if threshold == 0 or (name in by_name and any(map(by_name[name].applies, cases))):
            continue
        if name not in by_name:
            cure = 'Add the metric to the "metrics" setting'
        elif by_name[name].half == "retriever":
            cure = 'Add "relevant_ids", "evidence" or "reference" to the answerable rows'
        else:
            cure = "Add rows that the metric applies to"
        yield f"The {name} threshold of {where} applies to no row. {cure}, or remove the threshold."


def thresholds_in_settings_and_rows(cases: Sequence[Case], settings: Settings) -> Iterator[Given]:
    yield "pyproject.toml", settings.thresholds, cases
    yield "--rag-threshold", settings.flag_thresholds, cases
    for tag, thresholds in settings.tags.items():
        if tagged := [case for case in cases if tag in case.tags]:
            yield f'the tag "{tag}"', thresholds, tagged
    yield from ((f"line {case.line}", case.thresholds, [case]) for case in cases if case.thresholds)


def unused_thresholds(
    cases: Sequence[Case], metrics: Sequence[Metric], settings: Settings
) -> Iterator[str]:
    """Describe each threshold, from settings, flags or rows, that applies to no row of a set."""
    for given in thresholds_in_settings_and_rows(cases, settings):
        yield from unused_among(*given, metrics)


def thresholds_in_doubt(
    given: Iterable[Given], metrics: Sequence[Metric]
) -> Iterator[GivenThreshold]:
    """Those above 0 on a metric that only some outputs get."""
    by_output = {metric.name for metric in metrics if metric.applies_by_output}
    for where, thresholds, cases in given:
        for name in thresholds:
            if name in by_output and thresholds[name] > 0:
                yield GivenThreshold(where, name, tuple(dict.fromkeys(case.id for case in cases)))


def unchecked_thresholds(plan: SetPlan, rows: Sequence[RowResult]) -> Iterator[str]:
    """Describe each threshold in doubt whose rows have all run, and got no score for it."""
    for where, name, ids in plan.thresholds_in_doubt:
        settled = {row.id for row in rows if row.outcome != "error"}
        scored = {row.id for row in rows if row.scores.get(name) is not None}
        if settled.issuperset(ids) and scored.isdisjoint(ids):
            yield (
                f"The {name} threshold of {where} checked no row, since no answer was scored on "
                "it. Fix the answers, or remove the threshold."
            )


def unused_tags(cases: Iterable[Case], settings: Settings) -> Iterator[str]:
    """Describe the tags in settings that none of `cases`, from all golden sets, carries."""
    if unused := sorted(set(settings.tags).difference(*(case.tags for case in cases))):
        yield (
            f"The thresholds of these tags apply to no row: {listing(unused)}. Fix the spelling, "
            'or list the golden set that uses them in the "golden" setting.'
        )
