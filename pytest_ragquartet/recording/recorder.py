"""Stores and replays the results of the user's model calls."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pytest_ragquartet.codec import decode
from pytest_ragquartet.errors import CacheMiss
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.cache import Entry, Fingerprint, ReplyCache
from pytest_ragquartet.usage import Meter

KIND = "generation"


@dataclass(frozen=True)
class Generation:
    result: Any
    # The name of the result's pydantic class, if it has one.
    model_class: str | None
    # Whether the function returned an awaitable.
    awaited: bool

    @classmethod
    def restore(cls, stored: Mapping[str, Any]) -> "Generation":
        return decode(cls, stored)


class Recorder(Protocol):
    def replay(self, request: Fingerprint) -> Generation | None:
        """The stored result, or None if the model must be called."""

    def record(self, request: Fingerprint, made: Generation) -> Generation:
        """Returns the result to use. Two rows that make one call at once get the first result."""


class Recordings:
    def __init__(self, cache: ReplyCache, settings: Settings, meter: Meter) -> None:
        self._cache = cache
        self._settings = settings
        self._meter = meter
        self._made: dict[str, Generation] = {}
        self._replayed: set[str] = set()
        self._writes = settings.cache_mode != "off" and not settings.dry_run
        self._lock = threading.Lock()
        self.was_asked = False

    def replay(self, request: Fingerprint) -> Generation | None:
        mode, self.was_asked = self._settings.cache_mode, True
        with self._lock:
            if made := self._made.get(request.key):
                return made
            if mode in ("auto", "replay") and (hit := self._cache.get(request, Generation.restore)):
                self._meter.add(answers_replayed=request.key not in self._replayed)
                self._replayed.add(request.key)
                return hit.reply
            if mode == "replay":
                cause = self._cache.why_missed(request) or (
                    "its arguments (the prompt or the retrieved text) changed, or are new"
                )
                missing = f"result of {request.parts['function']}"
                raise CacheMiss.of(missing, cause, self._settings.cache_dir)
            if self._writes and not self._made:
                self._cache.check_writable()
        return None

    def record(self, request: Fingerprint, made: Generation) -> Generation:
        self._meter.add(answers_generated=1)
        with self._lock:
            if self._writes and request.key not in self._made:
                self._cache.put(request, Entry(made, official=None))
                self._made[request.key] = made
            return self._made.get(request.key, made)
