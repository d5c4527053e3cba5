import subprocess
import tomllib

import pytest
import yaml
from project import PATH, assert_refused, miss, program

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


def test_with_no_judge_at_hand_the_retriever_is_gated(empty, ragquartet, no_extra, monkeypatch):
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


@pytest.mark.parametrize("judge_name", ["local", "claude-haiku-4-5", "openai:gpt", "mine"])
def test_the_workflow(empty, ragquartet, monkeypatch, judge_name):
    subprocess.run(["git", "init", "-q"], check=True)
    empty.settings(f'judge = "{judge_name}"', name="my app/pyproject.toml")
    empty.write("my app/requirements.txt", "")
    monkeypatch.chdir("my app")
    ragquartet("init", "--ci=github")
    path = empty.path / ".github/workflows/ragquartet-my app.yml"
    job = yaml.safe_load(path.read_text())["jobs"]["gate"]
    assert job["defaults"]["run"]["working-directory"] == "my app"
    assert "pip install -r requirements.txt " in job["steps"][2]["run"]
    assert ("ANTHROPIC_API_KEY" in path.read_text()) == judge_name.startswith("claude")
    subprocess.run([program("actionlint"), path], check=True)


def test_the_workflows_steps_write_the_summary(empty, ragquartet, no_extra, monkeypatch, tmp_path):
    ragquartet("init", "--ci=github")
    workflow = yaml.safe_load((empty.path / ".github/workflows/ragquartet.yml").read_text())
    steps = {step.get("name"): step.get("run") for step in workflow["jobs"]["gate"]["steps"]}
    monkeypatch.setenv("PATH", PATH)
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    monkeypatch.setenv("CACHE_MODE", "replay")
    codes = [subprocess.run(["bash", "-ec", steps[name]]).returncode for name in list(steps)[-2:]]
    assert codes == [1, 0]
    assert "3 rows could not be scored" in (tmp_path / "summary").read_text("utf-8")
