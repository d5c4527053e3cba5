"""The manual's links, and the examples that no other test file runs."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from project import GOOD, examples, row

from pytest_ragquartet.cli import init

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
    assert [p.name for p in PAGES[1:] if f"docs/{p.name}" not in PAGES[0].read_text("utf-8")] == []


def run_commands(project, ragquartet, block):
    for line in block.splitlines():
        program, *words = shlex.split(line, comments=True)
        assert {"pytest": project.pytest, "ragquartet": ragquartet}[program](*words).ret == 0, line


def test_getting_started(project, ragquartet, monkeypatch):
    monkeypatch.setattr(init, "find_spec", lambda name: None)
    for path in project.path.iterdir():
        path.unlink()
    _, first_run, own_rows, adoption = examples("getting-started.md", "sh")
    run_commands(project, ragquartet, first_run)
    project.write("tests/rag_starter.py", *examples("getting-started.md", "python"))
    project.write(
        "my_app.py",
        f"""
        from types import SimpleNamespace

        def search(question): return [SimpleNamespace(id="returns", text={GOOD!r})]
        def generate(question, chunks): return chunks[0].text
        """,
    )
    project.golden(row("a"))
    run_commands(project, ragquartet, own_rows + adoption)
    run_commands(project, ragquartet, examples("reports.md", "sh")[0])
    start, _, new_judge = examples("gates.md", "sh")
    run_commands(project, ragquartet, start + new_judge)


def test_coming_from_other_tools(project, ragquartet):
    ask = f"lambda question: dict(answer={GOOD!r}, contexts=[{GOOD!r}])"
    project.write("conftest.py", f"import pytest\nrag_pipeline = pytest.fixture(lambda: {ask})")
    project.write("testset.csv", f"user_input,reference\nWhen?,{GOOD}")
    project.write("results.csv", f"user_input,response,retrieved_contexts\nWhen?,{GOOD},['{GOOD}']")
    run_commands(project, ragquartet, *examples("migrating.md", "sh"))


@pytest.mark.parametrize("page", PAGES[1:], ids=lambda page: page.name)
def test_the_settings_and_rows_that_a_page_shows_are_valid(project, ragquartet, page):
    project.golden(row("a"))
    for table in examples(page.name, "toml"):
        assert "ragquartet" in tomllib.loads(table)["tool"]
        project.write("pyproject.toml", table)
        if "fields" not in table:
            assert ragquartet("check", "golden.jsonl").ret == 0
    project.settings()
    for rows in examples(page.name, "jsonl"):
        project.write("golden.jsonl", rows)
        assert ragquartet("check", "golden.jsonl").ret == 0
