"""`ragquartet convert FILE [-o OUT]`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator

from pytest_ragquartet.cli.golden_file import open_golden
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.export import own_rows
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.store.writing import write_text
from pytest_ragquartet.text import counted, printable


def run(options: Namespace) -> Iterator[str]:
    out = options.output
    if out and out.suffix.lower() not in (".jsonl", ".ndjson"):
        raise SetupError(f"convert writes JSON Lines, so name a .jsonl file, not {out}.")
    if out and out.exists() and not options.force:
        raise SetupError(f"{out} exists. Name another file, or add --force to replace it.")
    (cases, notes, *_), settings = open_golden(options)
    rows = own_rows(cases, recorded=settings.pipeline == RECORDED)
    # ASCII passes any console, and `printable`, unchanged.
    lines = (json.dumps(row, ensure_ascii=out is None, default=str) for row in rows)
    remarks = list(notes)
    if settings.fields:
        remarks.append("The new file needs no `fields` setting: remove it when you switch.")
    if settings.baseline_path.is_file():
        remarks.append(f'To keep {settings.baseline}, change its rows\' "set" to the new name.')
    if out is None:
        for remark in remarks:
            print(printable(remark), file=sys.stderr)
        yield from lines
        return
    try:
        write_text(out, "".join(f"{line}\n" for line in lines))
    except OSError as error:
        raise SetupError(f"{out} cannot be written ({error.strerror}).") from None
    yield f"Wrote {counted(len(rows), 'row')} to {out}"
    yield from (f"  {remark}" for remark in remarks)
