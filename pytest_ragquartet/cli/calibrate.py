"""`ragquartet calibrate LABELLED.jsonl`."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from pytest_ragquartet.calibration.judging import judge_all
from pytest_ragquartet.calibration.labelled import LABELS, read_labelled
from pytest_ragquartet.calibration.summary import metric_lines
from pytest_ragquartet.engine.registry import find_judge, find_metrics
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.gate.thresholds import run_thresholds
from pytest_ragquartet.reports.wording import estimate_line, usage_lines
from pytest_ragquartet.run.plugins import plugin_manager
from pytest_ragquartet.settings import Settings, nearest_settings, read_budget
from pytest_ragquartet.text import counted


def _settings(options: Namespace) -> Settings:
    settings = nearest_settings(Path.cwd()) or Settings(folder=Path.cwd())
    budget = settings.budget if options.budget is None else options.budget
    return replace(
        settings,
        judge=options.judge or settings.judge,
        budget=read_budget("--budget", budget),
        # A folder of its own, since --rag-prune would delete these entries as unused.
        cache_dir=f"{settings.cache_dir}/calibration",
        cache_mode=options.cache,
        dry_run=options.dry_run,
    )


def run(options: Namespace) -> Iterator[str]:
    answers, unlabelled = read_labelled(options.file)
    settings = _settings(options)
    hooks = plugin_manager(settings, Path.cwd() / options.file.name).hook
    judge, metrics = find_judge(hooks, settings.judge), find_metrics(hooks)
    left_out = f" ({unlabelled} with no label left out)" if unlabelled else ""
    yield f"{options.file}: {counted(len(answers), 'labelled answer')}{left_out}"
    total = len(answers) * options.repeat
    with tqdm(total=total, unit="answer", leave=False, disable=None) as progress:
        rounds, usage = judge_all(
            answers, metrics, judge, settings, options.repeat, progress.update
        )
    if settings.dry_run:
        yield "Dry run: nothing was measured."
        yield estimate_line(judge.name, usage)
    else:
        thresholds = run_thresholds(metrics.values(), settings)
        for name in LABELS:
            if any(name in answer.labels for answer in answers):
                yield from metric_lines(name, thresholds[name], rounds, options.worst)
        yield from usage_lines(judge.name, usage)
    if errors := {one.answer.case.line: one.error for each in rounds for one in each if one.error}:
        # This command's flags are pytest's without their prefix.
        advice = errors[min(errors)].replace("--rag-", "--")
        raise RowError(
            f"{counted(len(errors), 'answer')} could not be scored, and the figures leave them "
            f"out. The first is on line {min(errors)}:\n{advice}"
        )
