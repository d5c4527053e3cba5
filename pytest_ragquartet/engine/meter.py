"""Counts what judging takes."""

import threading
from collections import defaultdict
from typing import Any

from pytest_ragquartet.model import Usage


class Meter:
    """Its counts are named after the fields of `Usage`. `unpriced` makes the dollars unknown."""

    def __init__(self) -> None:
        self._counts: dict[str, float] = defaultdict(int)
        self._lock = threading.Lock()

    def add(self, **counts: float) -> None:
        with self._lock:
            for name, count in counts.items():
                self._counts[name] += count

    def usage(self) -> Usage:
        with self._lock:
            counts: dict[str, Any] = dict(self._counts)
        unpriced = counts.pop("unpriced", 0)
        for name in ("cost", "estimated_cost"):
            if name in counts:
                # Rounded, since the sum depends on the order in which replies came.
                counts[name] = None if unpriced else round(float(counts[name]), 9)
        return Usage(**counts)
