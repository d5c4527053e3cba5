"""`evaluate`: the gate for scripts and notebooks, with no pytest session."""

import contextlib
import html
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from tqdm import tqdm

from pytest_ragquartet.engine.judge_service import JudgeService
from pytest_ragquartet.engine.requests.loop import BackgroundLoop
from pytest_ragquartet.errors import RunStopped, SetupError
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.pipelines.caller import PipelineCaller
from pytest_ragquartet.pipelines.frameworks import as_function
from pytest_ragquartet.protocols import Judge, Metric
from pytest_ragquartet.redaction import known_secrets
from pytest_ragquartet.reports.files import check_report_path, write_report
from pytest_ragquartet.reports.means import figures
from pytest_ragquartet.reports.overview import Overview
from pytest_ragquartet.reports.terminal import standalone_lines
from pytest_ragquartet.reports.time_and_size import size_figures
from pytest_ragquartet.results import TIME_AND_SIZE, Check, Measurement, RowResult, RunResult
from pytest_ragquartet.run.baselines import IN_MEMORY, BaselineFiles
from pytest_ragquartet.run.finishing import (
    GRACE_SECONDS,
    Finisher,
    baseline_notes,
    comparison_with,
    stamped,
)
from pytest_ragquartet.run.golden_set import Corpora, GoldenSet, load_set
from pytest_ragquartet.run.measuring import measure_set
from pytest_ragquartet.run.planning import plan_of
from pytest_ragquartet.run.plugins import plugin_manager
from pytest_ragquartet.run.verdict import decide
from pytest_ragquartet.settings import (
    FIXTURE,
    CacheMode,
    Settings,
    read_pipeline,
    read_thresholds,
    settings_at,
    settings_for,
    with_values,
)
from pytest_ragquartet.settings.values import read_choice, read_reason, read_switch, read_text
from pytest_ragquartet.text import listing, printable
from pytest_ragquartet.usage import Usage

_UPDATE = "evaluate(..., update_baseline=True)"


