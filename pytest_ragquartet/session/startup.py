"""Loads the golden sets, and registers one plugin object for each job of the gate."""

import pytest

from pytest_ragquartet.engine import builtin
from pytest_ragquartet.engine.judge_service import JudgeService
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.pipelines.caller import PipelineCaller
from pytest_ragquartet.reports.files import report_refusal
from pytest_ragquartet.session import flag_settings
from pytest_ragquartet.session.baselines import Baselines
from pytest_ragquartet.session.collect.markers import TagMarkers
from pytest_ragquartet.session.collect.nodes import GoldenTree
from pytest_ragquartet.session.collect.parametrize import Parametrizer
from pytest_ragquartet.session.collect.selection import Selection
from pytest_ragquartet.session.finish.controller import Controller
from pytest_ragquartet.session.finish.terminal import Condensing
from pytest_ragquartet.session.fixtures import RECORDING
from pytest_ragquartet.session.runtest.hooks import Runner
from pytest_ragquartet.session.runtest.prefetch import LookAhead
from pytest_ragquartet.session.runtest.recorded_calls import Recording
from pytest_ragquartet.session.sets import GoldenSet, load_set
from pytest_ragquartet.session.surroundings import BeforeFixtures
from pytest_ragquartet.session.workbench import Workbench
from pytest_ragquartet.session.xdist import workers
from pytest_ragquartet.text import printable


def _load_sets(session: pytest.Session) -> list[GoldenSet]:
    sets, faults, baselines = [], [], Baselines(session.config)
    for path, settings in flag_settings.golden_files(session.config).items():
        try:
            sets.append(load_set(session, path, settings, baselines))
        except SetupError as fault:
            faults.append(str(fault))
    if faults:
        raise SetupError("\n".join(dict.fromkeys(faults)))
    return sets


def start_gate(session: pytest.Session) -> None:
    config = session.config
    config.pluginmanager.register(builtin, "ragquartet-builtin")
    report_paths = []
    try:
        report_paths = flag_settings.report_paths(config)
        sets = _load_sets(session)
    except SetupError as fault:
        report_refusal(report_paths, str(fault))
        raise pytest.UsageError(printable(str(fault))) from None

    loop, caller, tags = BackgroundLoop(), PipelineCaller(), TagMarkers(config, sets)
    config.add_cleanup(loop.close)
    config.add_cleanup(caller.close)
    link, judge_service = workers.link_to_controller(config, loop), None
    if link:
        desks = {golden.name: link.services(golden.name) for golden in sets}
    else:
        judges = [(golden.judge, golden.settings) for golden in sets]
        judge_service = JudgeService(judges, loop, BeforeFixtures(config, caller))
        config.add_cleanup(judge_service.close)
        desks = {golden.name: judge_service.services(golden.settings) for golden in sets}
    bench = Workbench(desks, caller, LookAhead(session, caller, tags))
    config.add_cleanup(bench.release)
    parametrizer = Parametrizer(sets, bench)
    selection = Selection(parametrizer, tags)
    recording = config.stash[RECORDING] = Recording(sets, desks, caller.calls)
    plugins = [GoldenTree(session, sets), parametrizer, selection, Runner(bench), recording]
    plugins += [bench.fixture_loops, bench.look_ahead]
    if judge_service:
        controller = Controller(sets, selection, judge_service, report_paths)
        plugins += [controller, Condensing(), workers.ToWorkers(sets, desks, loop)]
    else:
        plugins.append(workers.ToController(selection))
    for plugin in plugins:
        config.pluginmanager.register(plugin, f"ragquartet-{type(plugin).__name__}")
