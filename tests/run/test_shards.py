import json
import shutil
from pathlib import Path

import pytest
from project import assert_refused, distinct, git, invention, miss, row

ROWS = [*distinct(16), miss("m"), invention("i")]


def run_shards(project, *flags, count=3):
    """Returns the exit codes. The reports are s1.json, s2.json and so on."""
    return [
        project.pytest("--rag", f"--rag-shard={n}/{count}", f"--rag-report=s{n}.json", *flags).ret
        for n in range(1, count + 1)
    ]


@pytest.fixture
def merge(project, ragquartet):
    def run(*arguments):
        shards = arguments or ("s1.json", "s2.json", "s3.json")
        return ragquartet("merge", *shards, "-o", "report.json")

    return run


def without_usage(report):
    return {name: value for name, value in report.items() if name != "usage"}


@pytest.mark.parametrize("gate", ["rows", "baseline", "suite"])
def test_merged_shards_give_the_report_of_a_whole_run(project, merge, gate):
    project.settings(f'gate = "{gate}"\nsuite = {{ faithfulness = 0.7 }}')
    project.adopt(*ROWS)
    worse = [each | {"gives": invention("x")["gives"]} for each in ROWS[:12]]
    project.golden(*worse, *ROWS[12:])
    project.tests("def test_it(quartet, rag_case): assert rag_case.id != 'r15'")
    assert project.gate().ret == 1
    whole = project.report
    assert {check["outcome"] for check in whole["checks"]} >= {"failed"}
    run_shards(project)
    assert merge().ret == 1
    assert without_usage(project.report) == without_usage(whole)


def test_a_floor_and_the_suite_gate_wait_for_the_merge(project, merge):
    project.settings('gate = "suite"\nsuite = { context_recall = 0.5 }')
    project.adopt(*distinct(12))
    assert (run_shards(project), merge().ret) == ([0, 0, 0], 0)
    project.golden(*(each | {"gives": miss("x")["gives"]} for each in distinct(12)))
    assert run_shards(project) == [0, 0, 0]
    result = merge()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*under the floor of 0.50.", "*The mean context_recall dropped*"])


def test_each_row_runs_in_one_shard_whatever_else_the_set_holds(project):
    def ids(number):
        return {each["id"] for each in json.loads(Path(f"s{number}.json").read_bytes())["rows"]}

    project.golden(*ROWS)
    run_shards(project)
    assert sorted(project.calls) == sorted(each["id"] for each in ROWS)
    first = ids(1)
    project.golden(row("new"), *reversed(ROWS))
    run_shards(project)
    assert ids(1) - {"new"} == first


def test_a_shard_with_no_rows_is_green(project, merge):
    project.golden(row("a"))
    assert (run_shards(project), merge().ret) == ([0, 0, 0], 0)


def test_shards_work_with_xdist_and_variants(project, merge):
    project.conftest(
        "@pytest.fixture(scope='session', params=[3, 5])\ndef rag_pipeline(): return answer"
    )
    project.golden(*distinct(4))
    project.gate()
    whole = project.report
    project.on_two_workers("--rag-shard=1/2", "--rag-report=s1.json")
    project.gate("--rag-shard=2/2", "--rag-report=s2.json")
    assert merge("s2.json", "s1.json").ret == 0
    assert without_usage(project.report) == without_usage(whole)


@pytest.mark.parametrize("flags", [(["--rag-update-baseline"], []), ([], ["--update-baseline"])])
def test_the_merge_writes_the_baseline_of_a_whole_run(project, merge, flags):
    project.settings('gate = "baseline"')
    project.adopt(row("old"), row("i"))
    before = project.baseline_file.read_bytes()
    project.adopt(*ROWS)
    whole = project.baseline_file.read_bytes()
    project.baseline_file.write_bytes(before)
    run_shards(project, *flags[0])
    assert merge("s1.json", "s2.json", *flags[1]).ret == 1
    assert project.baseline_file.read_bytes() == before
    assert merge("s1.json", "s2.json", "s3.json", *flags[1]).ret == 0
    assert project.baseline_file.read_bytes() == whole


@pytest.mark.parametrize(
    ("shards", "message"),
    [
        (["s1.json", "s3.json"], "These shards are missing: 2/3."),
        (["s1.json", "s2.json", "s3.json", "s2.json"], "Shard 2/3 is given twice*"),
        (["s1.json", "s2.json", "s3.json", "whole.json"], "whole.json is not the report of a*"),
    ],
)
def test_a_missing_or_repeated_shard_is_red(project, merge, shards, message):
    project.golden(*distinct(9))
    project.pytest("--rag", "--rag-report=whole.json")
    run_shards(project)
    result = merge(*shards)
    assert (result.ret, project.report["passed"]) == (1, False)
    result.stdout.fnmatch_lines([message])


