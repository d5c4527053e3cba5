"""pytest-xdist, with workers here and elsewhere."""

import contextlib
import os
import re
import shutil
import subprocess
import sys

import pytest
from project import distinct, invention, miss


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
