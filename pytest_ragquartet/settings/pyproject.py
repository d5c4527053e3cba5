"""Finds the pyproject that has our table, and reads it."""

import difflib
import tomllib
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.settings.definition import GATES, TABLE, Settings, Thresholds
from pytest_ragquartet.settings.pipeline import read_pipeline
from pytest_ragquartet.settings.values import (
    Readers,
    read_budget,
    read_choice,
    read_count,
    read_keys,
    read_seconds,
    read_share,
    read_switch,
    read_table,
    read_text,
    read_texts,
    read_thresholds,
)


def _fields(where: str, value: object) -> dict[str, str]:
    return {
        name: read_text(f"{where}.{name}", each) for name, each in read_table(where, value).items()
    }


def _tags(where: str, value: object) -> dict[str, Thresholds]:
    tags = read_table(where, value)
    return {tag: read_thresholds(f"{where}.{tag}", table) for tag, table in tags.items()}


_READERS: Readers = {
    "golden": read_texts,
    "judge": read_text,
    "judge_label": read_text,
    "cache_dir": read_text,
    "metrics": read_texts,
    "pipeline": read_pipeline,
    "doc_id_field": read_text,
    "fields": _fields,
    "budget": read_budget,
    "concurrency": read_count,
    "judge_timeout": read_seconds,
    "pipeline_workers": read_count,
    "pipeline_timeout": read_seconds,
    "thresholds": read_thresholds,
    "tags": _tags,
    "suite": read_thresholds,
    "gate": lambda where, value: read_choice(where, value, GATES),
    "baseline": read_text,
    "baseline_text": read_switch,
    "tolerance": read_share,
    "min_effect": read_share,
}


def _our_table(file: Path) -> object | None:
    try:
        tools = tomllib.loads(file.read_text("utf-8-sig")).get("tool", {})
    except (OSError, ValueError) as error:
        raise SetupError(f"{file} cannot be read as UTF-8 TOML: {error}") from None
    # A misspelt table would leave every threshold at its default, unnoticed.
    for name in tools:
        if name != TABLE and difflib.get_close_matches(name.lower(), [TABLE], cutoff=0.74):
            raise SetupError(f"{file}: rename [tool.{name}] to [tool.{TABLE}].")
    table: object | None = tools.get(TABLE)
    return table


def nearest_settings(start: Path) -> Settings | None:
    """From the first pyproject that has our table, in the folder `start` or above it."""
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        if file.is_file() and (table := _our_table(file)) is not None:
            values = read_keys(f"{file}: tool.{TABLE}", table, _READERS)
            return Settings(folder=folder, file=file, **values)
    return None
