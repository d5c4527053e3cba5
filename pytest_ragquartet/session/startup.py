"""Loads the golden sets, and registers one plugin object for each job of the gate."""

import pytest

from pytest_ragquartet.engine import builtin
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.session import distribution, options
from pytest_ragquartet.session.collection import GoldenTree
from pytest_ragquartet.session.controller import Controller
from pytest_ragquartet.session.parametrizing import Parametrizer
from pytest_ragquartet.session.repeated_errors import RepeatedErrors
from pytest_ragquartet.session.running import Runner
from pytest_ragquartet.session.selection import Selection
from pytest_ragquartet.session.sets import GoldenSet, load_set
from pytest_ragquartet.session.tags import TagMarkers
from pytest_ragquartet.session.workbench import Workbench
from pytest_ragquartet.text import printable


def _load_sets(session: pytest.Session) -> list[GoldenSet]:
    sets, faults = [], []
    for path, settings in options.golden_files(session.config).items():
        try:
            sets.append(load_set(session, path, settings))
        except SetupError as fault:
            faults.append(str(fault))
    if faults:
        raise SetupError("\n".join(dict.fromkeys(faults)))
    return sets


def start_gate(session: pytest.Session) -> None:
    config = session.config
    config.pluginmanager.register(builtin, "ragquartet-builtin")
    try:
        report_paths = options.report_paths(config)
        sets = _load_sets(session)
    except SetupError as fault:
        raise pytest.UsageError(printable(str(fault))) from None

    peers = distribution.peers_folder(config)
    bench = Workbench(config, sets, peers)
    config.add_cleanup(bench.close)
    parametrizer = Parametrizer(sets, bench)
    selection = Selection(parametrizer, TagMarkers(config, sets))
    plugins = [
        GoldenTree(session, sets),
        parametrizer,
        selection,
        bench.fixture_loops,
        Runner(bench),
    ]
    if peers is None:
        controller = Controller(sets, selection, report_paths)
        plugins += [controller, RepeatedErrors(), distribution.ToWorkers()]
    else:
        plugins.append(distribution.ToController(selection))
    for plugin in plugins:
        config.pluginmanager.register(plugin, f"ragquartet-{type(plugin).__name__}")
