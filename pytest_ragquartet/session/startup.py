"""Starts the gate: loads the golden sets, and registers one plugin object for each job."""

import contextlib
import os
import warnings
from collections.abc import Iterator, Mapping
from functools import partial

import pytest

from pytest_ragquartet.engine import builtin
from pytest_ragquartet.engine.judge_service import JudgeService
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.pipelines.caller import PipelineCaller
from pytest_ragquartet.reports.files import report_refusal
from pytest_ragquartet.run.finishing import comparison_with
from pytest_ragquartet.session import compat, flag_settings
from pytest_ragquartet.session.collect.import_mocks import ImportMocks
from pytest_ragquartet.session.collect.left_out import LeftOutFiles
from pytest_ragquartet.session.collect.nodes import GoldenTree
from pytest_ragquartet.session.collect.parametrize import Parametrizer
from pytest_ragquartet.session.collect.selection import Selection
from pytest_ragquartet.session.collect.tags import TagMarkers
from pytest_ragquartet.session.finish.collector import ReportCollector
from pytest_ragquartet.session.finish.controller import Controller
from pytest_ragquartet.session.finish.progress import Progress
from pytest_ragquartet.session.finish.screen import ShortFailureLists
from pytest_ragquartet.session.fixtures import RECORDING, add_metric_fixtures, other_fixtures
from pytest_ragquartet.session.gc_freeze import frozen_gc
from pytest_ragquartet.session.runtest.hooks import Runner
from pytest_ragquartet.session.runtest.item import RunContext
from pytest_ragquartet.session.runtest.prefetch import Prefetcher
from pytest_ragquartet.session.runtest.recorded_calls import Recording
from pytest_ragquartet.session.secrets import SecretHiding
from pytest_ragquartet.session.sets import load_sets
from pytest_ragquartet.session.xdist import workers
from pytest_ragquartet.settings import TABLE, Settings
from pytest_ragquartet.settings.pipeline import Target
from pytest_ragquartet.text import printable


def _check_names_of_criteria(settings: Settings, taken: set[str]) -> None:
    for name in settings.criteria:
        if name in taken:
            raise SetupError(
                f'{settings.file or "settings"}: tool.{TABLE}.criteria: "{name}" is the name of a '
                "pytest fixture, which the criterion's fixture would hide. Rename the criterion."
            )


def start_gate(session: pytest.Session) -> None:
    config = session.config
    config.pluginmanager.register(builtin, "ragquartet-builtin")
    config.pluginmanager.register(SecretHiding(config), "ragquartet-SecretHiding")
    report_paths = []
    try:
        report_paths = flag_settings.report_paths(config)
        sets = load_sets(session)
        for golden in sets:
            _check_names_of_criteria(golden.settings, other_fixtures(config.pluginmanager))
        since = None if compat.is_worker(config) else config.option.rag_since
        comparison = comparison_with(since, sets)
    except SetupError as fault:
        report_refusal(report_paths, str(fault))
        raise pytest.UsageError(printable(str(fault))) from None

    for golden in sets:
        add_metric_fixtures(config.pluginmanager, golden.settings.criteria)
    loop, tags = BackgroundLoop(), TagMarkers(config, sets)
    caller = PipelineCaller(workers.lock_among_workers(config))
    config.add_cleanup(loop.close)
    config.add_cleanup(caller.close)
    link, judging = workers.link_to_controller(config, loop), None
    if link:
        services = {golden.name: link.services(golden.name) for golden in sets}
    else:
        judges = [(golden.judge, golden.settings) for golden in sets]
        start_context = partial(_starting_a_judge, config, caller, dict(os.environ))
        judging = JudgeService(judges, loop, start_context)
        config.add_cleanup(judging.close)
        services = {golden.name: judging.services(golden.settings) for golden in sets}

    prefetcher = Prefetcher(session, caller, tags.inert_markers)
    context = RunContext(services, caller, prefetcher.finish)
    parametrizer = Parametrizer(sets, context)
    left_out = LeftOutFiles(config)
    selection = Selection(sets, parametrizer, tags, left_out)
    recording = config.stash[RECORDING] = Recording(sets, services, caller.calls)
    plugins = [GoldenTree(session, sets), parametrizer, selection, Runner(prefetcher), recording]
    plugins += [context, context.fixture_loops, prefetcher, left_out]
    if any(
        golden.settings.uses_fixture or isinstance(golden.settings.pipeline, Target)
        for golden in sets
    ):
        plugins.append(ImportMocks(parametrizer.faults))
    if judging:
        collector = ReportCollector(sets, selection)
        plugins += [collector, Controller(sets, collector, judging, report_paths, comparison)]
        plugins += [ShortFailureLists(collector), Progress(judging)]
        plugins.append(workers.ToWorkers(sets, services, loop))
    else:
        plugins.append(workers.ToController(selection))
    for plugin in plugins:
        config.pluginmanager.register(plugin, f"ragquartet-{type(plugin).__name__}")


@contextlib.contextmanager
def _starting_a_judge(
    config: pytest.Config, caller: PipelineCaller, environment: Mapping[str, str]
) -> Iterator[None]:
    """Restore the `environment` from before any fixture, so none can change the judge's key."""
    # The pipeline's calls must not see that environment, nor time out while the judge starts.
    caller.finish_calls()
    with (
        pytest.MonkeyPatch.context() as patch,
        # `-W error` is about the user's code, not about what our libraries say on import.
        warnings.catch_warnings(action="ignore"),
        compat.without_capture(config),
        frozen_gc(config),
    ):
        for name in os.environ.keys() - environment.keys():
            patch.delenv(name)
        for name, value in environment.items() - os.environ.items():
            patch.setenv(name, value)
        yield
