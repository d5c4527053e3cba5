"""Gets each task's result once: from this run, from the cache or from the judge."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from pytest_ragquartet.baseline_row import JudgeVersion
from pytest_ragquartet.engine.requests.cost import Budget
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
from pytest_ragquartet.engine.requests.sender import Sender
from pytest_ragquartet.errors import CacheMiss, JudgeUnavailable, NotAsked, RowError, RunStopped
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.judges.llm.judge import LlmJudge
from pytest_ragquartet.model import Case
from pytest_ragquartet.protocols import Judge, Metric, traits_of
from pytest_ragquartet.recording import recorder
from pytest_ragquartet.recording.recorder import Recorder, Recordings
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.cache import Fingerprint, Pruned, ReplyCache
from pytest_ragquartet.tasks import CORE_TASKS, Task
from pytest_ragquartet.tracebacks import raised
from pytest_ragquartet.usage import Meter

StartContext = Callable[[], AbstractContextManager[object]]
R = TypeVar("R")
# A result that is already known comes without a future, so a cached run stays on one thread.
TaskResult: TypeAlias = R | RowError | Future[R]


class TaskRunner(Protocol):
    def submit(self, task: Task[R]) -> TaskResult[R]: ...


def _recipe_digest(judge: Judge, task_type: type[Task[Any]]) -> str | None:
    """None if the judge cannot answer such a task."""
    traits = traits_of(judge)
    if not traits.can_answer(task_type):
        return None
    recipe = judge.recipe(task_type.kind)
    return digest({**task_type.recipe(), **recipe} if traits.uses_prompts else recipe)


def _options_digest(judge: Judge, settings: Settings) -> dict[str, str]:
    """For each setting that changes what an LLM judge is sent, if it is set."""
    if not isinstance(judge, LlmJudge):
        return {}
    given = {"judge_options": settings.judge_options, "judge_notes": settings.judge_notes_text}
    return {name: digest(value) for name, value in given.items() if value}


def judge_version(
    judge: Judge, settings: Settings, metrics: Iterable[Metric], cases: Sequence[Case]
) -> JudgeVersion | None:
    """None if no metric is judged on any case."""

    def version(task_types: Iterable[type[Task[Any]]], own: str = "") -> str:
        recipes = {each.kind: _recipe_digest(judge, each) for each in task_types}
        options = _options_digest(judge, settings).values()
        return digest([settings.judge_label, recipes, *options, *filter(None, [own])])[:8]

    judged = {
        m.name: version(m.task_types, m.version) for m in metrics if any(map(m.is_judged, cases))
    }
    return JudgeVersion(judge.name, version(CORE_TASKS), judged) if judged else None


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
        self.started = self.is_starting = False
        # How many requests were handed to the sender, and how many of them have ended.
        self.asked = self.ended = 0
        self._cache = cache
        self._settings = settings
        if isinstance(sender.judge, LlmJudge):
            sender.judge.options = settings.judge_options
            sender.judge.notes = redacted(settings.judge_notes_text)
        self._meter = meter
        self._loop = loop
        self._start_context = start_context
        self._options = _options_digest(sender.judge, settings)
        self._recipes: dict[type[Task[Any]], str | None] = {}
        self._start_fault: RowError | None = None
        # What the cache cannot give again: requests under way, faults, and results not stored.
        self._results: dict[str, TaskResult[Any]] = {}
        self._lock = threading.Lock()

    def submit(self, task: Task[R], sample: int = 0) -> TaskResult[R]:
        """`sample` tells repeats of one task apart, so that each gets its own reply."""
        name, label = self.sender.judge.name, self._settings.judge_label
        if type(task) not in self._recipes:
            self._recipes[type(task)] = _recipe_digest(self.sender.judge, type(task))
        if (recipe := self._recipes[type(task)]) is None:
            return RowError(
                f'The judge {name} cannot answer the task "{task.kind}".\n'
                'Choose another judge, or leave the metric that asks it out of "metrics". '
                f"In an InProcessJudge of your own, add the method {task.kind}(self, task)."
            )
        request = Fingerprint.of(task, name, label, recipe, sample)
        if self._options:
            request = Fingerprint.from_parts({**request.parts, **self._options})
        with self._lock:
            if request.key in self._results:
                return self._results[request.key]
            try:
                result = self._result(request, task)
            except RowError as fault:
                result = fault.again()
            except Exception as error:
                result = RowError(raised(f"The task {task.kind}", error))
            if isinstance(result, Future | RowError):
                self._results[request.key] = result
            return result

    def release(self) -> None:
        self._results.clear()

    def _result(self, request: Fingerprint, task: Task[R]) -> TaskResult[R]:
        mode, is_repeat = self._settings.cache_mode, self._cache.was_used(request)
        if mode in ("auto", "replay") and (entry := self._cache.get(request, task.restore)):
            if not is_repeat:
                self._meter.add(cache_hits=1, unofficial=not entry.official)
            self.sender.working_kinds.add(task.kind)
            return entry.reply
        if self._settings.dry_run:
            self.sender.billing.count_unsent(task)
            return NotAsked()
        if mode == "replay":
            cause = self._cache.why_missed(request) or "it was never recorded"
            missing = f"reply from {self.sender.judge.name}"
            return CacheMiss.of(missing, cause, self._settings.cache_dir)
        if not self.started and not self._start_fault:
            self.is_starting = True
            self._start_fault = self._start()
            self.is_starting = False
        if self._start_fault:
            return self._start_fault
        self.asked += 1
        return self._loop.submit(self._ask(request, task))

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

    async def _ask(self, request: Fingerprint, task: Task[R]) -> R:
        # As the cache will hold it, so that a replay asks the same next question.
        try:
            entry = redacted(await self.sender.ask(task))
        finally:
            self.ended += 1
        self._meter.add(unofficial=not entry.official)
        if self._settings.cache_mode != "off":
            try:
                self._cache.put(request, entry)
            except RunStopped as reason:
                self.sender.limiter.close(reason)
                raise
            self._meter.add(cache_writes=1)
        # Not in a refresh, where another worker may replace the file.
        if self._settings.cache_mode == "auto":
            with self._lock:
                self._results.pop(request.key, None)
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
        self._judges: dict[Path, CachedJudge] = {}
        self._recordings: dict[Path, Recordings] = {}
        for folder, (judge, settings) in projects.items():
            sender = Sender(judge, settings, budget, self.meter)
            cache = self._caches[settings.cache_path]
            self._judges[folder] = CachedJudge(
                sender, cache, settings, self.meter, loop, start_context
            )
            self._recordings[folder] = Recordings(cache, settings, self.meter)

    def cached_judge(self, settings: Settings) -> CachedJudge:
        return self._judges[settings.folder]

    def services(self, settings: Settings) -> ProjectServices:
        return ProjectServices(self.cached_judge(settings), self._recordings[settings.folder])

    def awaited(self) -> str | None:
        """In words: the judge that is at work, if one is."""
        for each in self._judges.values():
            name = f"the judge {each.sender.judge.name}"
            if each.is_starting:
                return f"{name} to start"
            if each.ended < each.asked:
                return f"{name}: {each.ended} of {each.asked} requests so far have ended"
        return None

    def prune(self) -> dict[Path, Pruned]:
        """Remove unused entries. Keep other judges', and recorded answers if none was asked for."""

        def is_ours(folder: Path, request: Mapping[str, Any]) -> bool:
            users = [project for project in self._projects if project[1].cache_path == folder]
            if request.get("task") == recorder.KIND:
                return any(self._recordings[settings.folder].was_asked for _, settings in users)
            asked = request.get("judge"), request.get("judge_label")
            return any(asked == (judge.name, settings.judge_label) for judge, settings in users)

        return {path: cache.prune(partial(is_ours, path)) for path, cache in self._caches.items()}

    def drain(self, grace: float) -> None:
        """Stop sending. Wait `grace` seconds for requests in flight, since they are paid for."""

        async def finish() -> None:
            for cached in self._judges.values():
                cached.sender.limiter.close(JudgeUnavailable("The run has ended."))
            if pending := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(pending, timeout=grace)
                for task in pending:
                    task.cancel()
                await asyncio.gather(*pending, return_exceptions=True)

        self._loop.submit(finish()).result()

    def close(self) -> None:
        self.drain(grace=0)
        for cached in self._judges.values():
            if cached.started:
                self._loop.submit(cached.sender.judge.close()).result()
            cached.release()


@contextmanager
def service_of(judge: Judge, settings: Settings) -> Iterator[JudgeService]:
    """For a command that has one judge, and no other use for an event loop."""
    with (
        closing(BackgroundLoop()) as loop,
        closing(JudgeService([(judge, settings)], loop, nullcontext)) as service,
    ):
        yield service
