"""The kinds of report file, by their suffix."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.reports.json_report import json_report
from pytest_ragquartet.reports.overview import Overview
from pytest_ragquartet.results import RunResult
from pytest_ragquartet.store.writing import write_json, write_text


def check_report_path(option: str, path: Path) -> Path:
    if path.suffix.lower() not in (".json", ".html", ".md") or path.is_dir():
        raise SetupError(f"{option} takes the name of a .json, .html or .md file, not {path}.")
    return path


def write_report(path: Path, view: Overview) -> None:
    try:
        match path.suffix.lower():
            case ".html":
                from pytest_ragquartet.reports.html.document import html_report

                write_text(path, html_report(view))
            case ".md":
                from pytest_ragquartet.reports.markdown import markdown_report

                write_text(path, markdown_report(view))
            case _:
                write_json(path, json_report(view))
    except OSError as error:
        raise SetupError(f"the report {path} cannot be written: {error.strerror}") from None


def report_refusal(paths: Iterable[Path], why: str) -> None:
    """Replace any earlier report with one that says why the run did not take place."""
    for path in paths:
        with contextlib.suppress(SetupError):
            write_report(path, Overview(RunResult(other_failures=[why])))
