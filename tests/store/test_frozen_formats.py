"""What a released version stored must keep opening whole. Never write these samples again.

Their verdicts are from the rule-following server of these tests, not from a model.
"""

import json
import shutil
from pathlib import Path

import pytest
from project import miss

from pytest_ragquartet.reports.json_report import json_report, read_report
from pytest_ragquartet.reports.overview import Overview
from pytest_ragquartet.store.baseline import as_json, read_baseline, write_baseline

FROZEN = Path(__file__).parent / "frozen"


@pytest.fixture
def frozen(project):
    shutil.copytree(FROZEN / "format_1", project.path, dirs_exist_ok=True)
    # As text, so that no tool collects or reformats them: the cache's keys hold their hash.
    for source in project.path.glob("*.txt"):
        source.replace(source.with_suffix(".py"))
    # The upgrade step: a pipeline must take the history of a row that has one.
    conftest = (project.path / "conftest.py").read_text()
    project.write("conftest.py", conftest.replace("lambda question:", "lambda question, history:"))
    project.settings('gate = "baseline"')
    return project


def holds(new, old):
    """Whether `new` has all that `old` has. Fields may be added."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


def test_the_cache_opens_and_one_message_gives_the_command_for_new_prompts(frozen):
    old_entries = frozen.cache_files
    result = frozen.pytest("--rag", "--rag-cache=replay", "--rag-report=report.json")
    result.stdout.fnmatch_lines(["*has no reply from claude-haiku-4-5*the prompt changed*"])
    assert frozen.report["usage"]["answers_replayed"] == 1
    [command] = [line for line in result.outlines if line.startswith("  pytest ")]
    assert command.endswith("--rag-update-baseline")
    assert frozen.gate("--rag-update-baseline").ret == 0
    frozen.gate("--rag-cache=replay").assert_outcomes(xfailed=1)
    assert set(old_entries) < set(frozen.cache_files)
    # Pruning removes only what it can read.
    frozen.gate("--rag-prune").stdout.fnmatch_lines(["pruned: 2 unused entries*"])


def test_the_baseline_is_read_whole_and_compared_on_labels(frozen):
    [stored] = read_baseline(frozen.baseline_file, "baseline").values()
    assert holds(
        json.loads(json.dumps(as_json(stored))), json.loads(frozen.baseline_file.read_bytes())
    )
    frozen.gate().assert_outcomes(xfailed=1, failed=1)
    assert list(frozen.checks()) == ["judge"]
    source = Path("conftest.py").read_text().replace('"returns', '"other')
    Path("conftest.py").write_text(source)
    frozen.gate().stdout.fnmatch_lines(
        ["*worse, by retrieval or the labels: *context_recall 1.00 -> 0.00*"]
    )


def test_the_report_is_read_whole(frozen):
    written_again = json.loads(json.dumps(json_report(Overview(read_report(Path("stored.json"))))))
    assert holds(written_again, json.loads(Path("stored.json").read_bytes()))


def test_each_format_of_the_baseline_has_the_same_rows(tmp_path):
    old, new = (FROZEN / name / "baseline.jsonl" for name in ("format_1_8b6622e", "format_2"))
    lines = list(map(json.loads, old.read_bytes().splitlines()))
    for path in (old, new):
        rows = read_baseline(path, "baseline").values()
        assert json.loads(json.dumps(list(map(as_json, rows)))) == lines
    write_baseline(tmp_path / "again.jsonl", rows)
    assert (tmp_path / "again.jsonl").read_text("utf-8") == new.read_text("utf-8")


@pytest.mark.parametrize("name", ["format_1_8b6622e", "format_2"])
def test_a_stored_baseline_gates_and_compares(project, ragquartet, name):
    stored = FROZEN / name / "baseline.jsonl"
    project.settings('gate = "baseline"\nmetrics = ["context_precision", "context_recall"]')
    project.golden(miss("good"), miss("lost"))
    project.gate(f"--rag-baseline={stored}")
    assert project.column("outcome") == {"good": "failed", "lost": "xfailed"}
    result = ragquartet("compare", stored, "report.json")
    result.stdout.fnmatch_lines(["*good: worse, by retrieval*context_recall 1.00 -> 0.00*"])
