"""Turns the command line into golden files, settings and report paths."""

import os
import re
import shlex
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.redaction import redacted_arguments
from pytest_ragquartet.reports.files import check_report_paths
from pytest_ragquartet.results import Shard
from pytest_ragquartet.session.options import absolute, golden_arguments, joined_options
from pytest_ragquartet.settings import (
    Settings,
    nearest_settings,
    read_budget,
    read_pipeline,
    read_thresholds,
)
from pytest_ragquartet.settings.values import read_reason
from pytest_ragquartet.text import listing, relative


def _project_settings(config: pytest.Config) -> Settings:
    here, root = config.invocation_params.dir, config.rootpath
    return nearest_settings(here if here.is_relative_to(root) else root) or Settings(folder=root)


def golden_files(config: pytest.Config) -> dict[Path, Settings]:
    """Each golden file that the run asks for, with its settings."""
    paths = [absolute(config, path) for path in config.option.rag_golden or ()]
    paths += golden_arguments(config)
    if config.option.rag:
        paths = _project_settings(config).golden_paths + paths
    if not paths:
        raise SetupError(
            "--rag runs the golden sets named in settings, and there are none. Add golden = "
            '"golden.jsonl" under [tool.ragquartet] in pyproject.toml, or use --rag-golden PATH.'
        )
    files = {
        path: _with_flags(config, nearest_settings(path.parent) or _project_settings(config))
        for path in paths
    }
    _refuse_clashes(config, files)
    return files


def _refuse_clashes(config: pytest.Config, files: dict[Path, Settings]) -> None:
    flags = config.option
    if (junit := junit_path(config)) in [*files, *(each.baseline_path for each in files.values())]:
        raise SetupError(f"--junitxml would overwrite {junit}. Name another file.")
    if flags.rag_dry_run and (flags.rag_update_baseline or flags.rag_prune):
        raise SetupError(
            "A dry run scores nothing, so it can neither update the baseline nor prune."
        )
    if not flags.rag_prune:
        return
    if flags.rag_shard:
        raise SetupError("--rag-prune needs a whole run. Leave out --rag-shard.")
    if flags.rag_cache == "off":
        raise SetupError("--rag-prune keeps what the run used, so it needs the cache to be on.")
    named = {path for settings in files.values() for path in settings.golden_paths}
    if missing := sorted(relative(path, config.rootpath) for path in named - files.keys()):
        raise SetupError(
            f"--rag-prune needs every set in the settings, and this run lacks {listing(missing)}. "
            "Add --rag."
        )


def _with_flags(config: pytest.Config, settings: Settings) -> Settings:
    flags = config.option
    if flags.rag_pipeline is not None:
        pipeline = read_pipeline("--rag-pipeline", flags.rag_pipeline, settings.pipeline)
        settings = replace(settings, pipeline=pipeline)
    if flags.rag_budget is not None:
        settings = replace(settings, budget=read_budget("--rag-budget", flags.rag_budget))
    if flags.rag_baseline is not None:
        settings = settings.with_baseline(absolute(config, flags.rag_baseline))
    return replace(
        settings,
        gate=flags.rag_gate or settings.gate,
        update_baseline=flags.rag_update_baseline,
        reason=read_reason(
            "--rag-reason",
            flags.rag_reason,
            "--rag-update-baseline",
            is_update=flags.rag_update_baseline,
        ),
        dry_run=flags.rag_dry_run,
        shard=None if flags.rag_shard is None else _shard(flags.rag_shard),
        judge=settings.judge if flags.rag_judge is None else flags.rag_judge,
        cache_mode=flags.rag_cache or settings.cache_mode,
        flag_thresholds=read_thresholds(
            "--rag-threshold", dict(map(_flag_threshold, flags.rag_threshold or ()))
        ),
    )


def _shard(flag: str) -> Shard:
    parts = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", flag.strip())
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise SetupError(
            f'--rag-shard takes N/COUNT with N from 1 to COUNT, such as 2/4, not "{flag}".'
        )
    return Shard(int(parts[1]), int(parts[2]))


def _flag_threshold(flag: str) -> tuple[str, float]:
    name, _, value = flag.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise SetupError(
            f'--rag-threshold takes METRIC=VALUE, such as faithfulness=0.9, not "{flag}".'
        ) from None


def junit_path(config: pytest.Config) -> Path | None:
    name = config.getoption("xmlpath", None)
    return absolute(config, str(Path(os.path.expandvars(name)).expanduser())) if name else None


def report_paths(config: pytest.Config) -> list[Path]:
    paths = [absolute(config, path) for path in config.option.rag_report or ()]
    return check_report_paths("--rag-report", paths)


# These flags would keep a repeated command from recording, or write this run's files again.
_OF_THIS_RUN = ("--rag-cache=replay", "--rag-report=", "--rag-prune")
_SELECTING = re.compile(
    r"-[km].+|-x|--(lf|last-failed|sw|stepwise|maxfail=.*|deselect=.*|rag-shard=.*)"
)
_SELECTING_BY_THE_NEXT_WORD = ("-k", "-m", "--deselect", "--maxfail")


def _without_selection(words: list[str]) -> list[str]:
    kept = [
        word.partition("::")[0]
        for previous, word in pairwise(["", *words])
        if not _SELECTING.fullmatch(word)
        and {previous, word}.isdisjoint(_SELECTING_BY_THE_NEXT_WORD)
    ]
    return [word for word, _ in groupby(kept)]


def same_command(config: pytest.Config, flag: str, *, on_all_rows: bool = False) -> str:
    """The command line of this run, with `flag` added and its secrets hidden."""
    words, _ = joined_options([str(word) for word in config.invocation_params.args])
    words = redacted_arguments(words)
    kept = [word for word in words if not word.startswith((*_OF_THIS_RUN, flag))]
    return shlex.join(["pytest", *(_without_selection(kept) if on_all_rows else kept), flag])
