"""A run that leaves something unchecked says so, and stores or removes nothing for it."""

import pytest
from project import assert_refused, distinct, miss, row

OWN_PIPELINE = f"""
@pytest.fixture
def rag_pipeline():
    return lambda question: {row("x", answer="Keep the receipt.")["gives"]}

def test_candidate(quartet): pass
"""


@pytest.mark.parametrize("table", ["suite = { faithfulness = 0.9 }", 'gate = "suite"'])
def test_in_ci_a_check_on_the_set_needs_every_row_or_a_shard(project, monkeypatch, table):
    project.settings(table)
    project.adopt(*distinct(8))
    assert project.gate("-k", "r00").ret == 0
    monkeypatch.setenv("CI", "true")
    result = project.gate("-k", "r00")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*in CI it must be checked*--rag-shard*"])
    assert project.gate("-k", "r00", "--rag-shard=1/2").ret == 1
    assert project.gate("--rag-shard=1/2").ret == project.gate().ret == 0


@pytest.mark.parametrize(
    ("option", "markers"), [("-m", ""), ("-k", ""), ("-m", "markers = integration")]
)
def test_addopts_deselects_no_row_by_its_tag(project, option, markers):
    project.write("pytest.ini", f'[pytest]\naddopts = {option} "not integration"\n{markers}')
    project.golden(row("a"), miss("b", tags=["integration"]))
    project.gate().assert_outcomes(passed=1, failed=1)
    project.gate(option, "not integration").assert_outcomes(passed=1, deselected=1)


@pytest.mark.parametrize("flag", ["--rag-cache=replay", "--rag-update-baseline", "--rag-prune"])
def test_a_flag_typed_without_the_gate_is_refused(project, monkeypatch, flag):
    project.golden(row("a"))
    project.tests("def test_it(): pass")
    project.gate()
    monkeypatch.setenv("PYTEST_ADDOPTS", f"{flag} --rag-report=report.json")
    project.pytest().assert_outcomes(passed=1)
    assert project.report["passed"]
    assert_refused(project.pytest(flag), "*does nothing while the gate is off. Add --rag*")
    assert not project.report["passed"]


@pytest.mark.parametrize(
    ("name", "code", "flags"),
    [
        ("conftest.py", "import absent", []),
        ("conftest.py", "def pytest_configure(): raise OSError", []),
        ("conftest.py", "import os\nos._exit(0)", []),
        ("test_mine.py", "import absent", []),
        ("empty.py", "", ["--no-such-flag"]),
    ],
)
def test_a_run_that_fails_to_start_leaves_no_old_report(project, name, code, flags):
    project.golden(row("a"))
    project.pytest("--rag", "--rag-report=report.md")
    assert "Passed" in (project.path / "report.md").read_text("utf-8")
    project.write(name, code)
    project.pytest("--rag", "--rag-report=report.md", *flags, subprocess="_exit" in code)
    assert "no row was checked" in (project.path / "report.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("table", "wanted", "half"),
    [("", None, "retriever"), ('metrics = "context_recall"', ["returns"], "generator")],
)
def test_the_headline_names_the_half_that_went_unchecked(project, table, wanted, half):
    project.settings(table)
    project.golden(row("a", wanted=wanted))
    project.gate("--rag-report=r.md").stdout.fnmatch_lines([f"The {half} was not checked."])
    headline = (project.path / "r.md").read_text("utf-8").splitlines()[0]
    assert headline.endswith(f"Passed: 1 row checked; the {half} was not checked")


def test_a_skipped_module_with_a_pipeline_is_red(project):
    project.golden(row("a"))
    project.tests("pytest.importorskip('absent')" + OWN_PIPELINE)
    assert (project.gate().ret, project.checks()) == (1, {"variants": "failed"})
    assert project.gate("--ignore=test_mine.py").ret == 0


@pytest.mark.parametrize("how", ["variable", "folder", "conftest"])
def test_an_ignored_variant_keeps_its_baseline_and_cache(project, monkeypatch, how):
    project.tests(OWN_PIPELINE, name="more/test_v2.py")
    project.adopt(row("a"))
    stored = project.baseline, project.cache_files
    if how == "conftest":
        project.conftest("collect_ignore_glob = ['*v2.py']")
    else:
        path = "more" if how == "folder" else "more/test_v2.py"
        monkeypatch.setenv("PYTEST_ADDOPTS", f"--ignore={path}")
    assert project.gate("--rag-update-baseline", "--rag-prune").ret == 4
    assert (project.baseline, project.cache_files) == stored


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        ("", []),
        ('gate = "baseline"', ["--rag-update-baseline"]),
        ('metrics = "context_precision"', []),
    ],
)
def test_a_broken_system_prunes_nothing(project, table, flags):
    project.adopt(*distinct(3))
    stored = set(project.cache_files)
    project.settings(table)
    project.golden(*(row(f"r{n:02}", got=[], answer="") for n in range(3)))
    result = project.gate("--rag-prune", *flags)
    result.stdout.fnmatch_lines(["ERROR: The cache was not pruned*"])
    assert set(project.cache_files) == stored
