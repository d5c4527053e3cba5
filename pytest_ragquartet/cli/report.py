"""`ragquartet report REPORT.json [-o OUT]`."""

from argparse import Namespace
from collections.abc import Iterator

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.reports.files import check_report_path, redacted_view, write_report
from pytest_ragquartet.reports.json_report import read_report
from pytest_ragquartet.reports.markdown import markdown_report
from pytest_ragquartet.reports.overview import Overview


def run(options: Namespace) -> Iterator[str]:
    for path in options.output:
        if path.suffix.lower() not in (".html", ".md"):
            raise SetupError(f"--output takes the name of a .html or .md file, not {path}.")
        check_report_path("--output", path)
    view = Overview(read_report(options.file))
    if not options.output:
        yield markdown_report(redacted_view(view)).rstrip()
    for path in options.output:
        write_report(path, view)
        yield f"report: {path}"
