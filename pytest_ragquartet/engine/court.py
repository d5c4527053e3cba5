"""All the judging of one run: a judge for each project, under one budget."""

import asyncio
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pytest_ragquartet.engine.budget import Budget
from pytest_ragquartet.engine.judging import Answerer, Judging, Surroundings
from pytest_ragquartet.engine.loop import BackgroundLoop
from pytest_ragquartet.engine.meter import Meter
from pytest_ragquartet.engine.recordings import Recorder, Recordings
from pytest_ragquartet.engine.sender import Sender
from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.protocols import Judge
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store import generations
from pytest_ragquartet.store.cache import Pruned, ReplyCache


class Desk(NamedTuple):
    """Where the rows of one project get verdicts and recorded answers."""

    answerer: Answerer
    recorder: Recorder


class Court:
    def __init__(
        self,
        judges: Iterable[tuple[Judge, Settings]],
        loop: BackgroundLoop,
        surroundings: Surroundings,
    ) -> None:
        projects = {settings.folder: (judge, settings) for judge, settings in judges}
        budget = Budget(min(settings.budget for _, settings in projects.values()))
        self.meter = Meter()
        self._loop = loop
        self._projects = list(projects.values())
        self._caches = {each.cache_path: ReplyCache(each.cache_path) for _, each in self._projects}
        self._judging: dict[Path, Judging] = {}
        self._recordings: dict[Path, Recordings] = {}
        for folder, (judge, settings) in projects.items():
            sender = Sender(judge, settings, budget, self.meter)
            cache = self._caches[settings.cache_path]
            self._judging[folder] = Judging(sender, cache, settings, self.meter, loop, surroundings)
            self._recordings[folder] = Recordings(cache, settings, self.meter)

    def judging(self, settings: Settings) -> Judging:
        return self._judging[settings.folder]

    def desk(self, settings: Settings) -> Desk:
        return Desk(self.judging(settings), self._recordings[settings.folder])

    def prune(self) -> dict[Path, Pruned]:
        """Another judge's entries stay, and so do recorded answers if this run asked for none."""

        def is_ours(folder: Path, request: Mapping[str, Any]) -> bool:
            users = [project for project in self._projects if project[1].cache_path == folder]
            if request.get("task") == generations.KIND:
                return any(self._recordings[settings.folder].was_asked for _, settings in users)
            asked = request.get("judge"), request.get("judge_label")
            return any(asked == (judge.name, settings.judge_label) for judge, settings in users)

        return {path: cache.prune(partial(is_ours, path)) for path, cache in self._caches.items()}

    def adjourn(self, grace: float) -> None:
        """Send nothing more. What is in flight is paid for, so it gets `grace` seconds to come."""

        async def wind_down() -> None:
            for judging in self._judging.values():
                judging.sender.admission.close(JudgeUnavailable("The run has ended."))
            if pending := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(pending, timeout=grace)
                for task in pending:
                    task.cancel()
                await asyncio.gather(*pending, return_exceptions=True)

        self._loop.submit(wind_down()).result()

    def close(self) -> None:
        self.adjourn(grace=0)
        for judging in self._judging.values():
            if judging.started:
                self._loop.submit(judging.sender.judge.close()).result()
            judging.release()
