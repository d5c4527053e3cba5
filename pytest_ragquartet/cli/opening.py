"""Loads the golden set that a command names, as a run of the gate would."""

from argparse import Namespace
from dataclasses import replace
from os.path import abspath
from pathlib import Path
from typing import NamedTuple

from pytest_ragquartet.cli.plugins import plugin_manager
from pytest_ragquartet.engine.registry import check_applies, chosen_metrics, find_metrics
from pytest_ragquartet.golden.loader import Golden, load_golden
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.settings import RECORDED, Settings, nearest_settings


class Opened(NamedTuple):
    golden: Golden
    settings: Settings
    metrics: list[Metric]


def open_golden(options: Namespace) -> Opened:
    path, here = Path(abspath(options.file)), Path.cwd()  # noqa: PTH100
    settings = nearest_settings(path.parent) or nearest_settings(here) or Settings(folder=here)
    if options.recorded:
        settings = replace(settings, pipeline=RECORDED)
    hooks = plugin_manager(settings.folder, path.parent).hook
    known = find_metrics(hooks)
    settings.check_metric_names(known)
    name = str(options.file)
    golden = load_golden(path, name, known, settings, hooks.pytest_ragquartet_golden_rows)
    check_applies(name, golden.cases, known.values())
    return Opened(golden, settings, chosen_metrics(known, settings))
