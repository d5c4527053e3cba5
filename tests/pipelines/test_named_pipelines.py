"""`pipeline = "module:callable"`."""

import pytest
from project import GOOD, assert_refused, distinct, examples, row

ASK = """
import os

def note(name, text):
    with open(os.path.join({folder!r}, name), "a") as log:
        print(text, file=log)

note("imports.txt", os.environ.get("PYTEST_XDIST_WORKER", "main"))

def ask(question, case):
    note("calls.txt", case.id)
    return case.metadata["gives"]
"""


@pytest.fixture
def app(project):
    def write(more="", name="my_app.py"):
        project.write(name, ASK.format(folder=str(project.path)) + more)

    project.no_conftest()
    project.settings('pipeline = "my_app:ask"')
    project.golden(row("a"), row("b"))
    return write


def test_the_manuals_example_is_found_in_src(project, app, monkeypatch):
    app("class assistant: ask = staticmethod(ask)", "src/my_app/rag.py")
    project.write("pyproject.toml", *examples("reference/pipelines.md", "toml"))
    monkeypatch.chdir(project.pytester.mkdir("elsewhere"))
    project.gate().assert_outcomes(passed=2)


def test_the_flag_takes_the_fixtures_place_in_every_test(project, app):
    app()
    project.settings()
    project.conftest("@pytest.fixture(params=[1, 2])\ndef rag_pipeline(): raise RuntimeError")
    project.tests(f"""
        @pytest.mark.rag_rows(ids="a")
        def test_owner(quartet): pass

        def test_output(rag_output): assert rag_output.answer == {GOOD!r}
    """)
    project.gate("--rag-pipeline=my_app:ask").assert_outcomes(passed=4)
    assert sorted(project.calls) == ["a", "b"]
    assert project.column("variant") == {"a": None, "b": None}


def test_an_autouse_fixture_makes_variants(project, app):
    app()
    project.conftest("@pytest.fixture(autouse=True, scope='session', params=[3, 5])\ndef k(): 1")
    project.tests("@pytest.mark.parametrize('other', ['x'])\ndef test(quartet, other): pass")
    project.gate().assert_outcomes(passed=4)
    assert {each["variant"] for each in project.report["rows"]} == {"3", "5"}


def test_async_calls_overlap(project, app):
    app(
        "import asyncio\nall_four = asyncio.Barrier(4)\n"
        "async def together(question, case):\n await all_four.wait()\n return ask(question, case)"
    )
    project.settings('pipeline = "my_app:together"\npipeline_timeout = 1')
    project.golden(*distinct(4))
    project.gate().assert_outcomes(passed=4)


def test_only_a_process_that_runs_rows_imports_it(project, app):
    app()
    assert project.gate("--collect-only").ret == 0
    project.on_two_workers().assert_outcomes(passed=2)
    assert sorted((project.path / "imports.txt").read_text().split()) == ["gw0", "gw1"]


@pytest.mark.parametrize(
    ("name", "code", "lines"),
    [
        ("my_ap:ask", "", ["*there is no module my_ap in *"]),
        ("my_app.py:ask", "", ['*Leave out ".py".']),
        ("my_app:asks", "", ['*my_app has no "asks". Did you mean "ask"?']),
        ("my_app:os.sep", "", ["*is a value of type str."]),
        ("my_app:Bot", "class Bot: pass", ["*is a class."]),
        ("my_app:ask", "import absent", ["*raised ModuleNotFoundError*", "*my_app.py*line*"]),
        ("my_app:ask", "raise SystemExit(0)", ["*importing my_app raised SystemExit*"]),
        ("my_app:ask", "def (", ["*raised SyntaxError*my_app.py, line*"]),
    ],
)
def test_a_bad_name_or_import_is_refused_once(project, app, name, code, lines):
    app(code)
    result = project.gate(f"--rag-pipeline={name}")
    assert_refused(result, *lines)
    assert result.stderr.str().count(f'The pipeline "{name}"') == 1


def test_a_project_is_not_scored_on_its_neighbours_module(project, app):
    for bot in ("one", "two"):
        app(name=f"{bot}/my_app.py")
        project.settings('pipeline = "my_app:ask"', name=f"{bot}/pyproject.toml")
        project.golden(row("a"), name=f"{bot}/golden.jsonl")
    result = project.pytest("one/golden.jsonl", "two/golden.jsonl")
    assert_refused(result, "*my_app is already imported from *one*, which hides *two*")
