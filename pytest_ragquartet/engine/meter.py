"""Counts what judging takes."""

import threading
from collections import Counter


class Meter:
    """Its counts are named after the fields of `Usage`."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def add(self, **counts: int) -> None:
        with self._lock:
            self._counts.update(counts)

    def take(self) -> dict[str, int]:
        """The counts since the last call."""
        with self._lock:
            taken, self._counts = self._counts, Counter()
        return dict(taken)
