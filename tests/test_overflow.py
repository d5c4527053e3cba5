"""A large run keeps its passages on disk, and gives what a small one gives."""

import copy
import json
import pickle

import pytest
from project import MIXED_ROWS, invention, row

from pytest_ragquartet import evaluate, overflow

SECRET = "sk-live-0123456789abcdef"


@pytest.fixture
def on_disk(monkeypatch):
    return lambda: monkeypatch.setattr(overflow, "MOST_IN_MEMORY", 0)


def recorded(*rows):
    return [{**each, **each["gives"]} for each in rows if each["gives"]]


@pytest.mark.parametrize("pipeline", ["fixture", "recorded"])
def test_every_file_is_the_same(project, on_disk, pipeline):
    project.settings(f'pipeline = "{pipeline}"')
    project.golden(*recorded(*MIXED_ROWS))
    project.gate("--rag-update-baseline")

    def files():
        project.gate("--rag-update-baseline", "--rag-report=r.md", "--rag-report=r.html")
        names = ("r.md", ".ragquartet/baseline.jsonl", ".ragquartet/last-run/verdicts.json")
        return project.report["rows"], [(project.path / name).read_text("utf-8") for name in names]

    in_memory = files()
    on_disk()
    assert files() == in_memory


def test_rows_can_be_read_copied_and_saved_without_a_late_secret(project, on_disk, monkeypatch):
    rows = recorded(invention("a"), row("b"))
    rows[1]["contexts"][0]["text"] += f" {SECRET}"
    plain = evaluate(copy.deepcopy(rows), "recorded").rows[0]
    on_disk()
    run = evaluate(rows, "recorded")
    first = run.rows[0]
    assert isinstance(first.output.contexts, overflow.OnDisk)
    for each in (first, copy.deepcopy(first), pickle.loads(pickle.dumps(first))):
        assert (each.output, each.quartet) == (plain.output, plain.quartet)
    assert first.quartet.claims[-1].text == "Parking is free."
    monkeypatch.setenv("LATE_API_KEY", SECRET)
    run.save("r.json")
    saved = json.loads((project.path / "r.json").read_bytes())
    assert saved["rows"][1]["contexts"][0]["text"].endswith("[key]")


def test_a_full_disk_leaves_the_passages_in_memory(on_disk, monkeypatch):
    def refuse():
        raise OSError("No space left on device")

    on_disk()
    monkeypatch.setattr(overflow, "TemporaryFile", refuse)
    assert overflow.Overflow().keep(["a"]) == ["a"]


def test_the_users_code_gets_recorded_contexts_as_a_list(project, on_disk):
    project.golden(*recorded(row("a")))
    project.conftest("""
        def answer(question, case):
            assert type(case.recorded["contexts"]) is list
            return case.metadata["gives"]
    """)
    project.tests("""
        def test_mine(rag_case, rag_output, quartet):
            assert type(rag_case.recorded["contexts"]) is list
            assert type(rag_output.contexts) is type(quartet.claims) is tuple
    """)
    on_disk()
    project.gate().assert_outcomes(passed=1)
