import errno
import itertools
import json
import random
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
from judge_server import Raw, api_error, message
from project import GOOD, distinct, row

from pytest_ragquartet.engine.requests import retry
from pytest_ragquartet.engine.requests.limiter import ConcurrencyLimiter

THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "x"}
ONLY_THINKING = Raw(200, {"content": [THINKING], "stop_reason": "max_tokens", "usage": {}})
PASSING = {
    "garbled": lambda judge: "Purple ladders",
    "cut-off": lambda judge: message('{"expl', "max_tokens"),
    "dropped": lambda judge: Raw(),
    "hanging": lambda judge: judge.hang(),
    "429": lambda judge: api_error(429),
    "500": lambda judge: api_error(500),
    "529": lambda judge: api_error(529),
}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)


def assert_stopped_once(result, pattern):
    result.assert_outcomes(errors=1)
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"golden.jsonl:1: {pattern}", "*ragquartet stopped the run*"])


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_every_row_is_scored_when_one_reply_in_ten_is_faulty(project, judge, fault):
    project.settings("judge_timeout = 5")
    project.golden(*distinct(30))

    def sometimes(value, prompt):
        roll = random.Random(f"{prompt}{judge.prompts.count(prompt)}").random()
        return fault(judge) if roll < 0.1 else value

    judge.tamper = sometimes
    project.gate().assert_outcomes(passed=30)
    assert len(judge.requests) > len(project.cache_files) == 60


def test_a_server_that_takes_eight_at_a_time(project, judge):
    project.golden(*distinct(60))
    served, refused = [], []

    def crowded(value, prompt):
        with judge.changed:
            if len(served) >= 8:
                refused.append(prompt)
                judge.changed.notify_all()
                return api_error(429)
            served.append(prompt)
        # The first eight stay until the server has had to refuse one.
        assert judge.wait_until(lambda: refused)
        served.remove(prompt)
        return value

    judge.tamper = crowded
    project.gate().assert_outcomes(passed=60)
    assert len(judge.requests) == 120 + len(refused) > 120


def test_a_rate_limit_cuts_the_requests_in_flight(project, judge, monkeypatch):
    project.golden(*distinct(20))
    note_rate_limit, limits = ConcurrencyLimiter.note_rate_limit, []

    def noting(limiter, pause):
        note_rate_limit(limiter, pause)
        limits.append((limiter._limit, limiter.in_flight))

    monkeypatch.setattr(ConcurrencyLimiter, "note_rate_limit", noting)
    judge.reply_first(api_error(429))
    project.gate().assert_outcomes(passed=20)
    [(limit, in_flight)] = limits
    assert limit <= max(1, in_flight - 1)


def test_retry_after_is_honoured_and_a_rate_limit_uses_up_no_tries(project, judge):
    project.golden(row("a"))
    replies, times = [api_error(429, headers={"retry-after": "1"}), *[api_error(429)] * 9], []
    judge.tamper = lambda value, prompt: (
        times.append(time.monotonic()) or [*replies, value, value][len(times) - 1]
    )
    project.gate().assert_outcomes(passed=1)
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("reply", "pattern"),
    [
        (api_error(401, "bad key dummy-key-4711"), "*ANTHROPIC_API_KEY*"),
        (api_error(404, "model"), "*unknown or retired*"),
        (api_error(429, details={"error_code": "enforced_spend_limit_reached"}), "*spend*"),
        (api_error(429, headers={"retry-after": "3600"}), "*rate-limited for over 90 s*"),
    ],
)
def test_a_lasting_fault_stops_the_run_within_sixteen_requests(project, judge, reply, pattern):
    project.golden(*distinct(60))
    judge.always(reply)
    result = project.gate("--showlocals", "--junitxml=junit.xml")
    assert_stopped_once(result, pattern)
    assert len(judge.requests) <= 16
    assert project.cache_files == []
    written = [
        path.read_text() for path in (project.path / "junit.xml", project.path / "report.json")
    ]
    assert "dummy-key-4711" not in json.dumps([result.outlines, result.errlines, written])


@pytest.mark.parametrize("reply", ["Purple ladders", api_error(400, "odd"), Raw(200, "<html>")])
def test_a_judge_that_never_works_stops_the_run(project, judge, reply):
    project.golden(*distinct(60))
    judge.always(reply)
    result = project.gate()
    result.stdout.fnmatch_lines(
        ["*30 requests got no usable reply*", "*ragquartet stopped the run*"]
    )
    assert (result.ret, len(judge.requests)) == (1, 30)


def test_a_kind_of_request_that_never_works_stops_the_run(project, judge):
    project.settings("concurrency = 1")
    project.golden(*distinct(60))
    judge.tamper = lambda value, _: "Purple ladders" if "verdicts" in value else value
    project.gate().stdout.fnmatch_lines(["*30 requests got no usable reply*"])
    assert len(judge.requests) == 6 + 30


