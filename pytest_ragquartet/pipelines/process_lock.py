"""Lets one of several processes call a pipeline while the others wait. They may share a service."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Literal

_Mode = Literal["LOCK_SH", "LOCK_EX", "LOCK_UN"]


class ProcessLock:
    """It does nothing on Windows, or where `folder` is on another machine.

    The system releases a file lock when its process dies, so a crash blocks nobody.
    """

    def __init__(self, folder: Path | None = None, processes: int = 1) -> None:
        self.processes = processes
        self._files: dict[str, IO[bytes]] = {}
        self._is_exclusive = False
        if folder and folder.is_dir():
            # "entry" stops new calls while a process waits for the running ones to end.
            self._files = {name: (folder / name).open("ab") for name in ("entry", "calls")}

    def _lock(self, name: str, mode: _Mode, *, wait: bool = True) -> None:
        if self._files and sys.platform != "win32":
            import fcntl

            fcntl.flock(self._files[name], getattr(fcntl, mode) | (0 if wait else fcntl.LOCK_NB))

    def share(self, finish_calls: Callable[[], None]) -> None:
        """Before a call that may overlap with those of other processes."""
        if self._is_exclusive:
            return
        try:
            self._lock("entry", "LOCK_SH", wait=False)
        except BlockingIOError:
            finish_calls()
            self.release()
            self._lock("entry", "LOCK_SH")
        self._lock("calls", "LOCK_SH")
        self._lock("entry", "LOCK_UN")

    def release(self) -> None:
        """When this process has no call running."""
        if not self._is_exclusive:
            self._lock("calls", "LOCK_UN")

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        """This process must have no call running."""
        if self._is_exclusive:
            yield
            return
        self.release()
        try:
            self._lock("entry", "LOCK_EX")
            self._lock("calls", "LOCK_EX")
            self._is_exclusive = True
            yield
        finally:
            self._is_exclusive = False
            self.release()
            self._lock("entry", "LOCK_UN")

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()
