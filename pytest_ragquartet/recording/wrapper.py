"""Wraps the user's model call, so that the cache answers it where it can."""

import contextlib
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.pipelines.call_context import OpenCalls
from pytest_ragquartet.recording.plain_data import NotData, as_key, restored_result, stored_result
from pytest_ragquartet.recording.recorder import KIND, Generation, Recorder
from pytest_ragquartet.store.cache import Fingerprint

__tracebackhide__ = True


class Scene(NamedTuple):
    """Who keeps the results for the running test, and what sets its calls apart from others'."""

    recorder: Recorder
    circumstances: Mapping[str, object]


@dataclass(frozen=True)
class RecordedCall:
    function: Callable[..., Any]
    description: Mapping[str, str]
    # None where calls are not recorded.
    scene: Callable[[], Scene | None]
    calls: OpenCalls

    def wrapper(self) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if (scene := self.scene()) is None:
                return self.function(*args, **kwargs)
            recorder, (request, found) = scene.recorder, self._look_up(scene, args, kwargs)
            if found is None:
                result = self.function(*args, **kwargs)
                if inspect.isawaitable(result):
                    return self._keep_later(recorder, request, result)
                found = self._keep(recorder, request, result, awaited=False)
            return _ready(self._restore(found)) if found.awaited else self._restore(found)

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            return await call(*args, **kwargs)

        is_async = inspect.iscoroutinefunction(self.function)
        return functools.wraps(self.function, updated=())(call_async if is_async else call)

    @contextlib.contextmanager
    def _faults(self, verb: str = "", cure: str = "") -> Iterator[None]:
        try:
            try:
                yield
            except NotData as unfit:
                name = self.description["function"]
                raise RowError(
                    f"rag_record: {name} {verb} a value of type {unfit}.\n{cure}"
                ) from None
        except RowError as fault:
            self.calls.mark_failed(fault.again())
            raise

    def _look_up(
        self, scene: Scene, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Fingerprint, Generation | None]:
        with self._faults("was given", "Wrap a function that calls only the messages and options."):
            arguments = digest([as_key(args), {name: as_key(v) for name, v in kwargs.items()}])
            parts = {
                "task": KIND,
                **self.description,
                **scene.circumstances,
                "arguments": arguments,
            }
            request = Fingerprint.from_parts({**parts, "sample": self.calls.repeats(digest(parts))})
            return request, scene.recorder.replay(request)

    def _keep(
        self, recorder: Recorder, request: Fingerprint, result: object, *, awaited: bool
    ) -> Generation:
        cure = (
            "Have it return the whole text, JSON values or a pydantic model. Streams are not kept."
        )
        with self._faults("returned", cure):
            return recorder.record(request, Generation(*stored_result(result), awaited=awaited))

    async def _keep_later(
        self, recorder: Recorder, request: Fingerprint, pending: Awaitable[object]
    ) -> Any:
        return self._restore(self._keep(recorder, request, await pending, awaited=True))

    def _restore(self, found: Generation) -> Any:
        """Also when it was just made, so that recording and replaying give the same."""
        with self._faults():
            return restored_result(found.result, found.model_class)


async def _ready(result: object) -> object:
    return result
