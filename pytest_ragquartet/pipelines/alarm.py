"""Interrupts code that blocks the main thread for too long."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class Hung(BaseException):
    """Not an `Exception`, which the pipeline's own retry loop would swallow."""


def _ring(*_: object) -> None:
    raise Hung


@contextlib.contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """It does nothing on Windows, off the main thread, or while pytest-timeout has the timer."""
    is_ours = (
        hasattr(signal, "setitimer")
        and threading.current_thread() is threading.main_thread()
        and not signal.getitimer(signal.ITIMER_REAL)[0]
    )
    if not is_ours:
        yield
        return
    previous = signal.signal(signal.SIGALRM, _ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
