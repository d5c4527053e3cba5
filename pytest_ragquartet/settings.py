"""The `[tool.ragquartet]` table: finding it, reading it and checking it."""

import difflib
import math
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os.path import abspath
from pathlib import Path
from typing import Any, Literal

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import PASS_RATE, is_score
from pytest_ragquartet.text import shorten, suggestion

TABLE = "ragquartet"
FIXTURE, RECORDED = "fixture", "recorded"

CacheMode = Literal["auto", "replay", "refresh", "off"]
GATES = ("rows", "baseline", "suite")
Thresholds = Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`file` is the pyproject that they came from, and `folder` what paths are relative to."""

    folder: Path
    file: Path | None = None
    golden: tuple[str, ...] = ()
    judge: str = "claude-haiku-4-5"
    judge_label: str | None = None
    cache_dir: str = ".ragquartet/cache"
    metrics: tuple[str, ...] | None = None
    pipeline: str = FIXTURE
    fields: Mapping[str, str] = field(default_factory=dict)
    budget: float = 5.0
    concurrency: int = 128
    judge_timeout: float = 50.0
    pipeline_workers: int = 1
    pipeline_timeout: float = 300.0
    thresholds: Thresholds = field(default_factory=dict)
    tags: Mapping[str, Thresholds] = field(default_factory=dict)
    suite: Thresholds = field(default_factory=dict)
    gate: str = "rows"
    baseline: str = ".ragquartet/baseline.jsonl"
    baseline_text: bool = True
    tolerance: float = 0.2
    min_effect: float = 0.02
    # Only flags set these.
    flag_thresholds: Thresholds = field(default_factory=dict)
    cache_mode: CacheMode = "auto"
    dry_run: bool = False
    update_baseline: bool = False

    @property
    def golden_paths(self) -> list[Path]:
        return [Path(abspath(self.folder / name)) for name in self.golden]  # noqa: PTH100

    @property
    def cache_path(self) -> Path:
        return self.folder / self.cache_dir

    @property
    def baseline_path(self) -> Path:
        return self.folder / self.baseline

    def check_metric_names(self, known: Collection[str]) -> None:
        """Metrics come from hooks, so their names are checked once the hooks have loaded."""
        table = f"{self.file}: tool.{TABLE}"
        faults = [
            *unknown_metrics(f"{table}.metrics", self.metrics or (), known),
            *unknown_metrics(f"{table}.thresholds", self.thresholds, known),
            *unknown_metrics(f"{table}.suite", self.suite, [*known, PASS_RATE]),
            *unknown_metrics("--rag-threshold", self.flag_thresholds, known),
        ]
        for tag, thresholds in self.tags.items():
            faults += unknown_metrics(f"{table}.tags.{tag}", thresholds, known)
        if faults:
            raise SetupError("\n".join(faults))


def unknown_metrics(where: str, names: Collection[str], known: Collection[str]) -> Iterator[str]:
    for name in names:
        if name not in known:
            yield f'{where}: there is no metric "{name}". {suggestion(name, known)}'


def _wrong(where: str, wanted: str, value: object) -> SetupError:
    return SetupError(f"{where} must be {wanted}, not {shorten(repr(value), 60)}.")


def _text(where: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _wrong(where, "a string that is not empty", value)
    return value


def _texts(where: str, value: object) -> tuple[str, ...]:
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not values:
        raise _wrong(where, "a string, or a list of one or more", value)
    return tuple(dict.fromkeys(_text(f"{where} entry", entry) for entry in values))


def _table(where: str, value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise _wrong(where, "a table", value)
    return value


def _number(where: str, value: object, wanted: str, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
        raise _wrong(where, wanted, value)
    return value


def read_budget(where: str, value: object) -> float:
    return _number(where, value, "a number of dollars, 0 or more", 0, math.inf)


def _seconds(where: str, value: object) -> float:
    return _number(where, value, "a number of seconds from 0.01 to 86400", 0.01, 86_400)


def _count(where: str, value: object) -> int:
    wanted = "a whole number from 1 to 1000"
    if not isinstance(value, int):
        raise _wrong(where, wanted, value)
    return int(_number(where, value, wanted, 1, 1000))


def _choice(where: str, value: object, choices: Sequence[str]) -> str:
    if value not in choices:
        raise _wrong(where, " or ".join(f'"{choice}"' for choice in choices), value)
    return str(value)


def _switch(where: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise _wrong(where, "true or false", value)
    return value


def _share(where: str, value: object) -> float:
    if not is_score(value):
        raise _wrong(where, "a number from 0 to 1", value)
    return float(value)


def read_pipeline(where: str, value: object) -> str:
    return _choice(where, value, (FIXTURE, RECORDED))


def read_thresholds(where: str, value: object) -> dict[str, float]:
    return {name: _share(f"{where}.{name}", each) for name, each in _table(where, value).items()}


def _fields(where: str, value: object) -> dict[str, str]:
    return {name: _text(f"{where}.{name}", each) for name, each in _table(where, value).items()}


def _tags(where: str, value: object) -> dict[str, Thresholds]:
    tags = _table(where, value)
    return {tag: read_thresholds(f"{where}.{tag}", table) for tag, table in tags.items()}


_READERS: Mapping[str, Callable[[str, object], Any]] = {
    "golden": _texts,
    "judge": _text,
    "judge_label": _text,
    "cache_dir": _text,
    "metrics": _texts,
    "pipeline": read_pipeline,
    "fields": _fields,
    "budget": read_budget,
    "concurrency": _count,
    "judge_timeout": _seconds,
    "pipeline_workers": _count,
    "pipeline_timeout": _seconds,
    "thresholds": read_thresholds,
    "tags": _tags,
    "suite": read_thresholds,
    "gate": lambda where, value: _choice(where, value, GATES),
    "baseline": _text,
    "baseline_text": _switch,
    "tolerance": _share,
    "min_effect": _share,
}


def _read_table(file: Path) -> object | None:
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


def _parse(file: Path, table: object) -> Settings:
    values, faults = {}, []
    for key, value in _table(f"{file}: tool.{TABLE}", table).items():
        where = f"{file}: tool.{TABLE}.{key}"
        if key not in _READERS:
            faults.append(f"{where} is not a setting. {suggestion(key, _READERS)}")
            continue
        try:
            values[key] = _READERS[key](where, value)
        except SetupError as fault:
            faults.append(str(fault))
    if faults:
        raise SetupError("\n".join(faults))
    return Settings(folder=file.parent, file=file, **values)


def nearest_settings(start: Path) -> Settings | None:
    """From the first pyproject that has our table, in the folder `start` or above it."""
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        if file.is_file() and (table := _read_table(file)) is not None:
            return _parse(file, table)
    return None
