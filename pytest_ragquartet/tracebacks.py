"""Describes an exception in the user's code, without our frames."""

import re
import traceback
from pathlib import Path
from types import FrameType, TracebackType

from pytest_ragquartet.redaction import without_credentials
from pytest_ragquartet.text import shorten

_INTERNAL_MODULE = re.compile(
    r"(pytest_ragquartet|_pytest|pluggy|asyncio|concurrent|_?\w*importlib)\b"
)


def _is_internal(frame: FrameType) -> bool:
    return bool(_INTERNAL_MODULE.match(frame.f_globals.get("__name__", "")))


def _from_users_frame(error: BaseException) -> TracebackType | None:
    frames = error.__traceback__
    while frames and _is_internal(frames.tb_frame):
        frames = frames.tb_next
    return frames


def raised(culprit: str, error: BaseException) -> str:
    """Describe an exception in the user's code, with the traceback from their first frame on."""
    # Hide keys before shortening, so that no part of a key is left.
    said = without_credentials(f"{culprit} raised {type(error).__name__}: {error}")
    headline = shorten(said.rstrip(": "), 200)
    if (frames := _from_users_frame(error)) is None:
        return headline
    trace = "".join(traceback.format_exception(None, error, frames))
    return f"{headline}\n{without_credentials(trace)}".rstrip()


def users_frames(interruption: BaseException) -> str:
    """Where the user's code was when we interrupted it."""
    theirs = (at for at in traceback.walk_tb(interruption.__traceback__) if not _is_internal(at[0]))
    return "".join(traceback.StackSummary.extract(theirs).format())


def is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
