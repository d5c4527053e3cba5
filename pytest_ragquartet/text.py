"""Helpers that keep users' text intact and harmless."""

import difflib
import hashlib
import json
import re
import traceback
from collections.abc import Iterable
from types import TracebackType

from pytest_ragquartet.credentials import without_credentials

# Terminal controls, lone surrogates, line separators and the marks that reorder text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# GitHub Actions obeys a line of the log that starts so.
_CI_COMMAND = re.compile(r"^([ \t]*)::", re.MULTILINE)
_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_PLUMBING = re.compile(r"(pytest_ragquartet|_pytest|pluggy|asyncio|concurrent|_?\w*importlib)\b")


def well_formed(text: str) -> str:
    """A plain `str` that can be encoded: half of a surrogate pair becomes `?`."""
    if type(text) is str and text.isascii():
        return text
    return text.encode("utf-8", "replace").decode("utf-8")


def portable(text: str) -> str:
    """A Windows checkout must find what was recorded elsewhere."""
    return text.replace("\r\n", "\n")


def digest(value: object) -> str:
    """32 hex digits that depend on a JSON value alone. Stored ids and cache keys rest on it."""
    return hashlib.sha256(_canonical_json(value).encode()).hexdigest()[:32]


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    return _CI_COMMAND.sub(r"\1: :", text) if "::" in text else text


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def quoted(text: str) -> str:
    return f'"{shorten(text, 300)}"'


def group_title(set_name: str, variant: str | None) -> str:
    return set_name if variant is None else f"{set_name} [{variant}]"


def listing(names: Iterable[str], most: int = 8) -> str:
    everything = list(names)
    shown = ", ".join(shorten(name, 80) for name in everything[:most])
    return f"{shown} and {len(everything) - most} more" if len(everything) > most else shown


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown name"."""
    choices = sorted(known)
    close = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.7)
    return f'Did you mean "{close[0]}"?' if close else f"Choose from: {listing(choices, 12)}."


def _from_users_frame(error: BaseException) -> TracebackType | None:
    frames = error.__traceback__
    while frames and _PLUMBING.match(frames.tb_frame.f_globals.get("__name__", "")):
        frames = frames.tb_next
    return frames


def raised(culprit: str, error: BaseException) -> str:
    """Describe an exception in the user's code, with the traceback from their first frame on."""
    # Before it is shortened, lest half of a key survive.
    said = without_credentials(f"{culprit} raised {type(error).__name__}: {error}")
    headline = shorten(said.rstrip(": "), 200)
    if (frames := _from_users_frame(error)) is None:
        return headline
    trace = "".join(traceback.format_exception(None, error, frames))
    return f"{headline}\n{without_credentials(trace)}".rstrip()


def users_frames(interruption: BaseException) -> str:
    """Where the user's code was when we interrupted it."""
    frames = traceback.walk_tb(interruption.__traceback__)
    theirs = [at for at in frames if not _PLUMBING.match(at[0].f_globals.get("__name__", ""))]
    return "".join(traceback.StackSummary.extract(iter(theirs)).format())


def tell_apart(score: float, threshold: float) -> tuple[str, str]:
    """Both numbers to two places, or to as many more as it takes to show a difference."""
    for places in range(2, 9):
        if f"{score:.{places}f}" != f"{threshold:.{places}f}":
            return f"{score:.{places}f}", f"{threshold:.{places}f}"
    return f"{score:.2f}", f"{threshold:.2f}"
