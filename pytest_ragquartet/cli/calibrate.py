"""`ragquartet calibrate LABELLED.jsonl`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from pytest_ragquartet.calibration.judging import judge_all
from pytest_ragquartet.calibration.labelled import LABELS, LabelledAnswer, read_labelled
from pytest_ragquartet.calibration.overruled import labelled_by
from pytest_ragquartet.calibration.summary import metric_lines
from pytest_ragquartet.cli.judge_flags import cost_lines, for_a_command, with_judge_flags
from pytest_ragquartet.cli.runs import earlier_rows
from pytest_ragquartet.engine.overruling.row import OverrulesByRow
from pytest_ragquartet.engine.registry import find_judge, find_metrics
from pytest_ragquartet.errors import RowError, SetupError
from pytest_ragquartet.gate.thresholds import run_thresholds
from pytest_ragquartet.run.plugins import plugin_manager
from pytest_ragquartet.settings import settings_at
from pytest_ragquartet.store.overrules import read_overrules
from pytest_ragquartet.text import counted


def _overruled_answers(report: Path | None) -> list[LabelledAnswer]:
    """An overrule keeps no passages, so the answers come from an earlier run."""
    rows = earlier_rows(report)
    projects = {
        folder: OverrulesByRow(read_overrules(folder, Path.cwd()).values())
        for folder in {row.project for row in rows}
    }
    answers: list[LabelledAnswer] = []
    for row in rows:
        overrules = projects[row.project].of(row.key)
        answer = labelled_by(overrules, row.case, row.output, row.claims, row.judged)
        # Variants may give the same answer.
        if answer and answer not in answers:
            answers.append(answer)
    if not answers:
        raise SetupError(
            "No overrule settles the faithfulness or relevance of a row in "
            f"{report or 'the last run'}. Run the gate on the rows that have overrules."
        )
    return answers


def run(options: Namespace) -> Iterator[str]:
    if not (options.overrules or (options.file and not options.report)):
        needed = "--overrules with --report" if options.file else "a labelled file, or --overrules"
        raise SetupError(f"Give `calibrate` {needed}.")
    from_file, unlabelled = read_labelled(options.file) if options.file else ([], 0)
    overruled = _overruled_answers(options.report) if options.overrules else []
    answers = [*from_file, *overruled]
    settings = with_judge_flags(settings_at(Path.cwd()), options, "calibration")
    place = Path.cwd() / (options.file.name if options.file else "overrules")
    hooks = plugin_manager(settings, place).hook
    judge, metrics = find_judge(hooks, settings.judge), find_metrics(hooks, settings)
    left_out = f" ({unlabelled} with no label left out)" if unlabelled else ""
    if from_file:
        yield f"{options.file}: {counted(len(from_file), 'labelled answer')}{left_out}"
    if overruled:
        yield f"overrules: {counted(len(overruled), 'labelled answer')}"
        yield "  A judge got these wrong, so they are harder than your other rows."
    total = len(answers) * options.repeat
    with tqdm(total=total, unit="answer", leave=False, disable=None) as progress:
        rounds, usage = judge_all(
            answers, metrics, judge, settings, options.repeat, progress.update
        )
    if settings.dry_run:
        yield "Dry run: nothing was measured."
    else:
        thresholds = run_thresholds(metrics.values(), settings)
        for name in LABELS:
            if any(name in answer.labels for answer in answers):
                yield from metric_lines(name, thresholds[name], rounds, options.worst)
    yield from cost_lines(judge.name, usage, settings)
    # By position, since answers from different files may have the same line number.
    if failed := {at: one for each in rounds for at, one in enumerate(each) if one.error}:
        first = failed[min(failed)]
        advice = for_a_command(str(first.error))
        raise RowError(
            f"{counted(len(failed), 'answer')} could not be scored, and the figures leave them "
            f"out. The first is on line {first.answer.case.line}:\n{advice}"
        )
