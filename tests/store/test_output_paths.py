"""Nothing stored is lost to an output path."""

import json
import shutil
from pathlib import Path

import pytest
from project import assert_refused, row

from pytest_ragquartet import evaluate
from pytest_ragquartet.errors import SetupError

NOT_OURS = "*is not a report of ragquartet*"


def test_a_report_never_replaces_the_golden_set(project):
    project.settings(golden="golden.json")
    golden = project.write("golden.json", text := json.dumps([row("a")]))
    assert_refused(project.gate("--rag-report", "golden.json"), NOT_OURS)
    assert golden.read_text() == text
    assert project.report["passed"] is False


def test_no_command_replaces_another_file(project, ragquartet):
    project.adopt(row("a"))
    shutil.copy(project.baseline_file, "baseline.json")
    readme, page = project.write("README.md", "## Mine"), project.write("a.html", "<!doctype html>")
    others = [readme, page, project.write("package.json", "{}"), Path("baseline.json")]
    others.append(project.cache_files[0])
    before = [path.read_bytes() for path in others]
    run = evaluate("golden.jsonl", lambda question: row("a")["gives"])
    for path in others:
        assert_refused(project.pytest("--rag", "--rag-shard=0", f"--rag-report={path}"), NOT_OURS)
        assert_refused(ragquartet("merge", "missing.json", "-o", path), NOT_OURS)
        assert ragquartet("report", "report.json", "-o", path).ret == 4
        with pytest.raises(SetupError, match="is not a report"):
            run.save(path)
    assert [path.read_bytes() for path in others] == before


def test_a_report_never_replaces_the_baseline_of_its_own_run(project):
    project.golden(row("a"))
    flags = ("--rag-baseline=b.json", "--rag-update-baseline", "--rag-report=b.json")
    project.gate(*flags[:2])
    assert project.gate(*flags).ret == 4
    assert json.loads(Path("b.json").read_text().splitlines()[0])["id"] == "a"


def test_what_a_report_may_replace(project, monkeypatch):
    project.golden(row("a"))
    shutil.copy(Path(__file__).parent / "frozen/format_1/stored.json", "released.json")
    project.write("empty.md", "")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.write("summary.md", "Built.")))
    names = ("released.json", "empty.md", "summary.md", "new.json", "new.md", "new.html")
    for _ in range(2):
        assert project.gate(*(f"--rag-report={name}" for name in names)).ret == 0
    assert "RAG gate. Passed" in Path("summary.md").read_text("utf-8")


@pytest.mark.parametrize("name", ["golden.jsonl", "README.md", "package.json"])
def test_an_update_replaces_only_a_baseline(project, name):
    project.golden(row("a"))
    project.write("README.md", "# Mine")
    project.write("package.json", "{}")
    before = Path(name).read_bytes()
    assert project.gate(f"--rag-baseline={name}", "--rag-update-baseline").ret == 4
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize("name", ["golden.jsonl", "source.jsonl", ".ragquartet/baseline.jsonl"])
def test_convert_replaces_only_its_own_output(project, ragquartet, name):
    project.adopt(row("a"))
    project.golden(row("b"), name="source.jsonl")
    before = Path(name).read_bytes()
    assert_refused(ragquartet("convert", "source.jsonl", "-o", name, "--force"), "*not replaced*")
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize("name", ["golden.jsonl", ".ragquartet/baseline.jsonl"])
def test_junit_replaces_neither_the_golden_set_nor_the_baseline(project, name):
    project.adopt(row("a"))
    before = Path(name).read_bytes()
    assert (project.gate(f"--junitxml={name}").ret, Path(name).read_bytes()) == (4, before)
