"""Answers each task once: from this run, from the cache, or from the judge."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, Protocol

from pytest_ragquartet.engine.loop import BackgroundLoop
from pytest_ragquartet.engine.meter import Meter
from pytest_ragquartet.engine.sender import Sender
from pytest_ragquartet.errors import CacheMiss, JudgeUnavailable, NotAsked, RowError, RunStopped
from pytest_ragquartet.judgements import TASKS, Judgement, Task
from pytest_ragquartet.model import JudgeVersion
from pytest_ragquartet.protocols import Judge
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.cache import ReplyCache
from pytest_ragquartet.store.keys import Fingerprint
from pytest_ragquartet.text import digest, raised

Surroundings = Callable[[], AbstractContextManager[object]]
# What is known already comes without a future, which keeps a cached run on one thread.
Answer = Judgement | RowError | Future[Judgement]


class Answerer(Protocol):
    def submit(self, task: Task) -> Answer: ...


def _recipe_digests(judge: Judge) -> dict[str, str]:
    return {kind: digest(judge.recipe(kind)) for kind in TASKS}


def version_of(judge: Judge, settings: Settings) -> JudgeVersion:
    return JudgeVersion(judge.name, digest([settings.judge_label, _recipe_digests(judge)])[:8])


class Judging:
    def __init__(
        self,
        sender: Sender,
        cache: ReplyCache,
        settings: Settings,
        meter: Meter,
        loop: BackgroundLoop,
        surroundings: Surroundings,
    ) -> None:
        """`surroundings` is entered while the judge starts, on the thread that had the miss."""
        self.sender = sender
        self.started = False
        self._cache = cache
        self._settings = settings
        self._meter = meter
        self._loop = loop
        self._surroundings = surroundings
        self._recipes = _recipe_digests(sender.judge)
        self._start_fault: RowError | None = None
        self._answers: dict[str, Answer] = {}
        self._lock = threading.Lock()

    def submit(self, task: Task, sample: int = 0) -> Answer:
        name, label = self.sender.judge.name, self._settings.judge_label
        request = Fingerprint.of(task, name, label, self._recipes[task.kind], sample)
        with self._lock:
            if request.key not in self._answers:
                try:
                    self._answers[request.key] = self._answer(request, task)
                except RowError as fault:
                    self._answers[request.key] = fault.again()
            return self._answers[request.key]

    def release(self) -> None:
        self._answers.clear()

    def _answer(self, request: Fingerprint, task: Task) -> Answer:
        mode = self._settings.cache_mode
        restore: Callable[[Any], Judgement] = task.restore
        if mode in ("auto", "replay") and (entry := self._cache.get(request, restore)):
            self._meter.add(cache_hits=1, unofficial=not entry.official)
            return entry.reply
        if self._settings.dry_run:
            self.sender.billing.quote(task)
            return NotAsked()
        if mode == "replay":
            cause = self._cache.why_missed(request) or "it was never recorded"
            missing = f"reply from {self.sender.judge.name}"
            return CacheMiss.of(missing, cause, self._settings.cache_dir)
        if not self.started and not self._start_fault:
            self._start_fault = self._start()
        return self._start_fault or self._loop.submit(self._ask(request, task))

    def _start(self) -> RowError | None:
        judge = self.sender.judge
        try:
            with self._surroundings():
                judge.start()
                self.started = True
            if self._settings.cache_mode != "off":
                self._cache.check_writable()
        except RowError as fault:
            return fault.again()
        except (Exception, SystemExit) as error:
            return JudgeUnavailable(raised(f"Starting the judge {judge.name}", error))
        return None

    async def _ask(self, request: Fingerprint, task: Task) -> Judgement:
        entry = await self.sender.ask(task)
        self._meter.add(unofficial=not entry.official)
        if self._settings.cache_mode != "off":
            try:
                self._cache.put(request, entry)
            except RunStopped as reason:
                self.sender.admission.close(reason)
                raise
            self._meter.add(cache_writes=1)
        return entry.reply