def commit():
    git("init")
    git("commit", "--allow-empty", "-m", "x")


@pytest.mark.parametrize(
    ("change", "flags", "what"),
    [
        (lambda project: project.golden(*distinct(9, tags=["x"])), [], "golden file*"),
        (lambda project: project.settings("suite = { faithfulness = 0.1 }"), [], "settings."),
        (lambda project: commit(), [], "commit."),
        (lambda project: project.settings('doc_id_field = "x"'), [], "golden file*"),
        (id, ["--rag-threshold=faithfulness=0"], "golden file, thresholds*"),
        (id, ["--rag-judge=claude-haiku-5-5"], "judge."),
        (id, ["-k", "not r01"], "selected rows."),
        (id, ["--rag-shard=3/4"], "number of shards."),
    ],
)
def test_a_shard_of_another_run_is_red(project, merge, change, flags, what):
    project.golden(*distinct(9))
    commit()
    run_shards(project)
    change(project)
    project.pytest("--rag", "--rag-shard=3/3", "--rag-report=s3.json", *flags)
    result = merge()
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"s3.json is from another run than s1.json.*: {what}"])


def test_commits_are_compared_though_the_first_shard_has_none(project, merge):
    project.golden(*distinct(9))
    for number in (1, 2, 3):
        project.pytest("--rag", f"--rag-shard={number}/3", f"--rag-report=s{number}.json")
        commit()
    result = merge()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["s3.json is from another run than s2.json.*: commit."])


def test_shards_of_other_checkouts_and_line_endings_merge(project, merge, tmp_path, monkeypatch):
    project.settings('gate = "baseline"', golden=["golden.jsonl", "more/b.jsonl"])
    project.golden(row("h", history=[{"role": "user", "content": "Hi"}]), name="more/b.jsonl")
    project.adopt(*distinct(5), miss("m"))
    project.gate()
    whole, baseline = project.report, project.baseline_file.read_bytes()
    for number, newline in ((1, b"\n"), (2, b"\r\n")):
        monkeypatch.chdir(shutil.copytree(project.path, tmp_path / str(number)))
        for file in Path().rglob("*.json*"):
            file.write_bytes(file.read_bytes().replace(b"\n", newline))
        report = project.path / f"s{number}.json"
        project.pytest("--rag", f"--rag-shard={number}/2", f"--rag-report={report}")
    monkeypatch.chdir(project.path)
    assert merge("s1.json", "s2.json").ret == 0
    assert without_usage(project.report) == without_usage(whole)
    project.baseline_file.unlink()
    monkeypatch.chdir("more")
    assert merge("../s1.json", "../s2.json", "--update-baseline").ret == 0
    assert project.baseline_file.read_bytes() == baseline


def test_a_row_that_a_shard_lacks_is_red(project, merge):
    project.golden(*distinct(9))
    run_shards(project)
    shard = json.loads(Path("s1.json").read_bytes())
    lost = shard["rows"].pop()["id"]
    Path("s1.json").write_text(json.dumps(shard))
    result = merge()
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"*There is no result for 1 selected row: {lost}."])


def test_an_unreadable_report_replaces_the_last_verdict(project, merge):
    project.golden(row("a"))
    project.gate()
    assert merge("absent.json").ret == 4
    assert project.report["passed"] is False


def test_the_caches_of_shards_are_gathered_by_copying(project, tmp_path):
    project.golden(*distinct(6))
    cache = project.path / ".ragquartet/cache"
    for number in (1, 2):
        project.gate(f"--rag-shard={number}/2")
        shutil.move(cache, tmp_path / str(number))
    for number in (1, 2):
        shutil.copytree(tmp_path / str(number), cache, dirs_exist_ok=True)
    project.gate("--rag-cache=replay").assert_outcomes(passed=6)


@pytest.mark.parametrize("flag", ["0/4", "5/4", "2", "a/b"])
def test_a_bad_shard_is_refused(project, flag):
    project.golden(row("a"))
    assert_refused(project.gate(f"--rag-shard={flag}"), "*--rag-shard takes N/COUNT*")


@pytest.mark.parametrize(
    ("code", "flags", "verdict"),
    [
        ("def test_it(): raise KeyboardInterrupt", ["golden.jsonl", "test_mine.py"], 1),
        ("def test_it(faithfulness): pass", ["-k", "test_it"], 0),
        ("import absent", ["--continue-on-collection-errors", "--rag-update-baseline"], 1),
    ],
)
def test_what_other_tests_do_counts_as_in_a_whole_run(project, merge, code, flags, verdict):
    project.golden(row("a"))
    project.tests(code)
    project.pytest("--rag", "--rag-shard=1/1", "--rag-report=s1.json", *flags, subprocess=True)
    assert (merge("s1.json").ret, project.baseline_file.exists()) == (verdict, False)
