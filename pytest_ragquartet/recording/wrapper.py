"""Wraps the user's model call, so that the cache answers it where it can."""

import contextlib
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.pipelines.call_context import OpenCalls
from pytest_ragquartet.recording.plain_data import NotData, as_key, restored_result, stored_result
from pytest_ragquartet.recording.recorder import KIND, Generation, Recorder
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.store.cache import Fingerprint

__tracebackhide__ = True


class RecordingScope(NamedTuple):
    """The running test's recorder, and what the test adds to each call's cache key."""

    recorder: Recorder
    key_parts: Mapping[str, object]


@dataclass(frozen=True)
class RecordedCall:
    function: Callable[..., Any]
    description: Mapping[str, str]
    # Returns None where calls are not recorded.
    scope: Callable[[], RecordingScope | None]
    calls: OpenCalls
    # The keys of the calls that reached the model in this run.
    _called: set[str] = field(default_factory=set)

    def wrapper(self) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if (scope := self.scope()) is None:
                return self.function(*args, **kwargs)
            recorder, (request, found) = scope.recorder, self._look_up(scope, args, kwargs)
            # A trial of overlap must put the same load on the model as the first calls did.
            if found is None or (request.key in self._called and self.calls.in_trial):
                self._called.add(request.key)
                result = self.function(*args, **kwargs)
                if inspect.isawaitable(result):
                    return self._store_later(recorder, request, result)
                found = self._store(recorder, request, result, awaited=False)
            else:
                self.calls.mark_replayed()
            return _ready(self._restore(found)) if found.awaited else self._restore(found)

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            return await call(*args, **kwargs)

        is_async = inspect.iscoroutinefunction(self.function)
        return functools.wraps(self.function, updated=())(call_async if is_async else call)

    @contextlib.contextmanager
    def _failing_the_row(self, verb: str = "", advice: str = "") -> Iterator[None]:
        try:
            try:
                yield
            except NotData as error:
                name = self.description["function"]
                raise RowError(
                    f"rag_record: {name} {verb} a value of type {error}.\n{advice}"
                ) from None
        except RowError as error:
            self.calls.mark_failed(error.again())
            raise

    def _look_up(
        self, scope: RecordingScope, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Fingerprint, Generation | None]:
        with self._failing_the_row(
            "was given", "Wrap a function that takes only the messages and options."
        ):
            arguments = digest([as_key(args), {name: as_key(v) for name, v in kwargs.items()}])
            parts = {
                "task": KIND,
                **self.description,
                **scope.key_parts,
                "arguments": arguments,
            }
            request = Fingerprint.from_parts({**parts, "sample": self.calls.repeats(digest(parts))})
            return request, scope.recorder.replay(request)

    def _store(
        self, recorder: Recorder, request: Fingerprint, result: object, *, awaited: bool
    ) -> Generation:
        advice = "Have it return the whole text, JSON values or a pydantic model, not a stream."
        with self._failing_the_row("returned", advice):
            made = Generation(*stored_result(result), awaited=awaited)
            return recorder.record(request, redacted(made))

    async def _store_later(
        self, recorder: Recorder, request: Fingerprint, pending: Awaitable[object]
    ) -> Any:
        return self._restore(self._store(recorder, request, await pending, awaited=True))

    def _restore(self, found: Generation) -> Any:
        """Also used for a new result, so that recording and replaying return the same value."""
        with self._failing_the_row():
            return restored_result(found.result, found.model_class)


async def _ready(result: object) -> object:
    return result
