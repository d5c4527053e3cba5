"""Life with the cache in git: pruning, merges, forks and retired models."""

import json
import shlex

import pytest
from judge_server import api_error
from project import GOOD, assert_refused, distinct, git, invention, row

from pytest_ragquartet.hashing import digest


def dodge(value, prompt):
    return value | {"relevance": "slight"} if "relevance" in value else value


@pytest.fixture
def stale(project):
    """Two of the cache's six entries are of a row that has gone."""
    project.golden(*distinct(3))
    project.gate()
    project.golden(*distinct(2))
    return project


@pytest.mark.parametrize("how", ["gate", "on_two_workers"])
def test_prune_removes_what_is_unused(stale, how):
    result = getattr(stale, how)("--rag-prune")
    result.stdout.fnmatch_lines(["pruned: 2 unused entries from .ragquartet/cache"])
    assert (result.ret, len(stale.cache_files)) == (0, 4)
    stale.gate("--rag-cache=replay").assert_outcomes(passed=2)


@pytest.mark.parametrize("other", ['judge = "claude-haiku-5-5"', 'judge_label = "staging"'])
def test_prune_spares_another_judges_entries(stale, other):
    stale.settings(other)
    stale.gate("--rag-prune").stdout.fnmatch_lines(["pruned: 0 unused entries*"])


def test_prune_spares_what_it_cannot_read(stale):
    newer = stale.write(".ragquartet/cache/00/00-00.json", '{"format": 2}')
    stale.gate("--rag-prune").stdout.fnmatch_lines(["  kept *00-00.json: damaged, or of a newer*"])
    assert newer.exists()


@pytest.mark.parametrize(
    ("test", "flags", "why"),
    [
        ("", ["-k", "r00"], "this is a partial run*"),
        ("", ["golden.jsonl"], "this is a partial run*"),
        ("def test_it(faithfulness): pass", ["-k", "not test_it"], "this is a partial run*"),
        ("@pytest.mark.skip\ndef test_it(quartet): pass", [], "some RAG tests were skipped."),
        ("@pytest.mark.skip\ndef test_it(faithfulness): pass", [], "some RAG tests were skipped."),
        ("pytest.importorskip('absent')\ndef test_it(quartet): pass", [], "this is a partial*"),
        ("def test_it(quartet): pass", ["--ignore=test_mine.py"], "this is a partial run*"),
        ("import absent", ["--continue-on-collection-errors"], "some tests could not be coll*"),
        ("def test_it(quartet): assert 0", ["-x"], "the run stopped early."),
        ("def test_it(faithfulness, missing): pass", [], "some rows could not be scored."),
    ],
)
def test_prune_needs_a_complete_run(stale, test, flags, why):
    stale.tests(test)
    result = stale.gate("--rag-prune", *flags)
    result.stdout.fnmatch_lines([f"ERROR: The cache was not pruned, since {why}"])
    assert result.ret != 0
    assert len(stale.cache_files) == 6


def test_prune_needs_every_set_and_the_cache(stale):
    stale.golden(row("z"), name="more.jsonl")
    assert_refused(stale.pytest("--rag-golden=more.jsonl", "--rag-prune"), "*lacks golden.jsonl*")
    assert_refused(stale.gate("--rag-prune", "--rag-cache=off"), "*needs the cache to be on*")
    assert_refused(stale.gate("--rag-prune", "--rag-dry-run"), "*dry run scores nothing*")


def test_two_branches_that_each_record_merge_cleanly(project, judge):
    def commit(*rows):
        project.adopt(*rows)
        git("add", ".ragquartet", "golden.jsonl")
        git("commit", "-m", "Record")

    shared = [row(id) for id in "bcd"]
    git("init", "--initial-branch=main")
    commit(*shared)
    git("checkout", "-b", "left")
    commit(row("a", question="Both ask this?"), *shared)
    git("checkout", "-b", "right", "main")
    judge.tamper = dodge
    commit(*shared, row("e", question="Both ask this?"), invention("f"))
    git("merge", "left")

    project.gate("--rag-cache=replay")
    scores = project.scores("answer_relevance")
    assert [line["id"] for line in project.baseline] == list(scores) == list("abcdef")
    assert scores["a"] == scores["e"] is not None
    lenient = ["--rag-threshold=faithfulness=0", "--rag-threshold=answer_relevance=0"]
    project.gate("--rag-prune", *lenient).stdout.fnmatch_lines(["pruned: 1 unused entry*"])
    assert project.scores("answer_relevance") == scores


def test_a_fork_replays_with_no_secret_and_is_told_what_to_record(project, monkeypatch):
    project.golden(row("a"), row("b"))
    project.gate()
    project.golden(row("a"), invention("b"), row("c"))
    with monkeypatch.context() as fork:
        fork.setenv("ANTHROPIC_API_KEY", "")
        result = project.gate("--rag-cache", "replay")
    result.assert_outcomes(passed=1, errors=2)
    command = project.report["record_command"]
    result.stdout.fnmatch_lines(["2 rows could not be judged from the cache: b, c", f"  {command}"])
    project.pytest(*shlex.split(command)[1:])
    project.gate("--rag-cache=replay").assert_outcomes(passed=2, failed=1)


def test_a_refresh_catches_a_forged_verdict(project):
    project.golden(row("a", answer=f"Well, {GOOD}"))
    project.settings('metrics = "answer_relevance"')
    project.gate().assert_outcomes(failed=1)
    [path] = project.cache_files
    forged = json.loads(path.read_text())
    forged["reply"]["relevance"] = 1.0
    path.unlink()
    path.with_stem(path.stem[:-8] + digest(forged)[:8]).write_text(json.dumps(forged))
    project.gate("--rag-cache=replay").assert_outcomes(passed=1)
    project.gate("--rag-cache=refresh").assert_outcomes(failed=1)


def test_entries_replay_after_their_model_is_retired(project, judge):
    project.settings('judge = "claude-of-long-ago"')
    project.golden(row("a"))
    project.gate()
    judge.always(api_error(404, "model: claude-of-long-ago", type="not_found_error"))
    project.golden(row("a"), row("b"))
    project.gate()
    assert project.column("outcome") == {"a": "passed", "b": "error"}
