"""Finds the project and the verdicts of an earlier run."""

from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.reports.html.reading import read_page
from pytest_ragquartet.reports.json_report import read_report
from pytest_ragquartet.results import RunResult
from pytest_ragquartet.run.baselines import IN_MEMORY
from pytest_ragquartet.run.last_run import JudgedRow, judged_rows, read_last_run
from pytest_ragquartet.settings import settings_at


def root_of(run: RunResult) -> Path | None:
    """The folder that the run named its sets from: this one, or one above it."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if all((folder / plan.name).is_file() for plan in run.sets):
            return folder
    return None


def earlier_rows(report: Path | None) -> list[JudgedRow]:
    """The judged rows of a JSON or HTML report, or else of the last run."""
    if report is None:
        return read_last_run(Path.cwd())
    run = read_page(report) if report.suffix.lower() == ".html" else read_report(report)
    root = root_of(run)
    if [plan.name for plan in run.sets] == [IN_MEMORY]:
        root = settings_at(Path.cwd()).folder
    if root is None:
        raise SetupError(
            f"This folder lacks the golden sets of {report}. Run the command in their project."
        )
    return judged_rows(run, root)
