"""Golden files of other formats on the command line of pytest and of `ragquartet`."""

import json
import sys

import pytest
from golden_samples import Files, meaning, written
from project import assert_refused, examples
from test_golden_columns import ROWS

*_, FORMAT = examples("reference/extending.md", "python")
SHEET = [
    {"ID": "a", "Question": "Why?", "Expected Docs": "returns.md"},
    {"ID": "b", "Question": "why? "},
]
PIPELINE = """
import pytest

@pytest.fixture(scope="session")
def rag_pipeline():
    return lambda question: {"contexts": [{"id": "returns.md", "text": "x"}]}
"""
COLLECTOR = """
class Item(pytest.Item):
    def runtest(self): pass

class File(pytest.File):
    def collect(self): yield Item.from_parent(self, name="theirs")

def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".yaml" and parent.session.isinitpath(file_path):
        return File.from_parent(parent, path=file_path)
"""


@pytest.fixture
def files(project, monkeypatch):
    # The command adds to it, and would import every plugin that the tests depend on.
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_ragquartet.plugin")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.write("conftest.py", PIPELINE)
    project.settings('metrics = ["context_recall"]', golden=None)
    return Files(project.path)


@pytest.mark.parametrize("suffix", ["csv", "json", "xlsx"])
def test_a_file_or_a_node_id_switches_the_gate_on(project, files, suffix):
    name = files.write(suffix, SHEET).name
    result = project.pytest(name)
    result.assert_outcomes(passed=1, skipped=1)
    result.stdout.fnmatch_lines(
        ["  columns: ID as id, Question as question, Expected Docs as rel*"]
    )
    project.pytest(f"{name}::test_rag[a]").assert_outcomes(passed=1)


def test_the_id_of_a_suite_check_pastes_back(project, files):
    project.settings('metrics = ["context_recall"]\nsuite.context_recall = 1', golden=None)
    files.write("csv", SHEET[:1])
    project.pytest("g.csv::gate[context_recall]").assert_outcomes(passed=2)


def test_other_files_are_left_alone(project, files):
    project.write("conftest.py", PIPELINE + COLLECTOR)
    files.write("yaml", SHEET)
    files.write("json", {"name": "package"})
    theirs, nobodys = project.pytest("g.yaml"), project.pytest("g.json")
    theirs.assert_outcomes(passed=1)
    assert_refused(nobodys, "ERROR: not found: *g.json")
    for result in (theirs, nobodys):
        result.stdout.no_fnmatch_line("ragquartet:*")


def test_the_documented_format(project, files, ragquartet):
    project.write("conftest.py", PIPELINE + FORMAT)
    files.write("toml", '[[cases]]\nquery = "Why?"\nexpected_docs = ["returns.md"]')
    project.pytest("g.toml").assert_outcomes(passed=1)
    ragquartet("check", "g.toml").stdout.fnmatch_lines(["  labels: relevant_ids 1"])
    files.write("toml", "")
    result = ragquartet("check", "g.toml")
    result.stderr.fnmatch_lines(
        ["*pytest_ragquartet_golden_rows raised KeyError*", "*conftest.py*"]
    )


def test_check_describes_a_set(files, ragquartet):
    files.write("csv", SHEET)
    result = ragquartet("check", "g.csv")
    assert (result.ret, result.outlines) == (
        0,
        [
            "g.csv: 2 rows, read for a live pipeline",
            "  columns: ID as id, Question as question, Expected Docs as relevant_ids",
            "  labels: relevant_ids 1, none 1",
            "  duplicate questions: 1",
            '    lines 2, 3: "Why?"',
            "  metrics:",
            "    context_recall  applies to 1 of 2",
        ],
    )


def test_check_refuses_what_could_not_be_green(files, ragquartet):
    files.write("csv", SHEET)
    assert_refused(
        ragquartet("check", "g.csv", "--recorded"), '*no recorded "contexts" on line 2, 3.'
    )
    files.write("csv", SHEET[1:])
    assert_refused(ragquartet("check", "g.csv"), "*No metric applies*")
    assert_refused(
        ragquartet("check", "absent.csv"), "*absent.csv: this golden file cannot be read*"
    )


@pytest.mark.parametrize(
    ("row", "fields"),
    [
        *((row, {}) for row, _ in ROWS.values()),
        ({"input": "a\x1b\x7f\u2028\u00e9", "actual_output": "b"}, {}),
        ({"q": "a", "evidence": "b", "context": "c", "tags": "d"}, {"evidence": "none"}),
        (
            {"q": "a", "truth": "b", "unanswerable": "c"},
            {"reference": "none", "unanswerable": "none"},
        ),
    ],
)
def test_converting_keeps_ids_and_meaning(project, files, ragquartet, row, fields):
    project.settings("".join(f'fields.{name} = "{each}"\n' for name, each in fields.items()))
    before = files.load("json", [row, row], **fields).cases
    printed = ragquartet("convert", "g.json").stdout.str()
    after, reading = files.load("jsonl", printed)
    assert [(c.id, meaning(c)) for c in after] == [(c.id, meaning(c)) for c in before]
    assert list(after[0].metadata.values()) == list(before[0].metadata.values())
    assert all(line.startswith(("recorded output", "set aside")) for line in reading)


def test_convert_replaces_a_file_only_when_told(project, files, ragquartet):
    files.write("csv", written([{"id": 1, "Question": "Caf\u00e9?"}], "csv"))
    out = project.write("out.jsonl", earlier := '{"id": "0", "question": "Old?"}')
    assert_refused(ragquartet("convert", "g.csv", "-o", out), "*exists. *--force*")
    assert out.read_text() == earlier
    assert ragquartet("convert", "g.csv", "-o", out, "--force").ret == 0
    assert json.loads(out.read_text("utf-8")) == {"id": "1", "question": "Caf\u00e9?"}
