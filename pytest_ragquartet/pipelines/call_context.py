"""Tracks which pipeline call the running code belongs to."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from pytest_ragquartet.errors import RowError


@dataclass(eq=False)
class PipelineCall:
    """One call of the pipeline. If `error` is set, it replaces what the pipeline returns."""

    error: RowError | None
    # Whether it is made only to see if a fault comes back.
    is_trial: bool = False
    overlapped: bool = False
    is_open: bool = True
    seconds: float = 0.0
    # Whether the cache answered for its model. Then its seconds say nothing.
    was_replayed: bool = False
    # The very object that the pipeline returned as its contexts.
    chunk_list: object = None
    model_calls: Counter[str] = field(default_factory=Counter)


_current: ContextVar[PipelineCall | None] = ContextVar("ragquartet_call", default=None)


def call_of_context() -> PipelineCall | None:
    return _current.get()


class OpenCalls:
    def __init__(self) -> None:
        self._open: set[PipelineCall] = set()
        self._error_for_later_calls: RowError | None = None

    @contextlib.contextmanager
    def begin(self, *, is_trial: bool = False) -> Iterator[PipelineCall]:
        """Tasks created in this block belong to the call, which stays open until `end`."""
        call = PipelineCall(self._error_for_later_calls, is_trial)
        self._open.add(call)
        token = _current.set(call)
        try:
            yield call
        finally:
            _current.reset(token)

    def end(self, call: PipelineCall) -> RowError | None:
        self._open.discard(call)
        call.is_open = False
        return call.error and call.error.again()

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    @property
    def in_trial(self) -> bool:
        return any(call.is_trial for call in list(self._open))

    def _current_call(self) -> PipelineCall | None:
        if (call := _current.get()) in self._open:
            return call
        # The app's own threads have no context, and its long-lived tasks have an old one.
        running = list(self._open)
        return running[0] if len(running) == 1 else None

    def repeats(self, request: str) -> int:
        """How often the current call has already sent `request` to its model, as in a retry."""
        if (call := self._current_call()) is None:
            return 0
        call.model_calls[request] += 1
        return call.model_calls[request] - 1

    def _affected(self) -> list[PipelineCall]:
        """The current call, or all open calls if it is unknown."""
        return [current] if (current := self._current_call()) else list(self._open)

    def mark_replayed(self) -> None:
        for call in self._affected():
            call.was_replayed = True

    def mark_failed(self, error: RowError) -> None:
        """Fails the current call, or all open calls if it is unknown, or else all later calls."""
        affected = self._affected()
        for call in affected:
            call.error = call.error or error
        if not affected:
            self._error_for_later_calls = self._error_for_later_calls or error


class ServiceBusy(RowError):
    """A service asked for fewer calls, or closed the connection. That shows no fault of the row."""