def test_rows_that_always_fail_do_not_stop_a_judge_that_has_worked(project, judge):
    project.golden(*distinct(9))
    judge.tamper = lambda value, prompt: (
        value if "about r00?" in prompt or "verdicts" in value else ""
    )
    project.settings("concurrency = 1")
    for _ in range(2):
        project.gate().assert_outcomes(passed=1, errors=8)


def test_slow_checks_are_not_abandoned_because_readings_were_quick(project, judge, monkeypatch):
    monkeypatch.setattr(retry, "_SHORTEST_WAIT", 0.001)
    monkeypatch.setattr(retry, "_OVERDUE", 0)
    project.golden(row("a"))

    def slow_checks(value, prompt):
        judge.stopped.wait(0.3 if "verdicts" in value else 0)
        return value

    judge.tamper = slow_checks
    project.gate().assert_outcomes(passed=1)
    assert (len(judge.requests), project.report["usage"]["abandoned"]) == (2, 0)


def test_abandoning_slow_requests_cannot_spend_the_budget(project, judge, monkeypatch):
    monkeypatch.setattr(retry, "_SHORTEST_WAIT", 0.001)
    monkeypatch.setattr(retry, "_OVERDUE", 0)
    project.golden(*distinct(10))

    def thinking(value, prompt):
        judge.stopped.wait(0 if "about r00?" in prompt else 0.4)
        return value

    judge.tamper = thinking
    project.gate("--rag-budget=0.4").assert_outcomes(passed=10)
    # Each one counts for over two cents.
    assert 0 < project.report["usage"]["abandoned"] <= 3


def test_a_wrong_key_stops_all_workers(project, judge):
    project.golden(*distinct(60))
    judge.always(api_error(401))
    result = project.on_two_workers()
    assert (result.ret, len(judge.requests) <= 16) == (1, True)
    assert result.stdout.str().count("ERROR at setup") == 1


@pytest.mark.parametrize("state", ["refusing", "failing", "silent"])
def test_a_dead_endpoint_stops_the_run(project, judge, state):
    project.settings("judge_timeout = 0.5" if state == "silent" else "")
    project.golden(*distinct(60))
    judge.tamper = lambda value, prompt: judge.hang() if state == "silent" else api_error(500)
    if state == "refusing":
        judge.stop()
    cause = "does not answer" if state == "silent" else "is down or out of reach"
    assert_stopped_once(project.gate(), f"The judge claude-haiku-4-5 {cause}*")
    assert len(judge.requests) <= 23


def test_a_judge_that_is_down_at_first_gets_all_rows_later(project, judge):
    project.golden(*distinct(20))
    judge.reply_first(*[api_error(503)] * (retry.BUSY_TRIES - 1))
    project.gate().assert_outcomes(passed=20)


def test_the_pauses_for_a_dead_endpoint_add_up_to_under_a_minute(monkeypatch):
    monkeypatch.undo()
    tries = range(retry.BUSY_TRIES - 1)
    assert sum(min(retry.FIRST_PAUSE * 2**n, retry.LONGEST_BACKOFF) for n in tries) < 45


def test_a_rate_limit_that_does_not_lift_stops_the_run(project, judge, monkeypatch):
    monkeypatch.setattr(retry, "LONGEST_RATE_LIMIT", 0.3)
    project.golden(*distinct(3))
    judge.always(api_error(429))
    assert_stopped_once(project.gate(), "*is rate-limited*")


@pytest.mark.parametrize("fault", ["500", "hanging"])
def test_a_lasting_fault_of_one_row_is_that_rows_error(project, judge, monkeypatch, fault):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(retry, "_DEADLINE", 0.5)
    project.settings("judge_timeout = 3")
    project.golden(*distinct(3))
    judge.tamper = lambda value, prompt: PASSING[fault](judge) if "about r01?" in prompt else value
    project.gate().stdout.fnmatch_lines(["golden.jsonl:2: *gave no usable reply*"])
    assert bool(project.report["usage"]["abandoned"]) == (fault == "hanging")
    assert project.column("outcome") == {"r00": "passed", "r01": "error", "r02": "passed"}
    assert len(project.cache_files) == 4


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_after_a_kill_the_rerun_pays_only_for_what_was_not_stored(project, judge, how):
    project.settings("concurrency = 4")
    project.golden(*distinct(20))
    judge.tamper = lambda value, prompt: value if len(judge.requests) <= 16 else judge.hang()
    command = [sys.executable, "-m", "pytest", "--rag", "-pno:randomly"]
    # A shell's background job ignores SIGINT, and its children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, preexec_fn=heed
    ) as run:
        assert judge.wait_until(lambda: len(judge.requests) > 16, timeout=60)
        run.send_signal(getattr(signal, how))
        assert b"Traceback" not in run.communicate(timeout=30)[0]
    stored = len(list(project.path.glob(".ragquartet/cache/*/*.json")))
    judge.tamper = lambda value, prompt: value
    project.gate().assert_outcomes(passed=20)
    assert (stored > 8, project.report["usage"]["requests"]) == (True, 40 - stored)


