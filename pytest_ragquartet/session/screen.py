"""Writes our lines in pytest's colours, and to its width."""

import os
import re
import sys
import textwrap

import pytest

from pytest_ragquartet.text import printable

# The column of a failure's labels, such as "question". Further lines start after it.
_LABEL = re.compile(r"  (?=[a-z ]{8} \S)[a-z]* +")
_COLOURS = {"good": "green", "bad": "red", "warning": "yellow"}


def wrapped(config: pytest.Config, line: str) -> list[str]:
    """A log keeps whole lines, to be searched, and so does a command, to be copied."""
    width = config.get_terminal_writer().fullwidth
    has_width = sys.stdout.isatty() or "COLUMNS" in os.environ
    if len(line) <= width or not has_width or line.startswith("  pytest "):
        return [line]
    label = _LABEL.match(line)
    hanging = " " * (label.end() if label else len(line) - len(line.lstrip()) + 2)
    return textwrap.wrap(
        line, width, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
    )


def write(reporter: pytest.TerminalReporter, text: str, tone: str | None = None) -> None:
    markup = {"bold": True} if tone == "title" else {_COLOURS[tone]: True} if tone else {}
    for line in printable(text).split("\n"):
        for piece in wrapped(reporter.config, line):
            reporter.line(printable(piece), **markup)
