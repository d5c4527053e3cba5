import json
import shutil

import pytest
from project import GOOD, invention, row

from pytest_ragquartet.hashing import digest
from pytest_ragquartet.judges.llm.messages import user_message
from pytest_ragquartet.tasks import CheckClaims, ReadAnswer


@pytest.fixture
def recorded(project, judge):
    project.golden(row("a"))
    project.gate().assert_outcomes(passed=1)
    judge.requests.clear()
    return project


def contents(project):
    return {path: path.read_bytes() for path in project.cache_files}


def dodge(value, prompt):
    return value | {"relevance": "slight"} if "relevance" in value else value


def test_a_full_hit_needs_no_key_and_no_sdk(recorded, judge, monkeypatch):
    rows = recorded.report["rows"]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    recorded.conftest("""
        import sys

        def pytest_unconfigure():
            print("imported:", "anthropic" in sys.modules)
    """)
    result = recorded.gate(subprocess=True)
    result.stdout.fnmatch_lines(
        ["*0 requests, 2 cache hits", "2 replies did not*", "imported: False"]
    )
    assert (result.ret, recorded.report["rows"], judge.requests) == (0, rows, [])


def test_the_first_write_says_what_the_cache_holds(project):
    project.golden(row("a"))
    project.gate().stdout.fnmatch_lines(
        ["*now in .ragquartet/cache*", "They restate your answers*"]
    )
    project.golden(row("b"))
    project.gate().stdout.no_fnmatch_line("They restate*")


def test_keys_and_prompts_are_pinned(recorded):
    """A change here voids every user's cache. If it is worth that, say so in the changelog."""
    assert [path.name for path in recorded.cache_files] == [
        "07f09e47e45ae1e675b46cb024fb352d-b9f02031.json",
        "22163d3b05097eddda405a97ff79d0a6-118f902e.json",
    ]
    history = ({"role": "user", "content": "h"},)
    tasks = [ReadAnswer("q", "a", history), CheckClaims(("c",), ("p",))]
    assert digest([user_message(task) for task in tasks]) == "1d8ba356002044e47068dfa6e934f436"


def test_the_key_ignores_what_does_not_decide_the_reply(project, judge, monkeypatch):
    def golden(id, newline):
        contexts = [{"id": id, "text": f"First.{newline}{GOOD}"}]
        gives = {"answer": f"First.{newline}{GOOD}", "contexts": contexts}
        return row(id, question=f"Why?{newline}", wanted=[id], gives=gives)

    project.golden(golden("a", "\n"))
    project.gate()
    for path in project.cache_files:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    shutil.move(project.path / ".ragquartet/cache", project.path / "moved")
    project.settings('cache_dir = "moved"\nthresholds.faithfulness = 0.9', golden="other.jsonl")
    project.golden(golden("b", "\r\n"), name="other.jsonl")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{judge.url}/another")
    project.gate("--rag-cache=replay").assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("changed", "table", "cause"),
    [
        (invention("a"), "", "the answer changed"),
        (row("a", got=["returns", "shipping"]), "", "the passages changed"),
        (row("a", history=[{"role": "user", "content": "Hi"}]), "", "the history changed"),
        (row("a"), 'judge = "claude-haiku-5-5"', "the judge changed"),
        (row("a"), 'judge_label = "staging"', "the judge_label changed"),
        (row("new"), "", "it was never recorded"),
    ],
)
def test_replay_never_asks_and_explains_a_miss(recorded, judge, changed, table, cause):
    recorded.golden(changed)
    recorded.settings(table)
    result = recorded.gate("--rag-cache=replay")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([f"*The cache has no reply*: {cause}*", "*--rag-cache=auto*"])
    assert judge.requests == []


def test_auto_asks_only_for_what_changed_and_deletes_nothing(recorded, judge):
    before = contents(recorded)
    recorded.golden(row("a", got=["returns", "shipping"]))
    recorded.gate().assert_outcomes(passed=1)
    assert len(judge.requests) == 1
    assert contents(recorded).items() > before.items()


