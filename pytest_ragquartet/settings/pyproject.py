"""Finds the pyproject that has our table, and reads it."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.settings.definition import GATES, TABLE, Settings
from pytest_ragquartet.settings.judge_options import read_judge_options
from pytest_ragquartet.settings.pipeline import read_pipeline
from pytest_ragquartet.settings.values import (
    Readers,
    read_budget,
    read_choice,
    read_count,
    read_keys,
    read_limits,
    read_seconds,
    read_share,
    read_switch,
    read_text,
    read_texts,
    read_thresholds,
    table_of,
)

_READERS: Readers = {
    "golden": read_texts,
    "docs": read_text,
    "judge": read_text,
    "judge_label": read_text,
    "judge_notes": read_text,
    "judge_options": read_judge_options,
    "strict_claims": read_switch,
    "citations": partial(read_choice, choices=("checked", "required")),
    "cache_dir": read_text,
    "metrics": read_texts,
    "criteria": table_of(read_text),
    "pipeline": read_pipeline,
    "doc_id_field": read_text,
    "fields": table_of(read_text),
    "budget": read_budget,
    "concurrency": read_count,
    "judge_timeout": read_seconds,
    "pipeline_workers": read_count,
    "pipeline_timeout": read_seconds,
    "thresholds": read_thresholds,
    "tags": table_of(read_thresholds),
    "suite": read_thresholds,
    "limits": read_limits,
    "gate": partial(read_choice, choices=GATES),
    "baseline": read_text,
    "baseline_text": read_switch,
    "tolerance": read_share,
    "min_effect": read_share,
}


def _document(file: Path) -> dict[str, Any]:
    text = ""
    try:
        text = file.read_text("utf-8-sig")
        return tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise SetupError(
            f"{file} cannot be read as UTF-8 TOML: {error}{_stray_character(text, str(error))}"
        ) from None


def _stray_character(text: str, error: str) -> str:
    """Name the non-ASCII character at the error. Pasted text often has curly quotes."""
    if not (place := re.search(r"at line (\d+), column (\d+)", error)):
        return ""
    line, column = map(int, place.groups())
    character = text.split("\n")[line - 1][column - 1 : column]
    name = "" if character.isascii() else unicodedata.name(character, "")
    return name and f". Retype the {name.lower()} there."


def _our_table(file: Path) -> object | None:
    document = _document(file)
    # A misspelt table would leave every threshold at its default, unnoticed.
    for parent in ("", "tool", "tools", "Tool"):
        tables = document.get(parent) if parent else document
        for name in tables if isinstance(tables, dict) else ():
            is_like_ours = difflib.get_close_matches(name.lower(), [TABLE], cutoff=0.74)
            if is_like_ours and (parent, name) != ("tool", TABLE):
                title = f"{parent}.{name}".lstrip(".")
                raise SetupError(f"{file}: rename [{title}] to [tool.{TABLE}].")
    tools = document.get("tool")
    return tools.get(TABLE) if isinstance(tools, dict) else None


def with_values(settings: Settings, where: str, values: Mapping[str, object]) -> Settings:
    """`values` are checked as if they were in the table."""
    return replace(settings, **read_keys(where, values, _READERS))


def settings_for(golden: Path, here: Path) -> Settings:
    """The nearest above the golden file, else those of the folder `here`."""
    return nearest_settings(golden.parent) or settings_at(here)


def settings_at(here: Path) -> Settings:
    """The nearest in the folder `here` or above it, else the defaults."""
    return nearest_settings(here) or Settings(folder=here)


def nearest_settings(start: Path) -> Settings | None:
    """Read the first pyproject.toml that has our table, in the folder `start` or above it."""
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        if file.is_file() and (table := _our_table(file)) is not None:
            values = read_keys(f"{file}: tool.{TABLE}", table, _READERS)
            return Settings(folder=folder, file=file, **values)
    return None
