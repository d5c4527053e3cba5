"""Time and size, on a clock that moves only when a test moves it."""

import asyncio
import json
import threading
from types import SimpleNamespace

import pytest
from project import assert_refused, distinct, row

from pytest_ragquartet import Metric, evaluate
from pytest_ragquartet.gate.limits import percentiles
from pytest_ragquartet.pipelines import call_clock, call_loop, caller

LABELS = {"metrics": ["context_recall"]}
RECORDING = """
def model(question):
    return "Returns take 30 days."

@pytest.fixture(scope="session")
def rag_pipeline(rag_record):
    generate = rag_record(model, depends_on=["model-a"])
    return lambda question, case: {**case.metadata["gives"], "answer": generate(question)}
"""


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    for module in (call_clock, call_loop, caller):
        monkeypatch.setattr(module, "real_time", lambda: clock.now)
    return clock


def taking(clock, seconds):
    def ask(question, case):
        clock.now += seconds
        return {**case.metadata["gives"], "usage": {"total_tokens": 1200}}

    return ask


def test_percentiles():
    assert [percentiles(range(1, n + 1)).p95 for n in (1, 19, 20, 100)] == [1, 19, 19, 95]
    assert percentiles([9, 1, 2]).median == 2


def test_a_call_counts_its_own_code_and_not_that_of_other_rows_or_ours(project, clock):
    project.golden(*(each | {"takes": n} for n, each in enumerate(distinct(6), 1)))
    running, most = set(), []

    async def block(seconds):
        await asyncio.sleep(0)
        clock.now += seconds

    async def ask(question, case):
        running.add(case.id)
        most.append(len(running))
        for _ in range(case.metadata["takes"] ** 2):
            await asyncio.gather(block(1), block(1))
        running.discard(case.id)
        return case.metadata["gives"]

    def slow_score(sample):
        clock.now += 1000
        return 1.0

    metrics = [Metric(name="slow", score=slow_score, half="generator", threshold=0.5)]
    for limits, overlaps in (({}, True), ({"seconds": 100}, False)):
        most.clear()
        run = evaluate(None, ask, metrics=metrics, limits=limits)
        assert [each["seconds"] for each in run.records()] == [2, 8, 18, 32, 50, 72]
        assert (run.passed, max(most) > 1) == (True, overlaps)


def test_the_time_that_a_call_waits_for_its_own_reply_counts(project, clock):
    project.golden(row("a"))

    async def ask(question, case):
        loop = asyncio.get_running_loop()
        reply = loop.create_future()

        def answer():
            clock.now += 3
            loop.call_soon_threadsafe(reply.set_result, case.metadata["gives"])

        # A timer's callback is no step of the call.
        loop.call_later(0, threading.Thread(target=answer).start)
        return await reply

    assert evaluate(None, ask, **LABELS).rows[0].seconds == 3


def test_a_thread_times_itself(project, clock):
    project.golden(row("a"))
    assert evaluate(None, taking(clock, 3), pipeline_workers=2, **LABELS).rows[0].seconds == 3


def test_limits_and_summaries(project, clock):
    project.golden(row("a"), row("b"))
    evaluate(None, taking(clock, 1), update_baseline=True, **LABELS)
    project.golden(row("a"), row("b", got=["returns", "shipping"]))
    limits = {"seconds": 4, "context_words": 9, "tokens": 1200}
    run = evaluate(None, taking(clock, 4.5), limits=limits, **LABELS)
    outcomes = {check.name: check.outcome for check in run.checks}
    assert outcomes == {"seconds": "failed", "context_words": "failed", "tokens": "passed"}
    assert "context_words over 2 rows is 10, over the limit of 9. The highest is b." in str(run)
    assert run.time_and_size["seconds"]["baseline"] == {"median": 1, "p95": 1, "rows": 2}
    for name in ("r.md", "r.html"):
        run.save(name)
    for text in (str(run), *((project.path / name).read_text() for name in ("r.md", "r.html"))):
        assert "4.5 / 4.5 seconds, 8 / 10 context words, 1,200 / 1,200 tokens" in text
        assert "In the baseline: 1.0 / 1.0 seconds, 7 / 7 context words" in text


def test_the_baseline_keeps_its_seconds_until_they_have_a_limit_and_clearly_move(project, clock):
    def update(seconds, **more):
        evaluate(None, taking(clock, seconds), update_baseline=True, **LABELS, **more)
        return project.baseline_file.read_bytes()

    project.golden(*distinct(3))
    limit = {"limits": {"seconds": 9}}
    assert update(2.04) == update(2.7, **limit) == update(1.5, **limit) == update(8)
    project.golden(*distinct(4))
    update(2.5)
    assert [line["seconds"] for line in project.baseline] == [2, 2, 2, 2.5]
    update(5, **limit)
    assert [line["seconds"] for line in project.baseline] == [5] * 4


def test_replayed_answers_are_not_timed_and_never_pass(project):
    project.conftest(RECORDING)
    project.settings("limits = { seconds = 1000 }")
    assert project.adopt(row("a")).ret == 0
    stored = project.baseline_file.read_bytes()
    assert project.gate("--rag-update-baseline").ret == 1
    assert "replayed by rag_record" in project.checks("message")["seconds"]
    assert project.baseline_file.read_bytes() == stored
    result = project.gate("--rag-cache=replay")
    assert (result.ret, project.checks()) == (0, {"seconds": "skipped"})
    result.stdout.fnmatch_lines(["*limit on seconds not checked"])
    project.golden(row("a"), row("b"))
    assert project.gate().ret == 0
    assert "not known for 1 other row" in project.checks("message")["seconds"]


def test_a_limit_fails_when_no_row_has_the_figure(project):
    project.settings('pipeline = "recorded"\nlimits = { seconds = 9, tokens = 9 }')
    project.golden({"question": "When?", "relevant_ids": ["returns"], **row("a")["gives"]})
    project.gate()
    assert project.gate("--rag-cache=replay").ret == 1
    assert project.checks() == {"seconds": "failed", "tokens": "failed"}


def test_a_limit_needs_every_row(project, monkeypatch, ragquartet):
    project.settings("limits = { context_words = 8, seconds = 1000 }")
    project.golden(*distinct(4))
    for ci, outcome in (("", "skipped"), ("1", "failed")):
        monkeypatch.setenv("CI", ci)
        project.gate("-k", "r01")
        assert set(project.checks().values()) == {outcome}
    for n in (1, 2):
        assert project.pytest("--rag", f"--rag-shard={n}/2", f"--rag-report=s{n}.json").ret == 0
    assert ragquartet("merge", "s1.json", "s2.json", "-o", "report.json").ret == 1
    assert project.checks() == {"context_words": "failed", "seconds": "passed"}
    [group] = json.loads((project.path / "report.json").read_bytes())["groups"]
    assert group["time_and_size"]["seconds"]["rows"] == 4
    project.golden(row("a"), row("b", gives=None))
    project.gate()
    assert set(project.checks().values()) == {"error"}


def test_bad_limits_are_refused(project):
    project.golden(row("a"))
    project.settings("limits = { second = 4, tokens = -1 }")
    assert_refused(project.gate(), '*Did you mean "seconds"?', "*limits.tokens must be a number*")
