"""Loads the golden sets, and registers one plugin object for each job of the gate."""

import pytest

from pytest_ragquartet.engine import builtin
from pytest_ragquartet.engine.court import Court
from pytest_ragquartet.engine.loop import BackgroundLoop
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.pipelines.calling import PipelineCaller
from pytest_ragquartet.reports.files import report_refusal
from pytest_ragquartet.session import distribution, options
from pytest_ragquartet.session.baselines import Baselines
from pytest_ragquartet.session.collection import GoldenTree
from pytest_ragquartet.session.condensing import Condensing
from pytest_ragquartet.session.controller import Controller
from pytest_ragquartet.session.fixtures import RECORDING
from pytest_ragquartet.session.look_ahead import LookAhead
from pytest_ragquartet.session.parametrizing import Parametrizer
from pytest_ragquartet.session.recording import Recording
from pytest_ragquartet.session.running import Runner
from pytest_ragquartet.session.selection import Selection
from pytest_ragquartet.session.sets import GoldenSet, load_set
from pytest_ragquartet.session.surroundings import BeforeFixtures
from pytest_ragquartet.session.tags import TagMarkers
from pytest_ragquartet.session.workbench import Workbench
from pytest_ragquartet.text import printable


def _load_sets(session: pytest.Session) -> list[GoldenSet]:
    sets, faults, baselines = [], [], Baselines(session.config)
    for path, settings in options.golden_files(session.config).items():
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
        report_paths = options.report_paths(config)
        sets = _load_sets(session)
    except SetupError as fault:
        report_refusal(report_paths, str(fault))
        raise pytest.UsageError(printable(str(fault))) from None

    loop, caller, tags = BackgroundLoop(), PipelineCaller(), TagMarkers(config, sets)
    config.add_cleanup(loop.close)
    config.add_cleanup(caller.close)
    link, court = distribution.link_to_controller(config, loop), None
    if link:
        desks = {golden.name: link.desk(golden.name) for golden in sets}
    else:
        judges = [(golden.judge, golden.settings) for golden in sets]
        court = Court(judges, loop, BeforeFixtures(config, caller))
        config.add_cleanup(court.close)
        desks = {golden.name: court.desk(golden.settings) for golden in sets}
    bench = Workbench(desks, caller, LookAhead(session, caller, tags))
    config.add_cleanup(bench.release)
    parametrizer = Parametrizer(sets, bench)
    selection = Selection(parametrizer, tags)
    recording = config.stash[RECORDING] = Recording(sets, desks, caller.takes)
    plugins = [GoldenTree(session, sets), parametrizer, selection, Runner(bench), recording]
    plugins += [bench.fixture_loops, bench.look_ahead]
    if court:
        controller = Controller(sets, selection, court, report_paths)
        plugins += [controller, Condensing(), distribution.ToWorkers(sets, desks, loop)]
    else:
        plugins.append(distribution.ToController(selection))
    for plugin in plugins:
        config.pluginmanager.register(plugin, f"ragquartet-{type(plugin).__name__}")
