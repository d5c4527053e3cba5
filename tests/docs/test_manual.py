"""The manual's links, and the examples that no other test file runs."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from project import GOOD, examples, row

from pytest_ragquartet.cli import init

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = sorted(page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md"))


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in [*ROOT.glob("*.md"), *DOCS.rglob("*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in PAGES if f"docs/{page}" not in readme] == []


def run_commands(project, ragquartet, block):
    for line in block.splitlines():
        program, *words = shlex.split(line, comments=True)
        assert {"pytest": project.pytest, "ragquartet": ragquartet}[program](*words).ret == 0, line


def test_the_jobs_from_an_empty_folder(project, ragquartet, monkeypatch):
    monkeypatch.setattr(init, "find_spec", lambda name: None)
    for path in project.path.iterdir():
        path.unlink()
    _, first_run = examples("getting-started.md", "sh")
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
    project.golden(row("refund-window"))
    _, own_rows = examples("get-a-golden-set.md", "sh")
    run_commands(project, ragquartet, own_rows)
    run_commands(project, ragquartet, "".join(examples("gate-a-pull-request.md", "sh")))
    run_commands(project, ragquartet, *examples("read-a-failure.md", "sh"))
    run_commands(project, ragquartet, examples("accept-a-change.md", "sh")[0])
    run_commands(project, ragquartet, examples("reference/reports.md", "sh")[0])
    _, new_judge = examples("reference/gates.md", "sh")
    run_commands(project, ragquartet, new_judge)


def test_coming_from_other_tools(project, ragquartet):
    ask = f"lambda question: dict(answer={GOOD!r}, contexts=[{GOOD!r}])"
    project.write("conftest.py", f"import pytest\nrag_pipeline = pytest.fixture(lambda: {ask})")
    project.write("testset.csv", f"user_input,reference\nWhen?,{GOOD}")
    project.write("results.csv", f"user_input,response,retrieved_contexts\nWhen?,{GOOD},['{GOOD}']")
    run_commands(project, ragquartet, *examples("reference/migrating.md", "sh"))


@pytest.mark.parametrize("page", PAGES)
def test_the_settings_and_rows_that_a_page_shows_are_valid(project, ragquartet, page):
    project.golden(row("a"))
    for table in examples(page, "toml"):
        assert "ragquartet" in tomllib.loads(table)["tool"]
        project.write("pyproject.toml", table)
        if "fields" not in table:
            assert ragquartet("check", "golden.jsonl").ret == 0
    project.settings()
    for rows in examples(page, "jsonl"):
        project.write("golden.jsonl", rows)
        assert ragquartet("check", "golden.jsonl").ret == 0
