"""Formats text for messages, and makes users' text safe to show."""

import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path

# Terminal controls, lone surrogates, line separators and the marks that reorder text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# GitHub Actions runs a log line that starts with "::" as a command.
_CI_COMMAND = re.compile(r"^([ \t]*)::", re.MULTILINE)


def well_formed(text: str) -> str:
    """A plain `str` that can be encoded: half of a surrogate pair becomes `?`."""
    if type(text) is str and text.isascii():
        return text
    return text.encode("utf-8", "replace").decode("utf-8")


def printable(text: str) -> str:
    """Escapes the characters that a terminal would treat as commands."""
    text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    return _CI_COMMAND.sub(r"\1: :", text) if "::" in text else text


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def quoted(text: str) -> str:
    return f'"{shorten(text, 300)}"'


def relative(path: Path, folder: Path) -> str:
    """A path as node ids, messages and stored files show it."""
    same_drive = path.anchor == folder.anchor
    return Path(os.path.relpath(path, folder) if same_drive else path).as_posix()


def group_title(set_name: str, variant: str | None) -> str:
    return set_name if variant is None else f"{set_name} [{variant}]"


def listing(names: Iterable[str], most: int = 8) -> str:
    everything = list(names)
    shown = ", ".join(shorten(name, 80) for name in everything[:most])
    return f"{shown} and {len(everything) - most} more" if len(everything) > most else shown


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A hint for an unknown name: the closest known name, or a list of them."""
    choices = sorted(known)
    close = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.7)
    return f'Did you mean "{close[0]}"?' if close else f"Choose from: {listing(choices, 12)}."


def tell_apart(score: float, threshold: float) -> tuple[str, str]:
    """Both numbers with two decimal places, or more if needed to show that they differ."""
    for places in range(2, 9):
        if f"{score:.{places}f}" != f"{threshold:.{places}f}":
            return f"{score:.{places}f}", f"{threshold:.{places}f}"
    return f"{score:.2f}", f"{threshold:.2f}"


def arrow(was: float, now: float) -> str:
    """A move of a score, as in "0.93 -> 0.82"."""
    return " -> ".join(tell_apart(was, now))
