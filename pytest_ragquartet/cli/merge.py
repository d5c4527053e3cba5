"""`ragquartet merge A.json B.json [-o OUT]`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from pytest_ragquartet.cli.runs import root_of
from pytest_ragquartet.errors import RowError, SetupError
from pytest_ragquartet.reports.files import check_report_paths, report_refusal
from pytest_ragquartet.reports.json_report import read_report
from pytest_ragquartet.reports.terminal import standalone_lines
from pytest_ragquartet.run.finishing import Finisher
from pytest_ragquartet.run.shards import merge
from pytest_ragquartet.settings.values import read_reason


def run(options: Namespace) -> Iterator[str]:
    outputs = [Path.cwd() / path for path in options.output]
    inputs = {path.resolve() for path in options.files}
    if both := [path for path in outputs if path.resolve() in inputs]:
        raise SetupError(f"{both[0]} is one of the reports to merge. Name another output.")
    check_report_paths("--output", outputs)
    try:
        reports = [(str(path), read_report(path)) for path in options.files]
    except SetupError as fault:
        report_refusal(outputs, str(fault))
        raise
    update = options.update_baseline
    reason = read_reason("--reason", options.reason, "--update-baseline", is_update=update)
    verdict, is_one_run = merge(reports, update_baseline=update, reason=reason)
    root = root_of(verdict)
    finisher = Finisher(verdict, root or Path.cwd())
    why_not = None if root else "this folder lacks the golden sets"
    why_not = why_not if is_one_run else "these are not the shards of one run"
    finisher.finish(why_not, has_project=root is not None)
    finisher.write_reports(outputs)
    yield from standalone_lines(finisher.view)
    yield from finisher.notes
    if not verdict.passed:
        raise RowError(finisher.view.verdict)
    if finisher.faults:
        raise SetupError(finisher.faults[0])
    yield finisher.view.verdict
