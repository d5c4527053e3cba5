"""Notes the event loop of each async fixture behind a pipeline, so that it can run on that loop."""

import asyncio
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Generator, Iterable
from contextlib import aclosing, suppress
from types import MethodType
from typing import Any

import pytest

from pytest_ragquartet.session import compat

__tracebackhide__ = True


class FixtureLoops:
    def __init__(self) -> None:
        self.watched: set[str] = set()
        self._loops: dict[str, asyncio.AbstractEventLoop] = {}

    def loop_of(self, fixture_names: Iterable[str]) -> asyncio.AbstractEventLoop | None:
        loops = (self._loops[name] for name in fixture_names if name in self._loops)
        return next((loop for loop in loops if not loop.is_closed()), None)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any]
    ) -> Generator[None, object, object]:
        # pytest-asyncio and anyio do not expose their loop. Only the fixture's body sees it.
        name, function = fixturedef.argname, fixturedef.func
        if name not in self.watched or not (
            inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        ):
            return (yield)
        with compat.replaced_function(fixturedef, self._noting_the_loop(name, function)):
            return (yield)

    def _noting_the_loop(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        if isinstance(function, MethodType):
            return MethodType(self._noting_the_loop(name, function.__func__), function.__self__)

        def note() -> None:
            # Under trio there is no asyncio loop to note.
            with suppress(RuntimeError):
                self._loops[name] = asyncio.get_running_loop()

        async def returning(*args: Any, **kwargs: Any) -> object:
            note()
            return await function(*args, **kwargs)

        async def yielding(*args: Any, **kwargs: Any) -> AsyncIterator[object]:
            note()
            async with aclosing(function(*args, **kwargs)) as values:
                async for value in values:
                    yield value

        wrapper = yielding if inspect.isasyncgenfunction(function) else returning
        return functools.wraps(function)(wrapper)
