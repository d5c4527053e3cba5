"""Gets each task's result once: from this run, from the cache or from the judge."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pytest_ragquartet.engine.requests.cost import Budget
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
from pytest_ragquartet.engine.requests.sender import Sender
from pytest_ragquartet.errors import CacheMiss, JudgeUnavailable, NotAsked, RowError, RunStopped
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.judgements import TASKS, Judgement, Task
from pytest_ragquartet.protocols import Judge
from pytest_ragquartet.recording import recorder
from pytest_ragquartet.recording.recorder import Recorder, Recordings
from pytest_ragquartet.results import JudgeVersion
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.cache import Fingerprint, Pruned, ReplyCache
from pytest_ragquartet.tracebacks import raised
from pytest_ragquartet.usage import Meter

StartContext = Callable[[], AbstractContextManager[object]]
# What is known already comes without a future, which keeps a cached run on one thread.
Answer = Judgement | RowError | Future[Judgement]


class TaskRunner(Protocol):
    def submit(self, task: Task) -> Answer: ...


def _recipe_digests(judge: Judge) -> dict[str, str]:
    return {kind: digest(judge.recipe(kind)) for kind in TASKS}


def version_of(judge: Judge, settings: Settings) -> JudgeVersion:
    return JudgeVersion(judge.name, digest([settings.judge_label, _recipe_digests(judge)])[:8])


class CachedJudge:
    def __init__(
        self,
        sender: Sender,
        cache: ReplyCache,
        settings: Settings,
        meter: Meter,
        loop: BackgroundLoop,
        start_context: StartContext,
    ) -> None:
        """`start_context` is entered while the judge starts, on the thread that had the miss."""
        self.sender = sender
        self.started = False
        self._cache = cache
        self._settings = settings
        self._meter = meter
        self._loop = loop
        self._start_context = start_context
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
            with self._start_context():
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
                self.sender.limiter.close(reason)
                raise
            self._meter.add(cache_writes=1)
        return entry.reply


class ProjectServices(NamedTuple):
    """Where the rows of one project get verdicts and recorded answers."""

    task_runner: TaskRunner
    recorder: Recorder


class JudgeService:
    def __init__(
        self,
        judges: Iterable[tuple[Judge, Settings]],
        loop: BackgroundLoop,
        start_context: StartContext,
    ) -> None:
        projects = {settings.folder: (judge, settings) for judge, settings in judges}
        budget = Budget(min(settings.budget for _, settings in projects.values()))
        self.meter = Meter()
        self._loop = loop
        self._projects = list(projects.values())
        self._caches = {each.cache_path: ReplyCache(each.cache_path) for _, each in self._projects}
        self._judging: dict[Path, CachedJudge] = {}
        self._recordings: dict[Path, Recordings] = {}
        for folder, (judge, settings) in projects.items():
            sender = Sender(judge, settings, budget, self.meter)
            cache = self._caches[settings.cache_path]
            self._judging[folder] = CachedJudge(
                sender, cache, settings, self.meter, loop, start_context
            )
            self._recordings[folder] = Recordings(cache, settings, self.meter)

    def judging(self, settings: Settings) -> CachedJudge:
        return self._judging[settings.folder]

    def desk(self, settings: Settings) -> ProjectServices:
        return ProjectServices(self.judging(settings), self._recordings[settings.folder])

    def prune(self) -> dict[Path, Pruned]:
        """Another judge's entries stay, and so do recorded answers if this run asked for none."""

        def is_ours(folder: Path, request: Mapping[str, Any]) -> bool:
            users = [project for project in self._projects if project[1].cache_path == folder]
            if request.get("task") == recorder.KIND:
                return any(self._recordings[settings.folder].was_asked for _, settings in users)
            asked = request.get("judge"), request.get("judge_label")
            return any(asked == (judge.name, settings.judge_label) for judge, settings in users)

        return {path: cache.prune(partial(is_ours, path)) for path, cache in self._caches.items()}

    def drain(self, grace: float) -> None:
        """Send nothing more. What is in flight is paid for, so it gets `grace` seconds to come."""

        async def wind_down() -> None:
            for judging in self._judging.values():
                judging.sender.limiter.close(JudgeUnavailable("The run has ended."))
            if pending := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(pending, timeout=grace)
                for task in pending:
                    task.cancel()
                await asyncio.gather(*pending, return_exceptions=True)

        self._loop.submit(wind_down()).result()

    def close(self) -> None:
        self.drain(grace=0)
        for judging in self._judging.values():
            if judging.started:
                self._loop.submit(judging.sender.judge.close()).result()
            judging.release()
