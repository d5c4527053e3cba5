"""The kinds of report file, by their suffix."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.reports.json_report import json_report
from pytest_ragquartet.reports.overview import Overview
from pytest_ragquartet.results import RunResult
from pytest_ragquartet.store.writing import write_json, write_text

# How a report of each kind starts, in this release and in the earlier ones.
_STARTS = {
    ".json": re.compile(r'\{\s*"format":\s*\d+,\s*"(passed|judge)":'),
    ".html": re.compile(r"<!doctype html>.*<title>RAG gate\. ", re.DOTALL),
    ".md": re.compile(r"## \S+ RAG gate\. "),
}


def _may_be_replaced(path: Path) -> bool:
    if not path.is_file():
        return not path.exists()
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and path.resolve() == Path(summary).resolve():
        return True
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(2000)
    return not start.strip() or any(ours.match(start) for ours in _STARTS.values())


def check_report_path(option: str, path: Path) -> Path:
    if path.suffix.lower() not in _STARTS or path.is_dir():
        raise SetupError(f"{option} takes the name of a .json, .html or .md file, not {path}.")
    # A path that cannot be read is reported when the report is written.
    with contextlib.suppress(OSError):
        _refuse_to_replace_other_files(path)
    return path


def check_report_paths(option: str, paths: list[Path]) -> list[Path]:
    """If one is refused, the others get a report that says so."""
    try:
        return [check_report_path(option, path) for path in paths]
    except SetupError as fault:
        report_refusal((path for path in paths if path.suffix.lower() in _STARTS), str(fault))
        raise


def _refuse_to_replace_other_files(path: Path) -> None:
    if not _may_be_replaced(path):
        raise SetupError(
            f"{path} exists and is not a report of ragquartet, so it is not replaced. "
            "Name another file for the report."
        )


def redacted_view(view: Overview) -> Overview:
    """A report shortens, compares and marks up texts, which could split a secret."""
    run = redacted(view.run, also_parts=True)
    return view if run is view.run else Overview(run)


def write_report(path: Path, view: Overview) -> None:
    view = redacted_view(view)
    try:
        _refuse_to_replace_other_files(path)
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
