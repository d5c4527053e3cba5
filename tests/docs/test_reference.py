"""The reference pages list every public name, command, flag and setting, as the code has them."""

import argparse
import dataclasses
import inspect
import re
import tomllib
from pathlib import Path

import pytest

import pytest_ragquartet
from pytest_ragquartet.cli.main import _parser
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.settings.pyproject import _READERS

REFERENCE = Path(__file__).parents[2] / "docs/reference"
API, COMMANDS, SETTINGS = (
    (REFERENCE / f"{name}.md").read_text("utf-8") for name in ("python", "commands", "settings")
)


def shown_parameters(signature):
    """Each parameter's name, kind and default. The page writes `...` for a computed default."""
    namespace = {}
    exec(f"def shown{signature}: pass", namespace)
    return parameters(namespace["shown"])


def parameters(function):
    def default(value):
        is_plain = value is inspect.Parameter.empty or isinstance(value, str | int | tuple | None)
        return value if is_plain else ...

    found = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, default(each.default)) for each in found]


@pytest.mark.parametrize("name", pytest_ragquartet.__all__)
def test_each_public_name_is_there_with_its_signature(name):
    value = getattr(pytest_ragquartet, name)
    shown = re.search(rf"`{name}(\(.*?\))`", API)
    if shown or dataclasses.is_dataclass(value) or inspect.isfunction(value):
        assert shown, f"python.md lacks the signature of {name}"
        assert shown_parameters(shown[1]) == parameters(value)
    else:
        assert f"`{name}`" in API


def test_each_parameter_of_evaluate_is_explained():
    table = API.partition("| Argument |")[2].partition("\n\n")[0]
    explained = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))
    assert sorted(explained) == sorted(inspect.signature(pytest_ragquartet.evaluate).parameters)


def flags(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


def test_the_flags_of_pytest(project):
    listed = flags(COMMANDS.partition("## Exit codes")[0])
    real = flags(project.pytest("--help").stdout.str())
    assert listed == {flag for flag in real if flag.startswith("--rag")}


def test_each_command_has_a_section_with_its_options():
    [commands] = [a for a in _parser()._actions if isinstance(a, argparse._SubParsersAction)]
    sections = dict(re.findall(r"^### (\w+)\n(.*?)(?=^###|\Z)", COMMANDS, re.MULTILINE | re.DOTALL))
    assert sections.keys() == commands.choices.keys()
    for name, command in commands.choices.items():
        assert flags(command.format_usage()) - flags(sections[name]) == {"-h"}, name


def test_each_setting_is_there_with_its_default():
    listed = dict(re.findall(r"^\| `(\w+)` \| (?:`(.*?)`)?", SETTINGS, re.MULTILINE))
    assert listed.keys() == _READERS.keys()
    defaults = Settings(folder=Path())
    for name, shown in listed.items():
        default = getattr(defaults, name)
        assert tomllib.loads(f"value = {shown}")["value"] == default if shown else not default, name
