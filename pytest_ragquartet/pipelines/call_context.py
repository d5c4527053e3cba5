"""Ties what happens inside the pipeline to the call that it happens in."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from pytest_ragquartet.errors import RowError


@dataclass(eq=False)
class PipelineCall:
    """One call of the pipeline. A `fault` is its row's error, whatever the pipeline returns."""

    fault: RowError | None
    model_calls: Counter[str] = field(default_factory=Counter)


_current: ContextVar[PipelineCall | None] = ContextVar("ragquartet_take", default=None)


class OpenCalls:
    def __init__(self) -> None:
        self._open: set[PipelineCall] = set()
        self._lasting_fault: RowError | None = None

    @contextlib.contextmanager
    def begin(self) -> Iterator[PipelineCall]:
        """Tasks that are created in here belong to the take. It lasts until `end`."""
        take = PipelineCall(self._lasting_fault)
        self._open.add(take)
        token = _current.set(take)
        try:
            yield take
        finally:
            _current.reset(token)

    def end(self, take: PipelineCall) -> RowError | None:
        self._open.discard(take)
        return take.fault and take.fault.again()

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def _take(self) -> PipelineCall | None:
        # A long-lived task of the app's keeps the context of the call that created it.
        take = _current.get()
        if take in self._open:
            return take
        # A thread of the app's own has no context.
        under_way = list(self._open)
        return under_way[0] if len(under_way) == 1 else None

    def repeats(self, call: str) -> int:
        """How often this take has made the same call before, as when it samples or retries."""
        if (take := self._take()) is None:
            return 0
        take.model_calls[call] += 1
        return take.model_calls[call] - 1

    def mark_failed(self, fault: RowError) -> None:
        """A thread of the app's own may work for any open take, and a fixture for all to come."""
        take = self._take()
        suspects = [take] if take else list(self._open)
        for suspect in suspects:
            suspect.fault = suspect.fault or fault
        if not suspects:
            self._lasting_fault = self._lasting_fault or fault


class ServiceBusy(Exception):
    """A service was busy or out of reach. `fault` is the row's error if the call was alone."""

    def __init__(self, fault: RowError) -> None:
        self.fault = fault
