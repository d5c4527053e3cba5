"""Defines the command line. Every pytest run imports this, so it stays light."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

# No other plugin is likely to want these. For the other formats, see `claiming`.
GOLDEN_SUFFIXES = (".jsonl", ".ndjson")
OPTIONS: dict[str, dict[str, Any]] = {
    "--rag": {"action": "store_true", "help": "Run the golden sets named in [tool.ragquartet]."},
    "--rag-golden": {
        "action": "append",
        "metavar": "PATH",
        "help": "Run this golden set. Repeatable.",
    },
    "--rag-pipeline": {
        "metavar": "NAME",
        "help": 'What answers the questions: "fixture" (rag_pipeline), "recorded" (the rows), '
        "MODULE:CALLABLE or a URL.",
    },
    "--rag-judge": {"metavar": "NAME", "help": 'A Claude model id, "local", or a custom judge.'},
    "--rag-threshold": {
        "action": "append",
        "metavar": "METRIC=VALUE",
        "help": "Override a threshold of pyproject.toml. Repeatable.",
    },
    "--rag-cache": {
        "choices": ("auto", "replay", "refresh", "off"),
        "help": "auto (default): ask the judge only for what is not cached. replay: never ask. "
        "refresh: ask again and replace. off: neither read nor write.",
    },
    "--rag-budget": {
        "type": float,
        "metavar": "USD",
        "help": "The most that judging may cost in this run.",
    },
    "--rag-dry-run": {
        "action": "store_true",
        "help": "Call the pipeline, then count and price the judge requests without sending any.",
    },
    "--rag-gate": {
        "choices": ("rows", "baseline", "suite"),
        "help": "What blocks the merge. rows: any row under a threshold. baseline: one that is new "
        "or worse than in the baseline. suite: a real drop in a mean.",
    },
    "--rag-baseline": {"metavar": "PATH", "help": "The baseline file to compare with, or update."},
    "--rag-update-baseline": {
        "action": "store_true",
        "help": "Write the rows of this run to the baseline.",
    },
    "--rag-reason": {
        "metavar": "TEXT",
        "help": "With --rag-update-baseline: why the rows that got worse are accepted.",
    },
    "--rag-since": {
        "metavar": "REF",
        "help": "Also report what this branch gives up against a git ref, such as origin/main.",
    },
    "--rag-shard": {
        "metavar": "N/COUNT",
        "help": "Run one part of the rows, such as 2/4. `ragquartet merge` joins the JSON reports.",
    },
    "--rag-prune": {
        "action": "store_true",
        "help": "After a complete run, remove the cache entries that it did not use.",
    },
    "--rag-report": {
        "action": "append",
        "metavar": "PATH",
        "help": "Write the results to this .json, .html or .md file. Repeatable.",
    },
}

_CHECK_ID = re.compile(r"(?:(?!::).)+(?<!\.py)::gate\[.*\]|.+\.(?:jsonl|ndjson)::gate")
_ROW_ID = re.compile(r"test_rag\[.*\]", re.DOTALL)
_GOLDEN_ARGUMENTS = pytest.StashKey[list[Path]]()
_CONFIG_FILES = (
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg", "setup.py"),
)


def absolute(config: pytest.Config, path: str) -> Path:
    """As pytest does it: from where it was started, and without following links."""
    return Path(os.path.normpath(config.invocation_params.dir / path))


def argument_paths(config: pytest.Config) -> list[Path]:
    return [absolute(config, name) for name in _files_of(config.args)]


def _is_golden(config: pytest.Config, path: Path, node: str) -> bool:
    if path.suffix.lower() in GOLDEN_SUFFIXES:
        return True
    if path.suffix == ".py" or not os.path.isfile(path):  # noqa: PTH113
        return False
    if _ROW_ID.fullmatch(node):
        return True
    from pytest_ragquartet.session.claiming import is_golden

    return node in ("", "test_rag") and is_golden(config, path)


def golden_arguments(config: pytest.Config) -> list[Path]:
    if _GOLDEN_ARGUMENTS not in config.stash:
        nodes = (str(argument).partition("::")[2] for argument in config.args)
        pairs = zip(argument_paths(config), nodes, strict=True)
        config.stash[_GOLDEN_ARGUMENTS] = [p for p, node in pairs if _is_golden(config, p, node)]
    return config.stash[_GOLDEN_ARGUMENTS]


def gate_is_asked_for(config: pytest.Config) -> bool:
    return bool(config.option.rag or config.option.rag_golden or golden_arguments(config))


def typed_flags(config: pytest.Config) -> list[str]:
    """Ours, on the command line itself and not in addopts."""
    names = (str(word).partition("=")[0] for word in config.invocation_params.args)
    return [name for name in names if name in OPTIONS]


def early_report_paths(config: pytest.Config) -> list[Path]:
    """The reports of a run that seems to ask for the gate. It is too early to be sure."""
    flags = config.known_args_namespace
    if not flags.rag_report or flags.help or flags.version or flags.collectonly:
        return []
    names_a_set = any(Path(name).suffix not in ("", ".py") for name in _files_of(flags.file_or_dir))
    is_asked_for = flags.rag or flags.rag_golden or typed_flags(config) or names_a_set
    return [absolute(config, path) for path in flags.rag_report] if is_asked_for else []


def _files_of(arguments: Sequence[object]) -> list[str]:
    return [str(argument).partition("::")[0] for argument in arguments]


def has_idle_flags(config: pytest.Config) -> bool:
    return any(map(config.getoption, OPTIONS)) and not gate_is_asked_for(config)


def joined_options(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The arguments with `--rag-x value` written as `--rag-x=value`, and those values."""
    joined: list[str] = []
    values = []
    for argument in arguments:
        if joined and joined[-1] in OPTIONS and OPTIONS[joined[-1]].get("action") != "store_true":
            joined[-1] += f"={argument}"
            values.append(argument)
        else:
            joined.append(argument)
    return joined, values


def _may_have_moved_rootdir(config: pytest.Config, values: Sequence[str]) -> bool:
    here, root = config.invocation_params.dir, config.rootpath
    paths = [path for value in values if os.path.exists(path := absolute(config, value))]  # noqa: PTH110
    if not paths:
        return False
    if not here.is_relative_to(root) or not all(path.is_relative_to(here) for path in paths):
        return True
    given = argument_paths(config) if config.option.file_or_dir else []
    folders = {folder for path in given for folder in (path, *path.parents)}
    inner = [folder for folder in folders if root in folder.parents]
    return any((folder / name).is_file() for folder in inner for name in _CONFIG_FILES)


def rerun_if_misread(config: pytest.Config) -> int | pytest.ExitCode | None:
    """Start pytest again, with equal arguments in another form, if it has misread these.

    It picks rootdir before it knows our options. So it takes the path in `--rag-golden ../x.jsonl`
    for a test path, and loses the project's configuration. Also, the id of a suite check names no
    collected item, so its whole set is run instead.
    """
    given, values = joined_options([str(argument) for argument in config.invocation_params.args])
    added, added_values = joined_options(shlex.split(os.environ.get("PYTEST_ADDOPTS", "")))
    arguments = [
        f"--rag-golden={word.partition('::')[0]}"
        if word in config.args and _CHECK_ID.fullmatch(word)
        else word
        for word in given
    ]
    if arguments == given and not _may_have_moved_rootdir(config, values + added_values):
        return None
    with pytest.MonkeyPatch.context() as patch:
        if added_values:
            patch.setenv("PYTEST_ADDOPTS", shlex.join(added))
        return pytest.main(arguments, config.invocation_params.plugins)
