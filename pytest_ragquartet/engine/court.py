"""All the judging of one run: a judge for each project, under one budget."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from pytest_ragquartet.engine.budget import Budget
from pytest_ragquartet.engine.judging import Judging, Surroundings
from pytest_ragquartet.engine.loop import BackgroundLoop
from pytest_ragquartet.engine.meter import Meter
from pytest_ragquartet.engine.sender import Sender
from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.protocols import Judge
from pytest_ragquartet.settings import Settings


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
        self._judging: dict[Path, Judging] = {}
        for folder, (judge, settings) in projects.items():
            sender = Sender(judge, settings, budget, self.meter)
            self._judging[folder] = Judging(sender, settings, self.meter, loop, surroundings)

    def judging(self, settings: Settings) -> Judging:
        return self._judging[settings.folder]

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
