"""Time limits that hold for code that blocks, and under a frozen clock."""

import asyncio
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator


def real_time() -> float:
    """Seconds on a clock that freezegun does not stop."""
    if sys.platform == "win32":
        return time.monotonic()
    # The clock behind `time.monotonic`, so that a loop's timers stay valid.
    return time.clock_gettime(getattr(time, "CLOCK_UPTIME_RAW", time.CLOCK_MONOTONIC))


@contextlib.contextmanager
def on_real_time(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """With the loop's time frozen, neither a sleep nor a time-out would end."""
    attributes = vars(loop) if type(loop).time is asyncio.BaseEventLoop.time else {}
    attributes["time"] = real_time
    try:
        yield
    finally:
        attributes.pop("time", None)


class CallTimeout(BaseException):
    """Not an `Exception`, so that a retry loop in the pipeline does not catch it."""


def _raise_timeout(*_: object) -> None:
    raise CallTimeout


@contextlib.contextmanager
def alarm(seconds: float, *, for_another_row: bool = False) -> Iterator[None]:
    """Raises `CallTimeout` in code that blocks too long. Needs Unix and the main thread.

    If the running test already has a timer, such as pytest-timeout's, that timer is used instead.
    Work `for_another_row` pauses that timer, and may call at most the time left on it.
    """
    has_signals = _has_signals()
    outer = signal.getitimer(signal.ITIMER_REAL) if has_signals else (0.0, 0.0)
    if not has_signals or (outer[0] and not for_another_row):
        yield
        return
    seconds = min(seconds, outer[0] or seconds)
    previous = signal.signal(signal.SIGALRM, _raise_timeout)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *outer)
        signal.signal(signal.SIGALRM, previous)


@contextlib.contextmanager
def timer_paused(pause: bool) -> Iterator[None]:
    """Stops the running test's timer, such as pytest-timeout's, if it has one."""
    left = signal.setitimer(signal.ITIMER_REAL, 0) if pause and _has_signals() else None
    try:
        yield
    finally:
        if left:
            signal.setitimer(signal.ITIMER_REAL, *left)


def _has_signals() -> bool:
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
