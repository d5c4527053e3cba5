"""`ragquartet init`. It asks nothing and overwrites nothing."""

import os
import shlex
import tomllib
from argparse import Namespace
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from pytest_ragquartet.cli.starter import starter_text
from pytest_ragquartet.cli.starter.attributes import attributes_to_add
from pytest_ragquartet.cli.starter.own_documents import documents_folder
from pytest_ragquartet.cli.starter.workflow import workflow_for
from pytest_ragquartet.engine.builtin import pytest_ragquartet_metrics
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.readers import FORMATS
from pytest_ragquartet.run.conftests import PIPELINE, conftest_has
from pytest_ragquartet.settings import TABLE, Settings, nearest_settings, settings_at

_RETRIEVER_ALONE = """\
# Remove this line to score answers too. That needs ANTHROPIC_API_KEY, or judge = "local" with the
# `local` extra installed.
metrics = ["context_precision", "context_recall"]
"""


def _free_name(folder: Path, stem: str, suffix: str) -> Path:
    names = (f"{stem}{f'_{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def _available_judge() -> str | None:
    """The embedded judge if its extra is installed, else Claude if there is a key."""
    if all(map(find_spec, ("onnxruntime", "sentencex", "tokenizers"))):
        return "local"
    return Settings.judge if os.environ.get("ANTHROPIC_API_KEY", "").strip() else None


def _table(golden: Path, module: Path | None, judge: str | None) -> str:
    usual = [metric for metric in pytest_ragquartet_metrics() if not metric.optional]
    lines = [
        f"[tool.{TABLE}]",
        f'golden = "{golden.name}"',
        *([f'pipeline = "{module.parent.name}.{module.stem}:ask"'] if module else []),
        f'judge = "{judge or Settings.judge}"',
        f"budget = {Settings.budget}  # dollars of judging that a run may spend",
        "" if judge else _RETRIEVER_ALONE,
        # As comments, since a threshold that is set must apply to some row.
        "# The default thresholds:",
        *(f"# thresholds.{metric.name} = {metric.threshold}" for metric in usual),
    ]
    return "\n".join(lines) + "\n"


def _addition(pyproject: Path, table: str) -> str:
    """The text to append. The file is not rewritten, so its comments are kept."""
    if pyproject.is_dir():
        raise SetupError(f"{pyproject} is a folder. Rename it.")
    before = pyproject.read_bytes().decode("utf-8-sig") if pyproject.exists() else ""
    gap = "" if not before else "\n" if before.endswith("\n") else "\n\n"
    addition = (gap + table).replace("\n", "\r\n" if "\r\n" in before else "\n")
    try:
        tomllib.loads(before + addition)
    except ValueError:
        raise SetupError(
            f"{pyproject} has `tool` as an inline table, which cannot be added to. "
            "Write it as [tool.NAME] tables, and run this again."
        ) from None
    return addition


def _write(path: Path, text: str, mode: str) -> str:
    done = "updated" if path.exists() else "created"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8", newline="") as file:
            file.write(text)
    except OSError as error:
        raise SetupError(f"{path} cannot be written ({error.strerror}).") from None
    return f"{done} {os.path.relpath(path)}"


def _has_fixture(folder: Path) -> bool:
    places = [folder, *folder.glob("*/"), *folder.glob("test*/*/")]
    return any(conftest_has(place, PIPELINE) for place in places)


def _start(folder: Path, steps: list[str]) -> Iterator[str]:
    """The starter pipeline is added only if the project has none."""
    # A module beside the app would keep setuptools from finding the app's package.
    module = None if _has_fixture(folder) else _free_name(folder / "tests", "rag_starter", ".py")
    own_sets = [path for suffix in FORMATS if (path := folder / f"golden{suffix}").is_file()]
    golden = own_sets[0] if own_sets and not module else _free_name(folder, "golden", ".jsonl")
    pyproject, judge = folder / "pyproject.toml", _available_judge()
    addition = _addition(pyproject, _table(golden, module, judge))
    if module:
        yield _write(module, starter_text("pipeline"), "x")
        steps.append(f"So far it tests a placeholder. Call your system in tests/{module.name}.")
    else:
        yield "kept    your rag_pipeline fixture"
    if golden not in own_sets:
        yield _write(golden, starter_text("golden"), "x")
        steps.append(f'Put your questions in {golden.name}, or set "golden" to your own file.')
    yield _write(pyproject, addition, "a")
    if judge == "local":
        steps[0] += "  (the first run downloads the judge's models)"
    elif judge is None:
        steps.append("There is no judge here yet, so answers are not scored: see pyproject.toml.")


def _drafting(settings: Settings) -> list[str]:
    if not (docs := settings.docs or documents_folder(settings.folder)):
        return []
    out = _free_name(settings.folder, "drafted", ".jsonl").name
    command = f"ragquartet draft --docs {shlex.quote(f'./{docs}' if docs[0] == '-' else docs)}"
    return [
        f"Draft questions from your documents: {command} -o {out}",
        f'Read those rows, and name {out} in the "golden" setting.',
    ]


def run(options: Namespace) -> Iterator[str]:
    folder, steps = Path.cwd(), ["pytest --rag"]
    if (found := nearest_settings(folder)) and found.folder == folder:
        yield f"kept    pyproject.toml, which has [tool.{TABLE}] already"
        if not found.golden:
            steps.insert(0, 'Name your golden set there, as in golden = "golden.jsonl".')
    else:
        yield from _start(folder, steps)
    settings = settings_at(folder)
    if line := attributes_to_add(attributes := folder / ".gitattributes", settings):
        yield _write(attributes, line, "a") + ", so that reviews fold the cache"
    steps += [] if settings.baseline_path.is_file() else _drafting(settings)
    if options.ci:
        workflow = workflow_for(options.ci, settings)
        if os.path.lexists(job := next(iter(workflow.files))):
            yield f"kept    {os.path.relpath(job)}, which exists"
        else:
            yield from (_write(path, text, "x") for path, text in workflow.files.items())
            steps += workflow.next_steps
    yield "\nNext:"
    yield from (f"  {number}. {step}" for number, step in enumerate(steps, 1))
