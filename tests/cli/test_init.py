import tomllib

import pytest
from project import assert_refused, git, miss

from pytest_ragquartet.cli import init


@pytest.fixture
def empty(project):
    for path in project.path.iterdir():
        path.unlink()
    return project


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setattr(init, "find_spec", lambda name: None)


def settings(project):
    return tomllib.loads((project.path / "pyproject.toml").read_text("utf-8-sig"))["tool"][
        "ragquartet"
    ]


def files(project):
    return {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}


def test_with_no_judge_available_the_retriever_is_gated(empty, ragquartet, no_extra, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    ragquartet("init").stdout.fnmatch_lines(
        ["Next:", "  1. pytest --rag", "*answers are not scored*"]
    )
    assert settings(empty)["judge"] == "claude-haiku-4-5"
    result = empty.gate("-Werror")
    assert (result.ret, empty.mean("context_recall")) == (0, (1, 3))


def test_with_a_key(empty, ragquartet, no_extra):
    ragquartet("init")
    assert (empty.gate().ret, empty.mean("faithfulness")) == (0, (1, 3))


@pytest.mark.models
def test_with_the_local_extra(empty, ragquartet, judge):
    ragquartet("init")
    assert (empty.gate(subprocess=True).ret, empty.mean("faithfulness")) == (0, (1, 3))
    assert (settings(empty)["judge"], judge.requests) == ("local", [])


@pytest.mark.parametrize(
    "before",
    [b"# Mine.\n[tool.other]\nx = 1  # kept", b"[project]\r\nname = 'a'\r\n", b""],
)
def test_nothing_is_overwritten(empty, ragquartet, no_extra, before):
    (empty.path / "pyproject.toml").write_bytes(before)
    mine = [empty.write(name, "mine") for name in ("golden.jsonl", "tests/rag_starter.py")]
    ragquartet("init", "--ci", "github")
    after = files(empty)
    assert after[empty.path / "pyproject.toml"].startswith(before)
    assert [after[path] for path in mine] == [b"mine"] * 2
    ragquartet("init", "--ci", "github").stdout.fnmatch_lines(["kept*toml*", "kept*.yml*"])
    assert files(empty) == after
    assert empty.gate().ret == 0


def test_a_pipeline_that_the_project_has_is_the_one_that_is_gated(project, ragquartet, no_extra):
    (project.path / "pyproject.toml").unlink()
    project.golden(miss("mine"))
    ragquartet("init").stdout.fnmatch_lines(["kept    your rag_pipeline fixture"])
    project.gate()
    assert project.column("outcome") == {"mine": "failed"}


def test_the_settings_suit_rows_without_labels(empty, ragquartet, no_extra):
    ragquartet("init")
    empty.golden({"question": "Within how many days can I return a bike?"})
    assert empty.gate().ret == 0


@pytest.mark.parametrize(
    ("text", "message"), [("[tool", "*cannot be read*"), ("tool = {a = {}}", "*inline table*")]
)
def test_a_pyproject_that_cannot_take_the_table(empty, ragquartet, text, message):
    path = empty.write("pyproject.toml", text)
    assert_refused(ragquartet("init"), message)
    assert files(empty) == {path: text.encode()}


@pytest.mark.parametrize(
    ("names", "offer"),
    [
        (["help pages/a.md", "help pages/b/c.pdf", "notes/a.txt"], "'help pages' -o drafted.jsonl"),
        (["kb/a.html", "drafted.jsonl"], "kb -o drafted_2.jsonl"),
        (["app/README.md", "app/templates/a.html", "env/pyvenv.cfg", "env/a.txt", "a.md"], None),
    ],
)
def test_it_offers_to_draft_from_documents(empty, ragquartet, names, offer):
    for name in names:
        empty.write(name, "Text.")
    offers = [line.partition("ragquartet draft --docs ")[2] for line in ragquartet("init").outlines]
    assert list(filter(None, offers)) == ([offer] if offer else [])


@pytest.mark.parametrize("cache", [".ragquartet/cache", ".ragquartet", "my [cache]", "."])
@pytest.mark.parametrize("before", [b"", b"# caf\xe9\r\n*.png binary"])
def test_reviews_fold_the_cache_and_nothing_else(project, ragquartet, cache, before):
    project.settings(f'cache_dir = "{cache}"')
    (file := project.path / ".gitattributes").write_bytes(before)
    ragquartet("init")
    after = file.read_bytes()
    ragquartet("init")
    assert file.read_bytes() == after
    assert after.startswith(before + b"\r\n" if before else b"/")
    entry = f"{cache}/0a/0a1b-2c.json"
    others = [".ragquartet/baseline.jsonl", ".ragquartet/overrules.jsonl", "golden.json"]
    git("init")
    marks = git("check-attr", "-a", entry, *others).stdout
    assert sorted(marks.splitlines()) == [
        f"{entry}: {host}-generated: set" for host in ("gitlab", "linguist")
    ]


def test_a_choice_not_to_fold_the_cache_is_kept(project, ragquartet):
    mine = project.write(".gitattributes", text := ".ragquartet/cache/** -linguist-generated")
    ragquartet("init")
    assert mine.read_text() == text
