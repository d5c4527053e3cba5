"""Under xdist the controller does all the judging, and each worker asks it over a channel.

So there is one cache, one budget and one concurrency limit, wherever the workers run.
"""

import itertools
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import asdict
from functools import partial
from types import SimpleNamespace
from typing import Any

from pytest_ragquartet.engine.judging import Answer, Answerer
from pytest_ragquartet.engine.loop import BackgroundLoop
from pytest_ragquartet.errors import NotAsked, RowError, RunStopped
from pytest_ragquartet.judgements import CheckClaims, Judgement, ReadAnswer, Task
from pytest_ragquartet.session import internals
from pytest_ragquartet.text import raised

_TASKS: Mapping[str, type[Task]] = {task.kind: task for task in (ReadAnswer, CheckClaims)}
_FAULTS = {fault.__name__: fault for fault in (NotAsked, RunStopped)}


class _Line:
    def __init__(self, channel: Any, loop: BackgroundLoop) -> None:
        internals.make_thread_safe(channel)
        self._channel = channel
        self._loop = loop

    def send(self, *message: object) -> None:
        # Never from execnet's receiving thread: two of them, each blocked writing, would deadlock.
        self._loop.call_soon(lambda: self._send(message))

    def _send(self, message: object) -> None:
        try:
            self._channel.send(message)
        except OSError:
            # The other process has gone, which xdist reports.
            return


def serve(channel: Any, answerers: Mapping[str, Answerer], loop: BackgroundLoop) -> None:
    """On the controller: answer one worker's tasks. `answerers` are by golden set."""
    line = _Line(channel, loop)

    def reply(number: int, answer: Answer | BaseException) -> None:
        if isinstance(answer, Future):
            if not answer.done():
                answer.add_done_callback(lambda done: reply(number, done))
            elif not answer.cancelled():
                reply(number, answer.exception() or answer.result())
        elif isinstance(answer, BaseException):
            said = str(answer) if isinstance(answer, RowError) else raised("Judging", answer)
            line.send(number, type(answer).__name__, said)
        else:
            line.send(number, None, asdict(answer))

    def receive(message: tuple[int, str, str, dict[str, Any]]) -> None:
        number, set_name, kind, fields = message
        try:
            reply(number, answerers[set_name].submit(_TASKS[kind](**fields)))
        except Exception as error:
            # The worker would wait for ever.
            reply(number, error)

    channel.setcallback(receive)


class ControllerLink:
    """On a worker: the way to the controller's judges."""

    def __init__(self, channel: Any, loop: BackgroundLoop) -> None:
        self._line = _Line(channel, loop)
        self._numbers = itertools.count()
        self._open: dict[int, tuple[Task, Future[Judgement]]] = {}
        channel.setcallback(self._receive, endmarker=None)

    def _submit(self, set_name: str, task: Task) -> Answer:
        number, answer = next(self._numbers), Future[Judgement]()
        self._open[number] = task, answer
        self._line.send(number, set_name, task.kind, vars(task))
        return answer

    def for_set(self, set_name: str) -> Answerer:
        return SimpleNamespace(submit=partial(self._submit, set_name))

    def _receive(self, message: tuple[int, str | None, Any] | None) -> None:
        if message is None:
            while self._open:
                self._open.popitem()[1][1].set_exception(RunStopped("The controller has gone."))
            return
        number, fault, content = message
        task, answer = self._open.pop(number)
        if fault is None:
            answer.set_result(task.restore(content))
        else:
            answer.set_exception(_FAULTS.get(fault, RowError)(content))
