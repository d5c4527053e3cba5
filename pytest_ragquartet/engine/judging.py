"""Answers each task once: from this run, from the cache, or from the judge."""

import asyncio
from pathlib import Path
from typing import overload

from pytest_ragquartet.engine.meter import Meter
from pytest_ragquartet.engine.sender import Sender
from pytest_ragquartet.errors import JudgeUnavailable, RowError
from pytest_ragquartet.judgements import (
    CheckClaims,
    Judgement,
    ReadAnswer,
    Reading,
    Rulings,
    Task,
)
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.cache import Entry, ReplyCache
from pytest_ragquartet.store.keys import Fingerprint
from pytest_ragquartet.text import digest


class Judging:
    def __init__(
        self, sender: Sender, settings: Settings, meter: Meter, peers: Path | None = None
    ) -> None:
        """`peers` is a folder in which the processes of one run share their replies."""
        self.sender = sender
        self.cache = ReplyCache(settings.cache_path)
        self._settings = settings
        self._meter = meter
        self._peers = peers
        self._recipes = {
            kind: digest(sender.judge.recipe(kind)) for kind in (ReadAnswer.kind, CheckClaims.kind)
        }
        self._answers: dict[str, asyncio.Task[Judgement]] = {}

    @overload
    async def judge(self, task: ReadAnswer) -> Reading: ...
    @overload
    async def judge(self, task: CheckClaims) -> Rulings: ...
    async def judge(self, task: Task) -> Judgement:
        name, label = self.sender.judge.name, self._settings.judge_label
        request = Fingerprint.of(task, name, label, self._recipes[task.kind])
        if request.key not in self._answers:
            self._answers[request.key] = asyncio.create_task(self._answer(request, task))
        return await self._answers[request.key]

    async def _answer(self, request: Fingerprint, task: Task) -> Judgement:
        mode = self._settings.cache_mode
        if mode in ("auto", "replay") and (entry := self.cache.get(request, task)):
            self._meter.add(cache_hits=1, unofficial=not entry.official)
            return entry.judgement
        if mode == "replay":
            raise RowError(self._explain_miss(request))
        try:
            if self._peers is None:
                return (await self._ask(request, task)).judgement
            return (await self._ask_unless_a_peer_has(request, task, self._peers)).judgement
        except JudgeUnavailable as reason:
            self.sender.stop(reason)
            raise

    async def _ask(self, request: Fingerprint, task: Task) -> Entry:
        entry = await self.sender.ask(task)
        self._meter.add(unofficial=not entry.official)
        if self._settings.cache_mode != "off":
            self.cache.put(request, entry)
            self._meter.add(cache_writes=1)
        return entry

    async def _ask_unless_a_peer_has(self, request: Fingerprint, task: Task, peers: Path) -> Entry:
        from filelock import AsyncFileLock

        # Projects in one run have a cache each, and each must get its copy of a reply.
        folder = peers / digest(str(self.cache.folder))[:8]
        async with AsyncFileLock(folder / f"{request.key}.lock", run_in_executor=False):
            shared = ReplyCache(folder)
            if (entry := shared.get(request, task)) is None:
                entry = await self._ask(request, task)
                shared.put(request, entry)
            return entry

    def _explain_miss(self, request: Fingerprint) -> str:
        if changed := self.cache.changed_inputs(request):
            cause = f"the {' and the '.join(changed)} changed since it was recorded"
        else:
            cause = "it was never recorded"
        return (
            f"The cache has no reply from {self.sender.judge.name} for this row: {cause}.\n"
            "To record it, run the same pytest command with --rag-cache=auto, then commit "
            f"{self._settings.cache_dir}."
        )
