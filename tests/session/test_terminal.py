"""Many failures, and pytest's width, colour and verbosity."""

from xml.etree import ElementTree

import pytest
from project import GOOD, invention, miss, row


@pytest.fixture
def many(project):
    same = {"question": "Why?"}
    rows = [make(f"{make.__name__}{n}", **same) for n in range(20) for make in (miss, invention)]
    project.golden(*rows)
    project.tests("def test_mine(): assert 0")
    return project


def shown(result):
    lines = result.stdout.lines
    return sum(line.startswith("___") for line in lines), sum("FAILED" in line for line in lines)


@pytest.mark.parametrize("how", ["gate", "on_two_workers"])
def test_many_failures_are_grouped_and_still_counted(many, how):
    result = getattr(many, how)("--junitxml=junit.xml")
    result.assert_outcomes(failed=41)
    result.stdout.fnmatch_lines(
        ["  20 retrieval_miss: *", "    miss0, miss1, * and 15 more", "36 more rows like these*"]
    )
    assert shown(result) == (5, 5)
    assert len(result.stdout.lines) < 91
    assert len(ElementTree.parse("junit.xml").findall(".//failure")) == 41


def test_they_are_all_shown_on_request(many):
    assert shown(many.gate("-rf")) == (5, 41)
    assert shown(many.gate("-v"))[0] == 41


def test_a_rare_kind_of_error_is_not_hidden_by_a_common_one(project):
    project.conftest("""
        def answer(question, case):
            raise MemoryError("rare\\n::error::x") if case.id == "r19" else KeyError(case.id)
    """)
    project.golden(*(row(f"r{n}") for n in range(20)))
    project.write("pytest.ini", "[pytest]\naddopts = -ra")
    result = project.gate()
    result.stdout.fnmatch_lines(["  19 errors such as: *KeyError*", "  1 error: *MemoryError*"])
    result.stdout.no_re_match_line(r"\s*::")
    assert sum(line.startswith("ERROR") for line in result.stdout.lines) == 3


def test_other_plugins_see_every_failure(many):
    many.conftest("""
        def pytest_terminal_summary(terminalreporter):
            terminalreporter.line(f"seen {len(terminalreporter.stats['failed'])}")
    """)
    many.gate().stdout.fnmatch_lines(["seen 41"])


def test_lines_keep_to_the_width_and_only_a_log_keeps_them_whole(project, monkeypatch):
    answer = f"Well, {GOOD} {'And so on. ' * 20}"
    project.adopt(row("a"))
    project.golden(row("a", answer=answer))
    monkeypatch.setenv("COLUMNS", "80")
    ours = [line for line in project.gate().stdout.lines if line.startswith("  ")]
    assert max(map(len, ours)) <= 80
    assert (
        "  generator   faithfulness       0.00  < 1.00    answer_relevance   0.20  < 0.70" in ours
    )
    monkeypatch.delenv("COLUMNS")
    assert answer.strip() in project.gate().stdout.str()


def test_colour_follows_pytest(project):
    project.golden(miss("a"))
    assert "\x1b[31m  1 retrieval_miss" in project.gate("--color=yes").stdout.str()
    assert "\x1b" not in project.gate("--color=no").stdout.str()


@pytest.mark.parametrize("style", ["line", "no", "native"])
def test_each_traceback_style(project, style):
    project.golden(miss("a"))
    result = project.gate(f"--tb={style}")
    result.assert_outcomes(failed=1)
    assert "pytest_ragquartet/" not in result.stdout.str()
