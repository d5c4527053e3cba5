"""Calls the user's pipeline, sync or async, for one row."""

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.pipelines.output import as_output
from pytest_ragquartet.text import raised


class PipelineCaller:
    """Everything runs on the calling thread, since pipelines hold things like sqlite handles."""

    def __init__(self) -> None:
        # One loop for all rows: async clients keep connections between calls. With a factory,
        # the runner leaves the thread's current loop alone.
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)

    def call(
        self, pipeline: object, case: Case, loop: asyncio.AbstractEventLoop | None = None
    ) -> RagOutput:
        """`loop` is the one that the pipeline was made on, if it was made on one."""
        if not callable(pipeline):
            raise RowError(
                f"The rag_pipeline fixture gave a value of type {type(pipeline).__name__}.\n"
                "It must return a function that takes the question."
            )
        try:
            returned = pipeline(case.question, **_optional_arguments(pipeline, case))
            if inspect.isawaitable(returned):
                returned = self._wait_for(returned, loop)
        except RowError:
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            raise RowError(raised("The pipeline", error)) from None
        return as_output(returned)

    def _wait_for(self, pending: Awaitable[Any], loop: asyncio.AbstractEventLoop | None) -> object:
        async def result() -> object:
            return await pending

        if loop is not None:
            return loop.run_until_complete(result())
        return self._runner.run(result(), context=contextvars.copy_context())

    def close(self) -> None:
        self._runner.close()


def _optional_arguments(pipeline: Callable[..., object], case: Case) -> dict[str, object]:
    offered = {"case": case, "history": [dict(turn) for turn in case.history]}
    wanted = inspect.signature(pipeline).parameters
    return {name: value for name, value in offered.items() if name in wanted}