def test_a_cache_that_cannot_be_written_costs_nothing(project, judge):
    project.settings('cache_dir = "golden.jsonl/cache"')
    project.golden(*distinct(3))
    assert_stopped_once(project.gate(), "The cache in * cannot be written*")
    assert judge.requests == []


def test_a_disk_that_fills_up(project, judge, monkeypatch):
    project.golden(*distinct(60))
    open_file = Path.open

    def half_written(path, *args, **options):
        file = open_file(path, *args, **options)
        if path.suffix != ".tmp":
            return file
        with file:
            file.write('{"form')
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "open", half_written)
    result = project.pytest("--rag", "-pno:cacheprovider")
    assert_stopped_once(result, "The cache in * cannot be written (No space left on device).")
    assert project.cache_files == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("table", "define", "hang"),
    [
        ("", "def", "time.sleep(600)"),
        ("pipeline_workers = 2", "def", "time.sleep(600)"),
        ("", "async def", "await asyncio.sleep(600)"),
        ("concurrency = 1", "async def", "time.sleep(600)"),
    ],
    ids=["sync", "threads", "async", "blocked-loop"],
)
def test_a_hung_pipeline_is_its_rows_error(project, table, define, hang):
    project.conftest(f"""
        import asyncio, time

        {define} answer(question, case):
            while case.id == "r01":
                try:
                    {hang}
                except Exception:
                    pass
            return case.metadata["gives"]
    """)
    project.settings(f'{table}\npipeline_timeout = 0.5\nmetrics = "context_recall"')
    project.golden(*distinct(3))
    result = project.gate(subprocess=True)
    result.stdout.fnmatch_lines(["golden.jsonl:2: The pipeline gave no answer in 0.5 s."])
    assert ("in answer" in result.stdout.str()) == ("workers" not in table)
    assert project.column("outcome") == {"r00": "passed", "r01": "error", "r02": "passed"}


def test_a_pipeline_that_never_answers_stops_the_run(project):
    project.conftest("import asyncio\nasync def answer(question): await asyncio.sleep(600)")
    project.settings("pipeline_timeout = 0.05")
    project.golden(*distinct(40))
    project.gate().assert_outcomes(errors=3)


def test_a_pipelines_exception_does_not_leak_the_key(project):
    project.conftest("""
        import os

        def answer(question):
            raise ValueError("bad key " + os.environ["ANTHROPIC_API_KEY"])
    """)
    project.golden(row("a"))
    result = project.gate("--junitxml=junit.xml")
    shown = [
        result.stdout.str(),
        json.dumps(project.report),
        (project.path / "junit.xml").read_text(),
    ]
    assert all("bad key [key]" in text and "dummy-key" not in text for text in shown)


@pytest.mark.parametrize(
    "reply",
    [
        lambda value: "Sorry, I cannot assess this.",
        lambda value: "In 1998 the rules changed. Rating: 7",
        lambda value: f"Here is my verdict:\n{json.dumps(value)}",
        lambda value: message(json.dumps(value)[:-20], "max_tokens"),
        lambda value: ONLY_THINKING,
        lambda value: value | {"verdicts": value["verdicts"][:1]},
        lambda value: (
            value | {"verdicts": [each | {"verdict": "unsure"} for each in value["verdicts"]]}
        ),
    ],
)
def test_an_unusable_check_gives_no_score(project, judge, reply):
    judge.tamper = lambda value, _: reply(value) if "verdicts" in value else value
    project.golden(row("a", answer=f"{GOOD} Keep the receipt. Parking is free."))
    project.gate().assert_outcomes(errors=1)
    assert (project.scores("faithfulness"), len(project.cache_files)) == ({"a": None}, 1)


def test_a_rate_limit_on_every_second_call_loses_no_row(project, judge):
    calls = itertools.count()
    judge.tamper = lambda value, _: api_error(429) if next(calls) % 2 else value
    project.golden(*distinct(2))
    project.gate().assert_outcomes(passed=2)


def test_a_free_probe_lets_every_row_start_before_the_first_reply(project, judge):
    judge.probe_status = 200
    judge.hold_until(40)
    project.golden(*distinct(40))
    project.gate().assert_outcomes(passed=40)
    assert judge.probes == ["/v1/models/claude-haiku-4-5"]


@pytest.mark.parametrize(("status", "table"), [(401, ""), (200, "judge_options.temperature = 0")])
def test_without_a_good_probe_few_requests_are_wasted(project, judge, status, table):
    judge.probe_status = status
    judge.tamper = lambda value, _: (judge.stopped.wait(0.3), api_error(401))[1]
    project.settings(table)
    project.golden(*distinct(40))
    assert (project.gate().ret, len(judge.requests)) == (1, 16)
