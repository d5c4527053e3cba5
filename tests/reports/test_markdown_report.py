from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from project import invention, miss, row

from pytest_ragquartet.reports.json_report import read_report
from pytest_ragquartet.reports.markdown import markdown_report
from pytest_ragquartet.reports.overview import Overview
from pytest_ragquartet.results import Check

MARKUP = "@everyone #1 | `a` ```\n``` </details><img src=x> [x](http://x.invalid) **b** \\| \x1b[2J"


def markdown(project, *flags):
    project.gate("--rag-report=report.md", *flags)
    return (project.path / "report.md").read_text("utf-8")


def test_regressions_come_first_and_the_largest_on_top(project):
    project.adopt(miss("old"), row("b"), row("c"), miss("d"))
    project.golden(miss("old"), invention("b"), miss("c"), row("d"), row("e", gives=None))
    text = markdown(project)
    order = [
        "RAG gate. Blocked: 3 of 4 rows failed, 1 row could not be scored",
        "### Regressions",
        "**`c`**",
        "returns (wanted) fell out of the results",
        "**`b`**",
        "**`old`**",
        "### Could not be scored",
        "| `faithfulness` | 0.875 | ",
        "- `d`: `fixed, by retrieval",
    ]
    assert sorted(order, key=text.index) == order


@pytest.mark.parametrize(
    ("test", "flags", "shown"),
    [
        ("def test_x(faithfulness): assert faithfulness > 1", [], "test_x[a]: assert 1.0 > 1"),
        ("def test_x(quartet): assert 1 > 2", [], "test_x[a]: assert 1 > 2"),
        ("def test_x(): assert 1 > 2", [], "test_x: assert 1 > 2"),
        ("import absent", [], "No module named 'absent'"),
        ("import absent", ["--continue-on-collection-errors"], "No module named 'absent'"),
        ("", ["--rag-prune", "golden.jsonl"], "The cache was not pruned"),
        ("", ["--rag-gate=baseline"], "There is no baseline"),
        ("@pytest.mark.rag_thresholds(x=1)\ndef test_x(quartet): pass", [], "before any test"),
    ],
)
def test_a_red_run_is_never_called_passed(project, test, flags, shown):
    project.golden(row("a"))
    project.tests(test)
    text = markdown(project, *flags)
    assert ("RAG gate. Blocked" in text, shown in text) == (True, True)


def test_the_rows_behind_a_drop_are_regressions(project):
    project.settings('gate = "suite"')
    project.adopt(*(row(f"r{n}") for n in range(9)))
    project.golden(*(miss(f"r{n}") for n in range(9)))
    text = markdown(project)
    assert "- **9** Retrieval miss" in text
    assert "not blocking" not in text


def test_users_text_is_only_ever_code(project):
    def rows(make):
        return make(MARKUP, question=MARKUP), make(f"2{MARKUP}")

    project.adopt(*rows(row), miss(f"3{MARKUP}"))
    project.golden(*rows(miss), row(f"3{MARKUP}"), row(f"4{MARKUP}", gives={MARKUP: 1}))
    text = markdown(project)
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    leaves = [leaf for token in tokens for leaf in token.children or [token]]
    holders = {leaf.type for leaf in leaves if "everyone" in leaf.content or "img" in leaf.content}
    assert (holders, "\x1b" in text) == ({"code_inline", "fence"}, False)


def test_it_always_fits_a_comment(project):
    long = "\U0001f6b2`" * 2000
    project.adopt(row("a"), miss("b"), row("c"))
    project.golden(invention("a"), row("b"), row("c", gives=None))
    project.gate()
    run = read_report(project.path / "report.json")
    rows = [
        replace(
            each,
            key=each.key._replace(id=f"{n}{long}", variant=f"{n}{long}"),
            case=replace(each.case, question=long),
            error=each.error and f"{n}{long}",
        )
        for n in range(100)
        for each in run.rows
    ]
    checks = [Check(long, long, "failed", "`" * 2000)] * 500
    text = markdown_report(
        Overview(replace(run, rows=rows, checks=checks, record_command="`" * 2000))
    )
    assert len(text.encode()) < 65_536
    assert "more failing rows" in text


def test_the_command_renders_what_the_run_would_have(project, ragquartet):
    project.adopt(row("a"), miss("b", evidence=["Frames last"]), row("c", tags=["x"]))
    project.golden(invention("a"), row("b", evidence=["Frames last"]), row("c", gives=None))
    text = markdown(project, "--rag-report=report.html")
    assert ragquartet("report", "report.json").stdout.str() == text.rstrip()
    ragquartet("report", "report.json", "-o", "again.html", "-o", "again.md")
    for suffix in ("html", "md"):
        first, again = (project.path / f"{name}.{suffix}" for name in ("report", "again"))
        assert first.read_bytes() == again.read_bytes()
    assert ragquartet("report", "report.json", "-o", "report.json").ret == 4
