"""A run that waits says so."""

import pytest
from project import row

SOON = """
from pytest_ragquartet.session.finish import progress

progress.FIRST_PAUSE = 0.05
"""


def test_it_names_the_pipeline_and_then_the_judge(project, judge):
    project.conftest(
        SOON
        + """
def answer(question, case):
    __import__("time").sleep(0.5)
    return case.metadata["gives"]
"""
    )
    judge.tamper = lambda value, _: (judge.stopped.wait(1), value)[1]
    project.golden(row("a"))
    result = project.gate(subprocess=True)
    assert result.ret == 0
    result.stderr.fnmatch_lines(
        [
            "ragquartet: waiting * s for your pipeline",
            "ragquartet: waiting * s for the judge claude-haiku-4-5: ? of ? requests *",
        ]
    )
    assert len(result.stderr.lines) < 15


def test_a_slow_test_of_another_kind_gets_no_line(project):
    project.conftest(SOON)
    project.golden(row("a"))
    project.tests("def test_slow(): __import__('time').sleep(0.4)")
    result = project.gate("-k", "slow", subprocess=True)
    assert "waiting" not in result.stderr.str()


def test_nothing_is_awaited_after_a_row_has_ended(project):
    """As on a worker that has no more rows."""
    project.conftest(
        SOON
        + """
@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    result = yield
    __import__("os").write(2, b"the row has ended")
    __import__("time").sleep(0.4)
    return result
"""
    )
    project.golden(row("a"))
    result = project.gate(subprocess=True)
    assert "waiting" not in result.stderr.str().split("the row has ended")[1]


@pytest.mark.parametrize("harm", ["os.close(2)", "os.dup2(os.open(os.devnull, os.O_RDONLY), 2)"])
def test_a_stderr_that_cannot_be_written_fails_no_run(project, harm):
    project.conftest(
        SOON
        + f"""
import os, time

def pytest_collection_finish():
    {harm}

def answer(question, case):
    time.sleep(0.2)
    return case.metadata["gives"]
"""
    )
    project.golden(row("a"))
    assert project.gate("-s", "-Werror", "-pno:faulthandler", subprocess=True).ret == 0


def test_a_test_may_wait_for_all_threads(project):
    project.golden(row("a"))
    project.tests("""
        import threading

        def test_mine():
            assert [t for t in threading.enumerate() if not t.daemon] == [threading.main_thread()]
    """)
    project.gate(subprocess=True).assert_outcomes(passed=2)
