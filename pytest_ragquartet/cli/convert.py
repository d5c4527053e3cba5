"""`ragquartet convert FILE [-o OUT]`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from pytest_ragquartet.cli.golden_file import open_golden
from pytest_ragquartet.codec import UNREADABLE
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.export import own_rows
from pytest_ragquartet.golden.readers import JSON_LINES
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.store.writing import write_json_lines
from pytest_ragquartet.text import counted, printable


def _is_converted(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return all({"id", "question"} <= json.loads(line).keys() for line in file)
    except UNREADABLE:
        return False


def _refuse_to_lose(out: Path, golden_sets: list[Path]) -> None:
    if any(path.exists() and path.samefile(out) for path in golden_sets):
        what = "is a golden set in use"
    elif not _is_converted(out):
        what = "was not written by convert"
    else:
        return
    raise SetupError(f"{out} {what}, so it is not replaced. Name another file, or remove it first.")


def run(options: Namespace) -> Iterator[str]:
    out = options.output
    if out and out.suffix.lower() not in JSON_LINES:
        raise SetupError(f"convert writes JSON Lines, so name a .jsonl file, not {out}.")
    if out and out.exists() and not options.force:
        raise SetupError(f"{out} exists. Name another file, or add --force to replace it.")
    (cases, notes, *_), settings = open_golden(options)
    if out and out.is_file():
        _refuse_to_lose(out, [options.file, *settings.golden_paths])
    own = own_rows(cases, recorded=settings.pipeline == RECORDED)
    rows = json.loads(json.dumps(own, default=str))
    remarks = list(notes)
    if settings.fields:
        remarks.append("The new file needs no `fields` setting: remove it when you switch.")
    if settings.baseline_path.is_file():
        remarks.append(
            "The baseline knows the set by its file's name, so update it when you switch."
        )
    if out is None:
        for remark in remarks:
            print(printable(remark), file=sys.stderr)
        # ASCII passes any console, and `printable`, unchanged.
        yield from map(json.dumps, redacted(rows))
        return
    try:
        write_json_lines(out, rows)
    except OSError as error:
        raise SetupError(f"{out} cannot be written ({error.strerror}).") from None
    yield f"Wrote {counted(len(rows), 'row')} to {out}"
    yield from (f"  {remark}" for remark in remarks)
