"""A run that waits says so."""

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
