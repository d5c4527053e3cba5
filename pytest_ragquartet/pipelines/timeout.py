"""Interrupts code that blocks the main thread for too long."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class CallTimeout(BaseException):
    """Not an `Exception`, which the pipeline's own retry loop would swallow."""


def _ring(*_: object) -> None:
    raise CallTimeout


@contextlib.contextmanager
def alarm(seconds: float, *, for_another_row: bool = False) -> Iterator[None]:
    """It does nothing on Windows or off the main thread.

    A timer that is already set, such as pytest-timeout's, is for the running test and is left in
    charge. Work `for_another_row` stops that timer meanwhile, and gets no longer than it has left.
    """
    has_signals = (
        hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    )
    theirs = signal.getitimer(signal.ITIMER_REAL) if has_signals else (0.0, 0.0)
    if not has_signals or (theirs[0] and not for_another_row):
        yield
        return
    seconds = min(seconds, theirs[0] or seconds)
    previous = signal.signal(signal.SIGALRM, _ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *theirs)
        signal.signal(signal.SIGALRM, previous)
