"""`ragquartet history [-o trend.html]`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from pytest_ragquartet.engine.builtin import pytest_ragquartet_metrics
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.reports.history.page import START, history_page
from pytest_ragquartet.reports.history.table import table_lines
from pytest_ragquartet.reports.history.trend import Trend, Trends, Version
from pytest_ragquartet.reports.history.words import CHANGES
from pytest_ragquartet.settings import settings_at
from pytest_ragquartet.store.baseline import BaselineParser
from pytest_ragquartet.store.git import FileCommit, GitError, blobs, commits_of, git
from pytest_ragquartet.store.reading import stored_bytes
from pytest_ragquartet.store.writing import write_text
from pytest_ragquartet.text import counted, relative

_UNCOMMITTED = Version(None, "", "Not committed yet")


def _check_output(path: Path) -> None:
    if path.suffix.lower() != ".html" or path.is_dir():
        raise SetupError(f"-o takes the name of a .html file, not {path}.")
    found = stored_bytes(path, str(path), "Name another file.").replace(b"\r\n", b"\n")
    if found.strip() and not found.startswith(START.encode()):
        raise SetupError(
            f"{path} exists and is not a page of `ragquartet history`, so it is not replaced. "
            "Name another file."
        )


def _versions(
    folder: Path, path: Path, commits: Sequence[FileCommit]
) -> Iterator[tuple[Version, bytes | None]]:
    """Each with its content, or None if the file is missing."""
    content = None
    contents = blobs(folder, [commit.blob for commit in commits])
    with tqdm(commits, unit="commit", leave=False, disable=None) as progress:
        for commit, content in zip(progress, contents, strict=True):
            yield Version(commit.id, commit.date, commit.subject), content
    now = stored_bytes(path, str(path), "Restore it with git.") if path.exists() else None
    if now != content:
        yield _UNCOMMITTED, now


def _trends(versions: Iterator[tuple[Version, bytes | None]], name: str) -> list[Trend]:
    trends = Trends({metric.name: metric.half for metric in pytest_ragquartet_metrics()})
    parser, problem = BaselineParser(), f"There is no baseline {name}, in git or in the folder."
    for version, content in versions:
        try:
            if content is None:
                raise SetupError(f"The baseline {name} is missing.")
            trends.add(version, parser.parse(content, name))
        except SetupError as fault:
            # The cure is for the present file, not for an old commit.
            problem = str(fault).partition("\n")[0]
            trends.add_problem(version, problem)
    if not (found := trends.result()):
        raise SetupError(
            f"There are no rows to show. {problem}\n"
            "Run pytest --rag --rag-update-baseline, and commit the file."
        )
    return found


def run(options: Namespace) -> Iterator[str]:
    if options.output:
        _check_output(options.output)
    here = Path.cwd()
    path = settings_at(here).baseline_path.resolve()
    name, folder = relative(path, here), next(each for each in path.parents if each.is_dir())
    try:
        is_shallow = git(folder, "rev-parse", "--is-shallow-repository") == "true"
        commits = commits_of(folder, path)
    except GitError as error:
        raise SetupError(
            f"The history of {name} is read with git, which failed: {error}\n"
            "Install git, and run this in a repository where the baseline is committed."
        ) from None
    notes = []
    if is_shallow:
        notes.append("This clone is shallow. To see older commits, run `git fetch --unshallow`.")
    if not commits:
        notes.append("The baseline is in no commit yet. Commit it to start its history.")
    title = f"{name}, {counted(len(commits), 'commit')}"
    title, trends = redacted((title, _trends(_versions(folder, path, commits), name)))
    # The page first: a reader such as `head` may stop the table.
    if options.output:
        try:
            write_text(options.output, history_page(title, notes, trends))
        except OSError as error:
            raise SetupError(f"{options.output} cannot be written: {error.strerror}.") from None
    yield from (title, CHANGES, *notes)
    for trend in trends:
        yield ""
        yield from table_lines(trend, verbose=options.verbose)
    if options.output:
        yield f"\nThe page is in {options.output}."
