"""A golden set as one pytest run sees it: its rows, its settings and its place in the project."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_ragquartet.engine.judge_service import judge_version
from pytest_ragquartet.engine.registry import (
    check_applies,
    chosen_metrics,
    find_judge,
    find_metrics,
)
from pytest_ragquartet.gate.assessment import Rule
from pytest_ragquartet.gate.snapshots import Baseline
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.model import Case, Component
from pytest_ragquartet.protocols import Judge, Metric
from pytest_ragquartet.results import JudgeVersion, Snapshot
from pytest_ragquartet.session.baselines import Baselines
from pytest_ragquartet.session.collect import conftests
from pytest_ragquartet.session.gc_freeze import frozen_gc
from pytest_ragquartet.session.paths import shown_path
from pytest_ragquartet.settings import Settings


@dataclass(frozen=True, kw_only=True, eq=False)
class GoldenSet:
    path: Path
    # The path as node ids and messages show it.
    name: str
    settings: Settings
    judge: Judge
    # None if no metric needs the judge.
    judge_version: JudgeVersion | None
    cases: Sequence[Case]
    # How its columns were read, unless it is in our own shape.
    reading: Sequence[str]
    # What the set is compared with, or why the baseline that exists is of no use.
    baseline: Baseline | None
    baseline_obstacle: str | None
    # All that the hooks offer, and those of them that rows are held to.
    known_metrics: dict[str, Metric]
    metrics: Sequence[Metric]
    # The folder of the conftest that serves the set, if one was found.
    served_from: Path | None
    # The built-in items see the fixtures of this folder.
    home: Path
    # The user's tests run on the set if they lie in this folder.
    reach: Path
    project: Path

    def rows(self) -> Iterator["Row"]:
        return (Row(self, case) for case in self.cases)

    def before(self, case: Case, variant: str | None) -> Snapshot | None:
        return self.baseline.before(case, variant) if self.baseline else None

    @cached_property
    def rule(self) -> Rule:
        return Rule(self.settings, self.metrics)

    @property
    def halves(self) -> dict[str, Component]:
        return {metric.name: metric.half for metric in self.metrics}

    @property
    def has_suite_gate(self) -> bool:
        return self.settings.gate == "suite" and not self.settings.update_baseline


class Row(NamedTuple):
    golden: GoldenSet
    case: Case

    @property
    def place(self) -> str:
        return f"{self.golden.name}:{self.case.line}"

    def __repr__(self) -> str:
        return f"<row {self.place}>"


def load_set(
    session: pytest.Session, path: Path, settings: Settings, baselines: Baselines
) -> GoldenSet:
    config = session.config
    project = conftests.project_folder(config, settings)
    served_from = conftests.serving_folder(config, path, settings)
    reach = project if served_from is None else served_from
    home = path.parent if path.is_relative_to(reach) and path.is_file() else reach
    if project.is_relative_to(reach) or not reach.is_relative_to(config.rootpath):
        reach = project

    conftests.load(config, home)
    hooks = session.gethookproxy(home)
    known = find_metrics(hooks)
    settings.check_metric_names(known)
    name = shown_path(config, path)
    with frozen_gc(config):
        read = hooks.pytest_ragquartet_golden_rows
        cases, reading = load_golden(path, name, known, settings, read)
    check_applies(name, cases, known.values())
    judge, metrics = find_judge(hooks, settings.judge), chosen_metrics(known, settings)
    version = judge_version(judge, settings, metrics, cases)
    baseline, obstacle = baselines.find(path, settings, version)
    return GoldenSet(
        path=path,
        name=name,
        settings=settings,
        judge=judge,
        judge_version=version,
        baseline=baseline,
        baseline_obstacle=obstacle,
        cases=cases,
        reading=reading,
        known_metrics=known,
        metrics=metrics,
        served_from=served_from,
        home=home,
        reach=reach,
        project=project,
    )


def covers_settings(sets: Sequence[GoldenSet], settings: Settings) -> bool:
    """Whether the run has every set of these settings, so that a name found in none is a slip."""
    return {golden.path for golden in sets}.issuperset(settings.golden_paths)
