"""Loads the golden set that a command names, as a run of the gate would."""

from argparse import Namespace
from dataclasses import replace
from os.path import abspath
from pathlib import Path

from pytest_ragquartet.run.golden_set import Contents, read_contents
from pytest_ragquartet.run.plugins import plugin_manager
from pytest_ragquartet.settings import RECORDED, Settings, settings_for


def open_golden(options: Namespace) -> tuple[Contents, Settings]:
    path = Path(abspath(options.file))  # noqa: PTH100
    settings = settings_for(path, Path.cwd())
    if options.recorded:
        settings = replace(settings, pipeline=RECORDED)
    hooks = plugin_manager(settings, path).hook
    return read_contents(path, str(options.file), settings, hooks), settings
