"""Answers each task once: from this run, from the cache, or from the judge."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Protocol

from pytest_ragquartet.engine.loop import BackgroundLoop
from pytest_ragquartet.engine.meter import Meter
from pytest_ragquartet.engine.sender import Sender
from pytest_ragquartet.errors import JudgeUnavailable, NotAsked, RowError, RunStopped
from pytest_ragquartet.judgements import CheckClaims, Judgement, ReadAnswer, Task
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.cache import ReplyCache
from pytest_ragquartet.store.keys import Fingerprint
from pytest_ragquartet.text import digest, raised

Surroundings = Callable[[], AbstractContextManager[object]]
# What is known already comes without a future, which keeps a cached run on one thread.
Answer = Judgement | RowError | Future[Judgement]


class Answerer(Protocol):
    def submit(self, task: Task) -> Answer: ...


class Judging:
    def __init__(
        self,
        sender: Sender,
        settings: Settings,
        meter: Meter,
        loop: BackgroundLoop,
        surroundings: Surroundings,
    ) -> None:
        """`surroundings` is entered while the judge starts, on the thread that had the miss."""
        self.sender = sender
        self.started = False
        self._cache = ReplyCache(settings.cache_path)
        self._settings = settings
        self._meter = meter
        self._loop = loop
        self._surroundings = surroundings
        self._recipes = {
            kind: digest(sender.judge.recipe(kind)) for kind in (ReadAnswer.kind, CheckClaims.kind)
        }
        self._start_fault: RowError | None = None
        self._answers: dict[str, Answer] = {}
        self._lock = threading.Lock()

    def submit(self, task: Task) -> Answer:
        name, label = self.sender.judge.name, self._settings.judge_label
        request = Fingerprint.of(task, name, label, self._recipes[task.kind])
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
        if mode in ("auto", "replay") and (entry := self._cache.get(request, task)):
            self._meter.add(cache_hits=1, unofficial=not entry.official)
            return entry.judgement
        if self._settings.dry_run:
            self.sender.billing.quote(task)
            return NotAsked()
        if mode == "replay":
            return RowError(self._explain_miss(request))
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
        return entry.judgement

    def _explain_miss(self, request: Fingerprint) -> str:
        if changed := self._cache.changed_inputs(request):
            cause = f"the {' and the '.join(changed)} changed since it was recorded"
        else:
            cause = "it was never recorded"
        return (
            f"The cache has no reply from {self.sender.judge.name} for this row: {cause}.\n"
            "To record it, run the same pytest command with --rag-cache=auto, then commit "
            f"{self._settings.cache_dir}."
        )
