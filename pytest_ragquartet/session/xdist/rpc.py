"""Under xdist the controller does all the judging and caching. Workers ask it over a channel.

So there is one cache, one budget and one concurrency limit, wherever the workers run.
"""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

from pytest_ragquartet.codec import decode, encode
from pytest_ragquartet.engine.judge_service import ProjectServices
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
from pytest_ragquartet.errors import CacheMiss, NotAsked, RowError, RunStopped
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.recording.recorder import Generation
from pytest_ragquartet.session import compat
from pytest_ragquartet.store.cache import Fingerprint
from pytest_ragquartet.tasks import Task
from pytest_ragquartet.tracebacks import raised

_FAULTS = {fault.__name__: fault for fault in (CacheMiss, NotAsked, RunStopped)}
_Method = Literal["submit", "replay", "record"]


@dataclass(frozen=True)
class _Request:
    number: int
    set_name: str
    method: _Method
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class _Response:
    """With a `fault`, which is an exception's class name, `content` is its message."""

    number: int
    content: Any
    fault: str | None = None


def _send(channel: Any, loop: BackgroundLoop, message: _Request | _Response) -> None:
    # As JSON, since execnet refuses half of a surrogate pair, which a model may return.
    text = json.dumps(encode(message))

    def write() -> None:
        # The other process may have gone, which xdist reports.
        with suppress(OSError):
            channel.send(text)

    # Not on execnet's receiving thread: if both ends blocked there, neither would read again.
    loop.call_soon(write)


def _type_id(task_type: type[Task[Any]]) -> str:
    """The same in every process. Two projects of one run may each have a task of the same kind."""
    return digest([task_type.kind, task_type.__qualname__, task_type.recipe()])


def _subclasses(base: type[Task[Any]]) -> Iterator[type[Task[Any]]]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _task_type(type_id: str) -> type[Task[Any]]:
    """The controller loads the same metrics as its workers, so it has their task classes too."""
    known = {_type_id(each): each for each in _subclasses(Task) if hasattr(each, "kind")}
    if type_id not in known:
        raise RowError(
            "A task's prompt, schema or version differs between xdist's processes.\n"
            "Make them the same on every run: no time, random value or set order."
        )
    return known[type_id]


def _handle(
    services: ProjectServices, request: _Request, task_type: Callable[[str], type[Task[Any]]]
) -> object:
    first, *rest = request.arguments
    if request.method == "submit":
        return services.task_runner.submit(decode(task_type(first), *rest))
    if request.method == "replay":
        return services.recorder.replay(decode(Fingerprint, first))
    return services.recorder.record(decode(Fingerprint, first), decode(Generation, *rest))


def serve(channel: Any, services: Mapping[str, ProjectServices], loop: BackgroundLoop) -> None:
    """On the controller: answer one worker. The keys of `services` are golden sets' names."""
    compat.make_thread_safe(channel)
    task_type = cache(_task_type)

    def respond(number: int, result: object) -> None:
        if isinstance(result, Future):
            if not result.done():
                result.add_done_callback(partial(respond, number))
            elif not result.cancelled():
                respond(number, result.exception() or result.result())
        elif isinstance(result, BaseException):
            message = str(result) if isinstance(result, RowError) else raised("Judging", result)
            _send(channel, loop, _Response(number, message, type(result).__name__))
        else:
            _send(channel, loop, _Response(number, result))

    def receive(message: str) -> None:
        request = decode(_Request, json.loads(message))
        try:
            respond(request.number, _handle(services[request.set_name], request, task_type))
        except Exception as error:
            # Without a response the worker would wait for ever.
            respond(request.number, error)

    channel.setcallback(receive)


class ControllerLink:
    """On a worker: the way to the controller's judges and cache."""

    def __init__(self, channel: Any, loop: BackgroundLoop) -> None:
        compat.make_thread_safe(channel)
        self._send = partial(_send, channel, loop)
        self._numbers = itertools.count()
        self._open: dict[int, tuple[Callable[[Any], object], Future[Any]]] = {}
        channel.setcallback(self._receive, endmarker=None)

    def call(
        self, set_name: str, method: _Method, restore: Callable[[Any], object], *arguments: object
    ) -> Future[Any]:
        number, result = next(self._numbers), Future[Any]()
        self._open[number] = restore, result
        self._send(_Request(number, set_name, method, arguments))
        return result

    def services(self, set_name: str) -> ProjectServices:
        remote = _RemoteServices(partial(self.call, set_name))
        return ProjectServices(remote, remote)

    def _receive(self, message: str | None) -> None:
        if message is None:
            while self._open:
                self._open.popitem()[1][1].set_exception(RunStopped("The controller has gone."))
            return
        response = decode(_Response, json.loads(message))
        restore, result = self._open.pop(response.number)
        try:
            if response.fault is not None:
                raise _FAULTS.get(response.fault, RowError)(response.content)
            result.set_result(None if response.content is None else restore(response.content))
        except Exception as error:
            result.set_exception(error)


@dataclass(frozen=True)
class _RemoteServices:
    call: Callable[..., Future[Any]]

    def submit(self, task: Task[Any]) -> Future[Any]:
        return self.call("submit", task.restore, _type_id(type(task)), task)

    def _generation(self, method: _Method, *arguments: object) -> Future[Generation]:
        return self.call(method, partial(decode, Generation), *arguments)

    def replay(self, request: Fingerprint) -> Generation | None:
        return self._generation("replay", request).result()

    def record(self, request: Fingerprint, made: Generation) -> Generation:
        return self._generation("record", request, made).result()
