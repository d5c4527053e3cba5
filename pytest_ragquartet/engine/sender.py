"""Gets one sound judgement out of a judge, trying again where that can help."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager

from pytest_ragquartet.engine.meter import Meter
from pytest_ragquartet.errors import BadReply, JudgeBusy, JudgeUnavailable, RowError
from pytest_ragquartet.judgements import Task
from pytest_ragquartet.protocols import Judge
from pytest_ragquartet.store.cache import Entry
from pytest_ragquartet.text import raised

TRIES = 5
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
# After this many requests in a row used up their tries on a busy server, it counts as down.
_OUTAGE = 3

Surroundings = Callable[[], AbstractContextManager[object]]


class Sender:
    def __init__(self, judge: Judge, meter: Meter, surroundings: Surroundings) -> None:
        """`surroundings` is entered while the judge starts."""
        self.judge = judge
        self._meter = meter
        self._surroundings = surroundings
        self._started = False
        self._unanswered = 0
        self._stopped: str | None = None

    def stop(self, reason: JudgeUnavailable) -> None:
        self._stopped = str(reason)

    async def ask(self, task: Task) -> Entry:
        if self._stopped:
            raise JudgeUnavailable(self._stopped)
        try:
            self._start()
            return await self._keep_trying(task)
        except RowError:
            raise
        except (Exception, SystemExit) as error:
            raise RowError(raised(f"The judge {self.judge.name}", error)) from None

    def _start(self) -> None:
        if self._started:
            return
        try:
            with self._surroundings():
                self.judge.start()
        except RowError as error:
            raise JudgeUnavailable(str(error)) from None
        except (Exception, SystemExit) as error:
            raise JudgeUnavailable(raised(f"Starting the judge {self.judge.name}", error)) from None
        self._started = True

    async def _keep_trying(self, task: Task) -> Entry:
        for attempt in range(TRIES):
            try:
                return await self._try_once(task, attempt)
            except (BadReply, JudgeBusy) as error:
                fault = error
            if isinstance(fault, JudgeBusy) and attempt + 1 < TRIES:
                pause = (
                    _FIRST_PAUSE * 2**attempt if fault.retry_after is None else fault.retry_after
                )
                await asyncio.sleep(min(pause, _LONGEST_PAUSE))
        self._unanswered += isinstance(fault, JudgeBusy)
        kind = JudgeUnavailable if self._unanswered >= _OUTAGE else RowError
        raise kind(
            f"The judge {self.judge.name} gave no usable reply in {TRIES} tries: {fault}.\n"
            "Nothing was cached for this request, so the next run asks again."
        )

    async def _try_once(self, task: Task, attempt: int) -> Entry:
        self._meter.add(requests=1)
        reply = await self.judge.send(task, min(4_000 << attempt, 16_000))
        self._unanswered = 0
        self._meter.add(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
        return Entry(task.accept(self.judge.parse(task, reply)), reply.official)

    async def close(self) -> None:
        if self._started:
            await self.judge.close()
