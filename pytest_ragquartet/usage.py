"""Counts the requests, tokens and dollars that judging takes."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

# Dollars for a million tokens in and out, for a paid model whose price is unknown.
CAUTIOUS_PRICE = (10, 50)


@dataclass(frozen=True)
class Usage:
    """What judging took. `unofficial` counts replies from other than the provider's endpoint."""

    requests: int = 0
    cache_hits: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_writes: int = 0
    unofficial: int = 0
    # Requests that were cancelled before their reply came.
    abandoned: int = 0
    # In dollars, or None where the price is unknown.
    cost: float | None = 0.0
    # What the budget counted for the replies of unknown price, at `CAUTIOUS_PRICE`.
    assumed_cost: float = 0.0
    # What a dry run would have sent.
    misses: int = 0
    estimated_cost: float | None = 0.0
    # Calls of the user's own model, through `rag_record`.
    answers_replayed: int = 0
    answers_generated: int = 0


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
        counts["assumed_cost"] = round(counts.get("assumed_cost", 0.0), 9)
        return Usage(**counts)
