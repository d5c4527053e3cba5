"""Every use of the private API of pytest and xdist. A new release of either can break only this."""

import contextlib
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.fixtures import FixtureFunctionDefinition

from pytest_ragquartet.tracebacks import is_installed


@contextlib.contextmanager
def without_assert_rewriting(config: pytest.Config) -> Iterator[None]:
    """pytest would compile our modules again on each run where it cannot store the result."""
    rewriter: object = config.pluginmanager.rewrite_hook
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "meta_path", [each for each in sys.meta_path if each is not rewriter])
        yield


def without_capture(config: pytest.Config) -> contextlib.AbstractContextManager[object]:
    capture = config.pluginmanager.get_plugin("capturemanager")
    return capture.global_and_fixture_disabled() if capture else contextlib.nullcontext()


def load_conftests(config: pytest.Config, folder: Path) -> None:
    config.pluginmanager._loadconftestmodules(
        folder,
        config.getoption("importmode"),
        config.rootpath,
        consider_namespace_packages=config.getini("consider_namespace_packages"),
    )


def folders_down_to(config: pytest.Config, folder: Path) -> list[Path]:
    """The folders whose conftests apply in `folder`, outermost first."""
    above = [path for path in folder.parents if config.pluginmanager._is_in_confcutdir(path)]
    return [*reversed(above), folder]


def collectors_of_argument(session: pytest.Session, path: Path) -> object:
    """What plugins would collect from `path`, before the session has read its arguments."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vars(session), "isinitpath", lambda *_, **__: True)
        return session.gethookproxy(path).pytest_collect_file(file_path=path, parent=session)


def count_tests(session: pytest.Session, added: int) -> None:
    """Correct pytest's count of tests, when we add a suite check or drop a built-in item."""
    session.testscollected += max(added, 0)
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if terminal is not None and added < 0:
        terminal._numcollected += added


def fixture_definitions(item: pytest.Function) -> Mapping[str, Sequence[pytest.FixtureDef[Any]]]:
    definitions = item._fixtureinfo.name2fixturedefs
    return {name: definitions[name] for name in item.fixturenames if definitions.get(name)}


def is_autouse(fixture: pytest.FixtureDef[Any]) -> bool:
    return fixture._autouse


def is_plain_parameter(fixture: pytest.FixtureDef[Any]) -> bool:
    """`parametrize` passes values through fixtures that it makes."""
    return fixture.func.__name__ == "get_direct_param_fixture_func"


def is_from_pytest(function: Callable[..., Any]) -> bool:
    """Whether pytest or a plugin defines it, and it runs none of the user's code."""
    module = function.__module__
    if module.startswith(("_pytest.", "pytest_ragquartet.", "anyio.")):
        return not calls_users_setup(function)
    # A project may have a file such as pytest_fixtures.py.
    file = getattr(sys.modules.get(module), "__file__", None)
    return module.startswith("pytest_") and (file is None or is_installed(Path(file)))


def calls_users_setup(function: Callable[..., Any]) -> bool:
    """pytest calls `setup_method`, `setup_module` and the like from fixtures that it makes."""
    return getattr(function, "__name__", "").startswith("xunit_setup_")


def fixture_label(name: str) -> str:
    """The name as the user knows it."""
    return re.sub(r"^_xunit_(setup_[a-z]+)_fixture_", r"\1 of ", name)


def started_patches() -> list[Any]:
    """Those of `unittest.mock` that were started and not stopped."""
    patcher = getattr(sys.modules.get("unittest.mock"), "_patch", None)
    return list(getattr(patcher, "_active_patches", ()))


@contextlib.contextmanager
def replaced_function(fixture: pytest.FixtureDef[Any], function: object) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fixture, "func", function)
        yield


def parameter_ids(item: pytest.Function) -> Sequence[str]:
    """One id for each call of `parametrize`."""
    return item.callspec._idlist


def drop_unneeded_fixtures(metafunc: pytest.Metafunc) -> None:
    metafunc.definition._fixtureinfo.prune_dependency_tree()


def drop_hidden_traceback(call: pytest.CallInfo[None]) -> None:
    """pytest would filter a traceback that it does not show, which is slow."""
    if call.excinfo and not getattr(call.excinfo.value, "pytrace", True):
        call.excinfo.traceback = call.excinfo.traceback[-1:]


def is_xfail(report: pytest.TestReport) -> bool:
    return hasattr(report, "wasxfail")


