"""Parses the command line, and hands it to the command's module, which is imported only then."""

import argparse
import io
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from pytest_ragquartet.errors import RagError, RowError
from pytest_ragquartet.text import printable

# The exit codes are pytest's.
_FAILED, _INTERRUPTED, _USAGE_ERROR = 1, 2, 4


def _count_from(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= 1000:
            raise argparse.ArgumentTypeError(f"takes a whole number from {least} to 1000")
        return int(text)

    return count


def _output(command: argparse.ArgumentParser, help: str, metavar: str = "OUT", **how: Any) -> None:
    command.add_argument("-o", "--output", metavar=metavar, type=Path, help=help, **how)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ragquartet", description="Tools around the gate. To run it, use pytest --rag."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    init = command("init", "Add settings, a starter golden set and a starter pipeline.")
    init.add_argument("--ci", choices=["github", "gitlab"], help="add a workflow too")

    draft = command("draft", "Propose golden rows from your documents, or from your logs.")
    option = draft.add_argument
    option("--docs", metavar="PATH", type=Path, help='default: the "docs" setting')
    option("--logs", metavar="FILE", type=Path, help="take the questions from this log")
    option("--rows", metavar="N", type=_count_from(1), default=30, help="new rows (default: 30)")
    option("--seed", metavar="N", type=int, default=0, help="another seed chooses other rows")
    _output(draft, "a .jsonl file; if it exists, the rows are added to it", "FILE", required=True)

    check = command("check", "Validate a golden set, and describe what it can measure.")
    convert = command("convert", "Write a golden set as JSON Lines in our own fields.")
    for reader in (check, convert):
        reader.add_argument("file", metavar="FILE", type=Path, help="a golden set in any format")
        reader.add_argument(
            "--recorded", action="store_true", help='read it as pipeline = "recorded" does'
        )
    check.add_argument(
        "--docs", metavar="PATH", type=Path, help="fail if these documents no longer hold a label"
    )
    check.add_argument("-v", "--verbose", action="store_true", help="cut no list short")
    _output(convert, "a new .jsonl file (default: stdout)")
    convert.add_argument("--force", action="store_true", help="replace OUT if it exists")

    compare = command("compare", "Show what moved between two JSON reports or baselines.")
    compare.add_argument("old", metavar="A", type=Path, help="the earlier one")
    compare.add_argument("new", metavar="B", type=Path, help="the later one")
    compare.add_argument("-v", "--verbose", action="store_true", help="list every row that moved")

    report = command("report", "Render a JSON report as HTML or Markdown.")
    report.add_argument("file", metavar="REPORT", type=Path, help="from --rag-report=NAME.json")
    formats = "a .html or .md file; repeatable (default: Markdown on stdout)"
    _output(report, formats, action="append", default=[])

    merge = command("merge", "Give one verdict from the JSON reports of a run's shards.")
    merge.add_argument("files", metavar="REPORT", type=Path, nargs="+", help="one for each shard")
    _output(merge, "a .json, .html or .md file; repeatable", action="append", default=[])
    merge.add_argument(
        "--update-baseline", action="store_true", help="write the rows to the baseline"
    )
    merge.add_argument("--reason", metavar="TEXT", help="why the rows that got worse are accepted")

    history = command("history", "Show the means and the rows that moved, commit by commit.")
    _output(history, "also plot them in a .html file")
    history.add_argument("-v", "--verbose", action="store_true", help="list every commit")

    overrule = command("overrule", "Settle one verdict of the last run that the judge got wrong.")
    overrule.add_argument("id", metavar="ID", help="from a failure or a JSON report")
    overrule.add_argument(
        "verdict",
        metavar="VERDICT",
        help="for a claim: supported, unsupported or contradicted; for a score: pass or fail",
    )
    overrule.add_argument("--why", metavar="TEXT", required=True, help="your reason")

    calibrate = command("calibrate", "Measure a judge on answers that you have labelled.")
    option = calibrate.add_argument
    option(
        "file",
        metavar="LABELLED",
        type=Path,
        nargs="?",
        help='JSON Lines with "faithful" or "relevant"',
    )
    option("--overrules", action="store_true", help="use the last run's overrules as labels")
    option(
        "--repeat", metavar="N", type=_count_from(1), default=1, help="judge each answer N times"
    )
    option(
        "--worst",
        metavar="N",
        type=_count_from(0),
        default=3,
        help="disagreements to show of each kind",
    )
    for option in (draft.add_argument, calibrate.add_argument):
        option("--judge", metavar="NAME", help="default: that of the settings")
        option("--budget", metavar="USD", type=float, help="default: that of the settings")
        option("--cache", choices=["auto", "replay", "refresh", "off"], default="auto")
        option("--dry-run", action="store_true", help="count and price the requests, and send none")
    for reader in (overrule, calibrate):
        reader.add_argument(
            "--report", metavar="FILE", type=Path, help="a JSON or HTML report, not the last run"
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        for line in import_module(f"{__package__}.{options.command}").run(options):
            print(printable(line))
    except RagError as fault:
        print(printable(f"ERROR: {fault}"), file=sys.stderr)
        return _FAILED if isinstance(fault, RowError) else _USAGE_ERROR
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        sys.stdout = None
    return 0
