"""pytest-xdist, with workers here and elsewhere."""

import contextlib
import os
import re
import shutil
import subprocess
import sys

import pytest
from project import MIXED_ROWS, assert_refused, distinct, invention, miss, row


def test_the_ceiling_holds_for_all_workers_together(project, judge):
    # xdist by itself would give the two workers only three rows each to begin with.
    project.settings("concurrency = 12")
    project.golden(*distinct(24))
    judge.hold_until(peak=12)
    project.on_two_workers().assert_outcomes(passed=24)
    assert (judge.peak, len(judge.requests)) == (12, 48)


@pytest.mark.parametrize("scheduler", ["load", "worksteal", "loadfile"])
def test_no_row_is_answered_or_paid_for_twice(project, judge, scheduler):
    project.golden(*distinct(24))
    project.on_two_workers(f"--dist={scheduler}").assert_outcomes(passed=24)
    assert (len(project.calls), len(judge.requests)) == (24, 48)


@contextlib.contextmanager
def remote_worker(folder):
    """An execnet server on loopback, with its own copy of the project and no key."""
    environment = {name: value for name, value in os.environ.items() if "ANTHROPIC" not in name}
    command = [sys.executable, "-um", "execnet.script.socketserver", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as server:
        try:
            port = re.search(rb", (\d+)\)", server.stdout.readline())[1].decode()
            yield f"--tx=socket=127.0.0.1:{port}//chdir={folder}"
        finally:
            server.kill()


def test_remote_workers_that_share_no_cache(project, judge, tmp_path):
    project.settings("suite.faithfulness = 0.99")
    project.golden(*distinct(12), miss("m"), invention("i"))
    project.tests("def test_shared(faithfulness): pass")
    copies = [shutil.copytree(project.path, tmp_path / name) for name in "ab"]
    project.gate("--rag-cache=off")
    serial, requests = project.report, len(judge.requests)

    with remote_worker(copies[0]) as one, remote_worker(copies[1]) as two:
        result = project.gate("-v", "--dist=load", one, two, plugins=["xdist"], subprocess=True)
    result.stdout.fnmatch_lines_random(["?gw0? * PASSED *", "?gw1? * PASSED *"])
    assert project.report == serial | {"usage": serial["usage"] | {"cache_writes": requests}}
    assert len(judge.requests) == 2 * requests == 2 * len(project.cache_files)
    assert not any((copy / ".ragquartet").exists() for copy in copies)


def test_workers_give_the_serial_report_and_send_nothing_twice(project, judge):
    project.settings("suite.faithfulness = 0.95")
    project.golden(*MIXED_ROWS)
    project.tests("def test_shared(answer_relevance): pass")
    serial = project.gate("--rag-cache=off")
    report, requests = project.report, len(judge.requests)
    parallel = project.on_two_workers("--rag-cache=off")
    assert parallel.parseoutcomes() == serial.parseoutcomes()
    assert parallel.ret == 1
    assert project.report == report
    assert len(judge.requests) == 2 * requests


def test_workers_fill_one_cache(project):
    project.golden(row("a"), invention("b"))
    assert project.gate("-nauto", plugins=["xdist"], subprocess=True).ret == 1
    project.gate("--rag-cache=replay").assert_outcomes(passed=1, failed=1)


def test_workers_report_a_missing_pipeline_once(project):
    project.no_conftest()
    project.golden(*MIXED_ROWS)
    result = project.on_two_workers()
    assert_refused(result, "*there is no pipeline to test*")
    assert result.stderr.str().count("there is no pipeline") == 1


def test_a_crashed_worker_makes_its_row_an_error(project):
    project.conftest("""
        import os

        @pytest.fixture(autouse=True)
        def crash(rag_case):
            if rag_case.id == "b":
                os._exit(1)
    """)
    project.settings('metrics = "context_recall"')
    project.golden(row("a"), row("b"), row("c"))
    assert project.on_two_workers().ret == 1
    assert project.column("outcome") == {"a": "passed", "b": "error", "c": "passed"}


def test_a_pipeline_that_kills_workers_is_pinned_down(project):
    project.conftest("""
        import asyncio, os

        async def answer(question, case):
            await asyncio.sleep(0.01)
            return os._exit(1) if case.id == "r07" else case.metadata["gives"]
    """)
    project.settings('metrics = "context_recall"')
    project.golden(*distinct(20))
    project.on_two_workers()
    outcomes = project.column("outcome")
    assert (len(outcomes), outcomes["r07"]) == (20, "error")
    assert list(outcomes.values()).count("error") <= 3
