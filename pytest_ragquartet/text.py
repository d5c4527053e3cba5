"""Helpers that keep users' text intact and harmless."""

import difflib
import re
import traceback
from collections.abc import Iterable
from pathlib import Path

# Terminal controls, lone surrogates, line separators and the marks that reorder text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def well_formed(text: str) -> str:
    """A plain `str` that can be encoded: half of a surrogate pair becomes `?`."""
    return text.encode("utf-8", "replace").decode("utf-8")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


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


def user_traceback(error: BaseException) -> str:
    """The traceback of an exception in the user's code, from the first frame that is theirs."""
    plumbing = tuple(
        str(path) for path in (Path(__file__).parent, Path(traceback.__file__).parent / "asyncio")
    )
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(plumbing):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
