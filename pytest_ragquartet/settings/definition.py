"""What can be set, and the defaults."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os.path import abspath
from pathlib import Path
from typing import Any, Literal

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import CITATIONS, PASS_RATE
from pytest_ragquartet.results import Shard
from pytest_ragquartet.settings.pipeline import FIXTURE, Endpoint, Target
from pytest_ragquartet.text import suggestion

TABLE = "ragquartet"
DOC_ID_FIELD = "source"
_LONGEST_NOTES = 20_000

CacheMode = Literal["auto", "replay", "refresh", "off"]
GATES = ("rows", "baseline", "suite")
Thresholds = Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a project. They come from `file`, and paths are relative to `folder`."""

    folder: Path
    file: Path | None = None
    golden: tuple[str, ...] = ()
    docs: str | None = None
    judge: str = "claude-haiku-4-5"
    judge_label: str | None = None
    judge_options: Mapping[str, Any] = field(default_factory=dict)
    judge_notes: str | None = None
    strict_claims: bool = False
    citations: Literal["checked", "required"] = "checked"
    cache_dir: str = ".ragquartet/cache"
    metrics: tuple[str, ...] | None = None
    criteria: Mapping[str, str] = field(default_factory=dict)
    pipeline: str | Target | Endpoint = FIXTURE
    doc_id_field: str = DOC_ID_FIELD
    fields: Mapping[str, str] = field(default_factory=dict)
    budget: float = 5.0
    concurrency: int = 128
    judge_timeout: float = 50.0
    pipeline_workers: int = 1
    pipeline_timeout: float = 300.0
    thresholds: Thresholds = field(default_factory=dict)
    tags: Mapping[str, Thresholds] = field(default_factory=dict)
    suite: Thresholds = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)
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
    reason: str | None = None
    baseline_is_shared: bool = False
    # Whether the flag names another file than the project's own, such as a copy of main's.
    baseline_is_a_copy: bool = False
    shard: Shard | None = None

    @property
    def golden_paths(self) -> list[Path]:
        return [Path(abspath(self.folder / name)) for name in self.golden]  # noqa: PTH100

    @property
    def docs_path(self) -> Path | None:
        if self.docs is None:
            return None
        if not (path := self.folder / self.docs).exists():
            raise SetupError(
                f'The "docs" setting names {path}, which does not exist. '
                "Name the folder or file of your documents."
            )
        return path

    @property
    def cache_path(self) -> Path:
        return self.folder / self.cache_dir

    @property
    def baseline_path(self) -> Path:
        return self.folder / self.baseline

    @property
    def uses_fixture(self) -> bool:
        return self.pipeline == FIXTURE

    @property
    def time_limit(self) -> tuple[str, float]:
        """The name and the value, in seconds, of the timeout for one pipeline call."""
        if isinstance(self.pipeline, Endpoint) and self.pipeline.timeout is not None:
            return "pipeline.timeout", self.pipeline.timeout
        return "pipeline_timeout", self.pipeline_timeout

    @property
    def pipeline_name(self) -> str | None:
        """A name to show, without secrets. None for the fixture and for recorded rows."""
        return None if isinstance(self.pipeline, str) else self.pipeline.name

    @cached_property
    def judge_notes_text(self) -> str:
        if self.judge_notes is None:
            return ""
        path = self.folder / self.judge_notes
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(_LONGEST_NOTES + 1)
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise SetupError(
                f'The "judge_notes" file {path} cannot be read: {why}. Name a UTF-8 text file.'
            ) from None
        if len(text) > _LONGEST_NOTES:
            raise SetupError(
                f'The "judge_notes" file {path} has over {_LONGEST_NOTES:,} characters. It is sent '
                "with every request, so shorten it."
            )
        return text.strip()

    def asks_for(self, metric: str) -> bool:
        """Whether a setting or a flag names the metric, or requires it."""
        named = {*(self.metrics or ()), *self.thresholds, *self.flag_thresholds, *self.suite}
        return metric in named or (metric == CITATIONS and self.citations == "required")

    def with_baseline(self, path: Path) -> "Settings":
        """With a baseline that is named for this run only."""
        own = self.baseline_path
        is_a_copy = own.is_file() and own.resolve() != path.resolve()
        return replace(
            self, baseline=str(path), baseline_is_shared=True, baseline_is_a_copy=is_a_copy
        )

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
