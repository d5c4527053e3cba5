"""Under xdist the controller does all the judging and caching. Workers ask it over a channel.

So there is one cache, one budget and one concurrency limit, wherever the workers run.
"""

import itertools
import json
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from typing import Any

from pytest_ragquartet.engine.judge_service import Answer, ProjectServices
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
from pytest_ragquartet.errors import CacheMiss, NotAsked, RowError, RunStopped
from pytest_ragquartet.judgements import TASKS, Task
from pytest_ragquartet.recording.recorder import Generation
from pytest_ragquartet.session import compat
from pytest_ragquartet.store.cache import Fingerprint
from pytest_ragquartet.tracebacks import raised

_FAULTS = {fault.__name__: fault for fault in (CacheMiss, NotAsked, RunStopped)}
# The kinds of message that are not a judge's task.
_REPLAY, _RECORD = "replay", "record"


class _Line:
    def __init__(self, channel: Any, loop: BackgroundLoop) -> None:
        compat.make_thread_safe(channel)
        self._channel = channel
        self._loop = loop

    def send(self, *message: object) -> None:
        # As JSON, since execnet refuses half of a surrogate pair, which a model may return.
        text = json.dumps(message)
        # Never from execnet's receiving thread: two of them, each blocked writing, would deadlock.
        self._loop.call_soon(lambda: self._send(text))

    def _send(self, message: object) -> None:
        try:
            self._channel.send(message)
        except OSError:
            # The other process has gone, which xdist reports.
            return


def _handle(desk: ProjectServices, kind: str, fields: dict[str, Any]) -> Answer | Generation | None:
    if kind in TASKS:
        return desk.task_runner.submit(TASKS[kind](**fields))
    request = Fingerprint.from_parts(fields["request"])
    if kind == _REPLAY:
        return desk.recorder.replay(request)
    return desk.recorder.record(request, Generation(**fields["made"]))


def serve(channel: Any, desks: Mapping[str, ProjectServices], loop: BackgroundLoop) -> None:
    """On the controller: answer one worker. `desks` are by golden set."""
    line = _Line(channel, loop)

    def reply(number: int, answer: Answer | Generation | BaseException | None) -> None:
        if isinstance(answer, Future):
            if not answer.done():
                answer.add_done_callback(lambda done: reply(number, done))
            elif not answer.cancelled():
                reply(number, answer.exception() or answer.result())
        elif isinstance(answer, BaseException):
            said = str(answer) if isinstance(answer, RowError) else raised("Judging", answer)
            line.send(number, type(answer).__name__, said)
        else:
            line.send(number, None, None if answer is None else asdict(answer))

    def receive(message: str) -> None:
        number, set_name, kind, fields = json.loads(message)
        try:
            reply(number, _handle(desks[set_name], kind, fields))
        except Exception as error:
            # The worker would wait for ever.
            reply(number, error)

    channel.setcallback(receive)


class ControllerLink:
    """On a worker: the way to the controller's judges and cache."""

    def __init__(self, channel: Any, loop: BackgroundLoop) -> None:
        self._line = _Line(channel, loop)
        self._numbers = itertools.count()
        self._open: dict[int, tuple[Callable[[Any], object], Future[Any]]] = {}
        channel.setcallback(self._receive, endmarker=None)

    def ask(
        self, set_name: str, kind: str, fields: object, restore: Callable[[Any], object]
    ) -> Future[Any]:
        number, answer = next(self._numbers), Future[Any]()
        self._open[number] = restore, answer
        self._line.send(number, set_name, kind, fields)
        return answer

    def desk(self, set_name: str) -> ProjectServices:
        remote = _RemoteDesk(self, set_name)
        return ProjectServices(remote, remote)

    def _receive(self, message: str | None) -> None:
        if message is None:
            while self._open:
                self._open.popitem()[1][1].set_exception(RunStopped("The controller has gone."))
            return
        number, fault, content = json.loads(message)
        restore, answer = self._open.pop(number)
        if fault is None:
            answer.set_result(content and restore(content))
        else:
            answer.set_exception(_FAULTS.get(fault, RowError)(content))


@dataclass(frozen=True)
class _RemoteDesk:
    link: ControllerLink
    set_name: str

    def submit(self, task: Task) -> Answer:
        return self.link.ask(self.set_name, task.kind, vars(task), task.restore)

    def _generation(self, kind: str, **fields: object) -> Future[Generation]:
        return self.link.ask(self.set_name, kind, fields, Generation.restore)

    def replay(self, request: Fingerprint) -> Generation | None:
        return self._generation(_REPLAY, request=request.parts).result()

    def record(self, request: Fingerprint, made: Generation) -> Generation:
        return self._generation(_RECORD, request=request.parts, made=vars(made)).result()