class Evaluation:
    """The result of `evaluate`. It is true if it passed, so `assert run` works."""

    def __init__(self, view: Overview, notes: Sequence[str]) -> None:
        self._view = view
        self._notes = notes
        self.passed: bool = view.run.passed
        self.rows: Sequence[RowResult] = view.run.rows
        self.checks: Sequence[Check] = view.run.checks
        self.usage: Usage = view.run.usage

    @property
    def means(self) -> dict[str, float | None]:
        return {name: figures(name, self.rows).mean for name in self._view.run.metrics}

    @property
    def time_and_size(self) -> dict[str, dict[str, Any]]:
        """For each figure that a row has: `median`, `p95`, `rows`, and the same in `baseline`."""
        return size_figures(self.rows)

    def records(self) -> list[dict[str, Any]]:
        """One flat dict for each row, as `pandas.DataFrame` takes them.

        A metric that has the name of another column, such as `id`, is under `scores.id`.
        """
        return list(map(self._record, self.rows))

    def _record(self, row: RowResult) -> dict[str, Any]:
        first = {
            "set": row.key.set,
            "id": row.id,
            "question": row.case.question,
            "answer": row.output and row.output.answer,
            "outcome": row.outcome,
            "diagnosis": row.diagnosis,
        }
        last = {"error": row.error, "tags": ", ".join(row.case.tags)}
        scores = {
            f"scores.{name}" if name in first or name in last else name: row.scores.get(name)
            for name in self._view.run.metrics
        }
        sizes = {name: getattr(row, name) for name in TIME_AND_SIZE if name not in scores}
        return first | scores | sizes | last

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .html, .md or .json report."""
        write_report(check_report_path("save", Path(path)), self._view)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Evaluation {self._view.verdict}>"

    def _details(self) -> str:
        return printable("\n".join([*standalone_lines(self._view), *self._notes]))

    def __str__(self) -> str:
        return f"{self._details()}\n{self._view.verdict}"

    def _repr_html_(self) -> str:
        verdict, details = html.escape(self._view.verdict), html.escape(self._details())
        return f"<p><strong>{verdict}</strong></p><pre>{details}</pre>"


def evaluate(
    golden: object = None,
    pipeline: object = None,
    *,
    cache: CacheMode = "auto",
    dry_run: bool = False,
    update_baseline: bool = False,
    reason: str | None = None,
    since: str | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Evaluation:
    """Score a golden set, and give the verdict that pytest would give.

    `golden` is a path, a list of paths or of dicts, or a DataFrame. `pipeline` is a function that
    takes the question, or a value of the `pipeline` setting. Without them, the settings in
    pyproject.toml decide. Any other keyword overrides the setting of its name. Bad input raises
    `SetupError`.
    """
    options = {
        "cache_mode": read_choice("evaluate.cache", cache, get_args(CacheMode)),
        "dry_run": read_switch("evaluate.dry_run", dry_run),
        "update_baseline": read_switch("evaluate.update_baseline", update_baseline),
        "reason": read_reason(
            "evaluate.reason", reason, "update_baseline=True", is_update=update_baseline
        ),
    }
    if dry_run and update_baseline:
        raise SetupError("A dry run scores nothing, so it cannot update the baseline.")
    known_secrets()  # From here on, a variable that is set for a moment is noticed too.
    values, plugin = _split_objects(settings)
    paths = _paths(golden, plugin)
    found = {path: settings_for(path, Path.cwd()) for path in paths}
    root = Path(os.path.commonpath([each.folder for each in found.values()]))
    baselines, corpora, sets = BaselineFiles(root, _UPDATE), Corpora(), []
    for path in found:
        chosen = _settings(found[path], pipeline, values, options)
        manager = plugin_manager(chosen, path)
        manager.register(plugin)
        sets.append(load_set(path, chosen, manager.hook, baselines, corpora))

    comparison = comparison_with(since and read_text("evaluate.since", since), sets)
    run, advice = _run(sets, pipeline, progress)
    if any(row.unrecorded for row in run.rows):
        run = replace(run, record_command='evaluate(..., cache="auto")')
    finisher = Finisher(stamped(run, root), root, comparison)
    finisher.notes += [*baseline_notes(sets), *advice]
    finisher.finish()
    return Evaluation(finisher.view, finisher.notes)


def _split_objects(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], ModuleType]:
    """A notebook has no conftest, so `judge` and `metrics` may be objects in place of names."""
    values = {name: _as_in_toml(value) for name, value in keywords.items()}
    plugin = ModuleType("evaluate")
    if isinstance(judge := values.get("judge"), Judge):
        values["judge"] = judge.name
        vars(plugin)["pytest_ragquartet_judge"] = lambda name: judge
    if isinstance(metrics := values.get("metrics"), list):
        values["metrics"] = [m.name if isinstance(m, Metric) else m for m in metrics]
        own = [metric for metric in metrics if isinstance(metric, Metric)]
        vars(plugin)["pytest_ragquartet_metrics"] = lambda: own
    for name in ("cache_dir", "baseline", "judge_notes"):
        if isinstance(values.get(name), str):
            values[name] = str(Path.cwd() / str(values[name]))
    return values, plugin


def _as_in_toml(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Metric):
        return [value]
    return list(value) if isinstance(value, tuple) else value


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _paths(golden: Any, plugin: ModuleType) -> list[Path]:
    """Rows in memory get a path that does not exist, and a hook that reads it."""
    if _is_path(golden):
        golden = [golden]
    if isinstance(golden, list | tuple) and golden and all(map(_is_path, golden)):
        return [Path(os.path.abspath(os.path.expanduser(each))) for each in golden]  # noqa: PTH100, PTH111
    settings = settings_at(Path.cwd())
    if golden is None:
        if not settings.golden:
            raise SetupError('Give `evaluate` a golden set, or set "golden" in pyproject.toml.')
        return settings.golden_paths
    if hasattr(golden, "to_dicts"):
        golden = golden.to_dicts()
    elif hasattr(golden, "iloc") and hasattr(golden, "columns"):
        if twice := listing(map(str, golden.columns[golden.columns.duplicated()].unique())):
            raise SetupError(f"The DataFrame has several columns named {twice}. Keep one of each.")
        golden = golden.to_dict("records")
    if isinstance(golden, Mapping) or not isinstance(golden, Iterable):
        raise SetupError(
            "`evaluate` takes a path, a list of dicts or a DataFrame, "
            f"not a {type(golden).__name__}."
        )
    rows = list(golden)
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise SetupError(
                f"Row {number} is a {type(row).__name__}. Give `evaluate` a dict for each row, "
                'such as {"question": "..."}.'
            )
    vars(plugin)["pytest_ragquartet_golden_rows"] = lambda: rows
    return [settings.folder / IN_MEMORY]


def _settings(
    found: Settings, pipeline: object, values: Mapping[str, Any], options: Mapping[str, Any]
) -> Settings:
    # As --rag-threshold does, these override single metrics and not the whole table.
    thresholds = read_thresholds("evaluate.thresholds", values.get("thresholds", {}))
    merged = {**values, "thresholds": {**found.thresholds, **thresholds}}
    settings = replace(with_values(found, "evaluate", merged), **options)
    if "baseline" in values:
        settings = replace(settings, baseline=found.baseline).with_baseline(settings.baseline_path)
    if isinstance(pipeline, str | Mapping):
        named = read_pipeline("evaluate.pipeline", pipeline, settings.pipeline)
        settings = replace(settings, pipeline=named)
    elif pipeline is not None:
        if as_function(pipeline) is None:
            raise SetupError(
                f"The pipeline is a {type(pipeline).__name__}. Give a function that takes the "
                "question, or a retriever, chain, engine or pipeline."
            )
        return replace(settings, pipeline=FIXTURE)
    if settings.uses_fixture:
        raise SetupError(
            "`evaluate` cannot use the rag_pipeline fixture. Give it your function, as in "
            'evaluate("golden.jsonl", ask), or pipeline="recorded" for the rows\' own answers.'
        )
    return settings


def _run(
    sets: Sequence[GoldenSet], pipeline: object, progress: bool | None
) -> tuple[RunResult, list[str]]:
    keys = [RowKey(each.name, case.id, None) for each in sets for case in each.cases]
    plans = [plan_of(each, sets, keys, set(keys)) for each in sets]
    if progress is None:
        progress = sys.stderr.isatty() or "ipykernel" in sys.modules
    measured: list[Measurement] = []
    with contextlib.ExitStack() as stack:
        loop = stack.enter_context(contextlib.closing(BackgroundLoop()))
        caller = stack.enter_context(contextlib.closing(PipelineCaller()))

        @contextlib.contextmanager
        def starting_a_judge() -> Iterator[None]:
            # The pipeline's calls must not time out meanwhile.
            caller.finish_calls()
            yield

        judging = JudgeService([(s.judge, s.settings) for s in sets], loop, starting_a_judge)
        stack.callback(judging.close)
        stack.callback(caller.cancel_calls, GRACE_SECONDS)
        bar = stack.enter_context(tqdm(total=len(keys), unit="row", disable=not progress))
        for each in sets:
            if each.settings.pipeline_name:
                caller.prepare(each.settings)
        with contextlib.suppress(RunStopped):
            for each in sets:
                runner = judging.services(each.settings).task_runner
                for measurement in measure_set(each, pipeline, runner, caller):
                    measured.append(measurement)
                    bar.update()
        judging.drain(GRACE_SECONDS)
        usage = judging.meter.usage()
    run = decide(plans, measured, usage, stopped_early=len(measured) < len(keys))
    return run, list(caller.advice)