def test_off_neither_reads_nor_writes(recorded, judge):
    before = contents(recorded)
    judge.tamper = dodge
    recorded.gate("--rag-cache=off").assert_outcomes(failed=1)
    assert contents(recorded) == before


def test_refresh_replaces_entries(recorded, judge):
    judge.tamper = dodge
    recorded.gate("--rag-cache=refresh").assert_outcomes(failed=1)
    assert (len(judge.requests), len(recorded.cache_files)) == (2, 2)
    recorded.gate("--rag-cache=replay").assert_outcomes(failed=1)


def test_a_failed_refresh_loses_nothing(recorded, judge):
    before = contents(recorded)
    judge.always("garbage")
    recorded.gate("--rag-cache=refresh").assert_outcomes(errors=1)
    assert contents(recorded) == before


def test_two_branches_that_recorded_one_request_agree_on_the_lowest(recorded, judge):
    ours = contents(recorded)
    judge.tamper = dodge
    recorded.gate("--rag-cache=refresh")
    theirs = contents(recorded)
    assert all(ours[path] == theirs[path] for path in ours.keys() & theirs.keys())
    for path, content in ours.items():
        path.write_bytes(content)
    winner = min(ours.keys() ^ theirs.keys())
    recorded.gate("--rag-cache=replay")
    assert recorded.scores("answer_relevance") == {"a": 1 if winner in ours else 0.2}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:40], "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: "[]", "is damaged"),
        (lambda text: text.replace('"relevance": 1.0', '"relevance": 0.9'), "or was edited"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "has format 2"),
    ],
)
def test_a_damaged_entry_is_named_kept_and_harms_only_its_row(recorded, damage, message):
    [path] = [path for path in recorded.cache_files if "read_answer" in path.read_text()]
    path.write_text(damaged := damage(path.read_text()))
    recorded.golden(row("a"), row("b"))
    recorded.gate().stdout.fnmatch_lines([f"*{path.name}*{message}*"])
    assert recorded.column("outcome") == {"a": "error", "b": "passed"}
    assert path.read_text() == damaged


def test_entries_hold_no_secret_and_only_a_short_quote(project, judge):
    passage = f"{GOOD} {'filler ' * 100}CONFIDENTIAL"
    project.golden(row("a", wanted=None, gives={"answer": GOOD, "contexts": [passage]}))

    def quote_it_all(value, prompt):
        for verdict in value.get("verdicts", []):
            verdict.update(quote=passage, explanation=passage)
        return value

    judge.tamper = quote_it_all
    project.gate().assert_outcomes(passed=1)
    for path in project.cache_files:
        text = path.read_text()
        assert list(json.loads(text)) == ["format", "request", "official", "reply"]
        for secret in ("CONFIDENTIAL", "dummy-key", "127.0.0.1", "What about", str(project.path)):
            assert secret not in text
        assert len(str(path.relative_to(project.path))) < 70


def test_a_trailing_space_in_a_chunk_is_named_as_the_cause_of_a_miss(project):
    project.golden(row("a", wanted=None, gives={"answer": GOOD, "contexts": [GOOD]}))
    project.gate()
    project.golden(row("a", wanted=None, gives={"answer": GOOD, "contexts": [f"{GOOD} "]}))
    project.gate("--rag-cache=replay").stdout.fnmatch_lines(["*the passages changed*"])


def test_a_refresh_keeps_its_own_replies_when_another_worker_replaces_them(project, judge):
    project.settings("concurrency = 1")
    project.conftest("""
        def pytest_runtest_logfinish():
            for path in __import__("pathlib").Path().glob(".ragquartet/cache/*/*.json"):
                path.unlink()
    """)
    project.golden(row("a"), row("b", question="What about a?"))
    project.gate("--rag-cache=refresh").assert_outcomes(passed=2)
    assert len(judge.requests) == 2
