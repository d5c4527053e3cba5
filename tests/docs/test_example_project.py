"""The README's examples, run as it shows them."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from judge_server import message
from project import GOOD

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text("utf-8")
SWITCHES = re.findall(r"```console\n\$ (\w+)=(\w+) .*?\n(.*?)```", README, re.DOTALL)


@pytest.fixture
def example(project, monkeypatch):
    # It runs in this process, where one of our own test modules may have the same name.
    for path in (ROOT / "example_project/tests").glob("test_*.py"):
        monkeypatch.delitem(sys.modules, path.stem, raising=False)
    for path in project.path.iterdir():
        path.unlink()
    shutil.copytree(ROOT / "example_project", project.path / "example_project")
    return project


def test_it_is_green_from_its_cache_alone(example, judge):
    result = example.gate("example_project", "--rag-cache=replay", "-Werror")
    result.assert_outcomes(passed=25, xfailed=1)
    assert example.scores("context_recall")["stolen-bike"] == 0
    assert (example.report["judge"], example.report["usage"]["unofficial"]) == ("local", 0)


@pytest.mark.parametrize("switch", [0, 1, 2])
def test_each_switch_turns_it_red_as_the_readme_shows(example, monkeypatch, switch):
    variable, value, shown = SWITCHES[switch]
    monkeypatch.setenv(variable, value)
    result = example.gate("example_project", "--rag-cache=replay")
    assert (result.ret, "error" in example.column("outcome").values()) == (1, False)
    assert shown in result.stdout.str()


@pytest.mark.models
def test_its_cache_is_what_the_embedded_judge_says(example):
    example.gate("example_project", "--rag-cache=replay")
    recorded = example.column("claims"), example.column("outcome")
    example.gate("example_project", "--rag-cache=off", "-Werror", subprocess=True)
    assert (example.column("claims"), example.column("outcome")) == recorded


def test_the_claude_generator(example, judge, monkeypatch):
    monkeypatch.setenv("HELPDESK_GENERATOR", "claude")
    judge.always(message("From the stub."))
    example.gate("example_project", "--rag-cache=replay", "-k", "oil-chain")
    assert example.column("answer") == {"oil-chain": "From the stub."}
    assert "Oil the chain every 300 kilometres." in judge.prompts[0]


def test_the_readmes_own_system(project):
    [golden] = re.findall(r"```jsonl\n(.*?)```", README, re.DOTALL)
    [conftest] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    project.golden(json.loads(golden))
    project.write("conftest.py", conftest)
    project.write(
        "my_app.py",
        f"""
        from types import SimpleNamespace

        def search(question): return [SimpleNamespace(id="returns", text={GOOD!r})]
        def generate(question, chunks): return chunks[0].text
        """,
    )
    project.pytest("--rag-golden", "golden.jsonl").assert_outcomes(passed=1)