def make_failed(report: pytest.TestReport, message: str | None = None) -> None:
    """Mark the report as failed, even if the test was skipped or expected to fail."""
    vars(report).pop("wasxfail", None)
    report.outcome = "failed"
    report.longrepr = message or report.longrepr


def crash_of(report: pytest.TestReport | pytest.CollectReport) -> Any:
    """The `path`, `lineno` and `message` that the short summary shows, or None."""
    return getattr(report.longrepr, "reprcrash", None)


class DrawnFailure:
    """Stands in for a report's `longrepr`, so that we draw the failure in the terminal."""

    def __init__(self, report: pytest.TestReport, draw: Callable[[str], None]) -> None:
        self.reprcrash, self._message, self._draw = crash_of(report), report.longreprtext, draw

    def __str__(self) -> str:
        return self._message

    def toterminal(self, _: object) -> None:
        self._draw(self._message)


# The rest is xdist's. Without any of it, a run is slower and no more.


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def _queue_of_worker(config: pytest.Config) -> Any:
    plugins = config.pluginmanager.get_plugins()
    workers = (plugin for plugin in plugins if type(plugin).__name__ == "WorkerInteractor")
    return getattr(next(workers, None), "torun", None)


def queued_on_worker(config: pytest.Config, most: int) -> list[int]:
    """The positions of the items that a worker has been given, after its next one."""
    with contextlib.suppress(AttributeError, TypeError), _queue_of_worker(config).lock() as queue:
        return [index for index in islice(queue, most) if isinstance(index, int)]
    return []


def when_queued_on_worker(config: pytest.Config, notify: Callable[[], None]) -> None:
    queue = _queue_of_worker(config)
    if (put := getattr(queue, "put", None)) is None:
        return

    def put_and_notify(item: object) -> None:
        put(item)
        notify()

    queue.put = put_and_notify


def _has_all(owner: object, names: str) -> bool:
    return all(hasattr(owner, name) for name in names.split())


def with_long_queues(scheduler: Any, length_for: Callable[[str], int]) -> None:
    """Have the default scheduler keep each worker's queue at the length for its next node id.

    It would hand out slow tests two at a time, which leaves a worker no rows to start early.
    """
    needed = "schedule check_schedule nodes node2pending pending collection _send_tests"
    if type(scheduler).__name__ != "LoadScheduling" or not _has_all(scheduler, needed):
        return
    schedule, check_schedule = scheduler.schedule, scheduler.check_schedule

    def takes_tests(node: Any) -> bool:
        return _has_all(node, "shutting_down shutdown") and not node.shutting_down

    def fill(node: Any) -> None:
        pending, queues = scheduler.pending, scheduler.node2pending
        if not (takes_tests(node) and pending):
            return
        unfinished = len(pending) + sum(map(len, queues.values()))
        length = min(length_for(scheduler.collection[pending[0]]), unfinished // len(queues))
        room = length - len(queues[node])
        # In batches, since each is a message.
        if room > 0 and room >= length // 4:
            lengths = [length_for(scheduler.collection[index]) for index in pending[:room]]
            scheduler._send_tests(node, [*lengths, 0].index(0))

    def schedule_and_fill() -> None:
        schedule()
        for node in scheduler.nodes:
            fill(node)
        if scheduler.collection and not scheduler.pending:
            # A worker holds its last item back until it knows that no other follows.
            for node in filter(takes_tests, scheduler.nodes):
                node.shutdown()

    def fill_and_check(node: Any, *args: Any, **kwargs: Any) -> None:
        fill(node)
        check_schedule(node, *args, **kwargs)

    scheduler.schedule, scheduler.check_schedule = schedule_and_fill, fill_and_check


def make_thread_safe(channel: Any) -> None:
    """execnet lets the messages of two threads mix on a socket."""
    lock, send = threading.RLock(), getattr(channel.gateway, "_send", None)
    if send is None:
        return

    def send_alone(*message: object) -> None:
        with lock:
            send(*message)

    channel.gateway._send = send_alone


def sees_fixture(collector: pytest.Collector, name: str) -> bool:
    return bool(collector.session._fixturemanager.getfixturedefs(name, collector))


def fixture_names(plugin: object) -> set[str]:
    """Those that a plugin or conftest defines. pytest has not read them when the gate starts."""
    holder = plugin if isinstance(plugin, ModuleType | type) else type(plugin)
    return {each.name for each in vars(holder).values() if type(each) is FixtureFunctionDefinition}
