import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from project import assert_refused, row

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.ids import row_ids
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.model import QUARTET
from pytest_ragquartet.settings import Settings


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "g.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_golden(path, "g.jsonl", QUARTET, Settings(folder=tmp_path)).cases

    return load


def test_all_faults_come_at_once_before_anything_runs(project):
    lines = [json.dumps(row("a")), "", '{"question": "x",}', json.dumps(row("a")), '{"id": "q"}']
    project.write("golden.jsonl", "\n".join(lines))
    assert_refused(
        project.gate(),
        "*golden.jsonl:3: not valid JSON (* at column *",
        'golden.jsonl:4: duplicate id "a", first used on line 1. Rename one.',
        'golden.jsonl:5: the row has no "question". Add one.',
    )
    assert project.calls == []


@pytest.mark.parametrize("argument", ["--rag", "--rag-golden=golden.jsonl", "golden.jsonl"])
def test_a_missing_file(project, argument):
    assert_refused(project.pytest(argument), "*golden.jsonl: this golden file cannot be read*")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "g.jsonl: this golden file is empty"),
        ("\ufeff\n \n", "g.jsonl: this golden file is empty"),
        ('{"question": "a"}'.encode("utf-16"), "g.jsonl:1: this is not UTF-8"),
        ('\n{"question": "\u00e9"}'.encode("cp1252"), "g.jsonl:2: this is not UTF-8"),
        ('[\n{"question": "a"}\n]', "g.jsonl:1: this is JSON, not JSON Lines"),
        ('{\n"question": "a"\n}', "g.jsonl:1: this is JSON, not JSON Lines"),
        ('"a question"', "g.jsonl:1: a row must be one JSON object"),
        ('{"question": "a", "question": "b"}', '"question" is given twice'),
        pytest.param('{"x": ' + "[" * 100_000, "nested too deeply", id="deep"),
        ('{"question": "a", "id": 7}\n{"question": "b", "id": "7"}', 'duplicate id "7"'),
        ('{"question": " "}', '"question" must be a string that is not blank, not " "'),
        ('{"question": "a", "id": true}', '"id" must be'),
        ('{"question": "a", "relevant_ids": "x"}', '"relevant_ids" must be a list of ids'),
        ('{"question": "a", "relevant_ids": [null]}', '"relevant_ids" must be'),
        ('{"question": "a", "relevant_ids": {"x": "high"}}', "or an object that grades them"),
        ('{"question": "a", "relevant_ids": {"x": true}}', '"relevant_ids" must be'),
        ('{"question": "a", "relevant_ids": {"x": NaN}}', '"relevant_ids" must be'),
        ('{"question": "a", "relevant_ids": {"x": Infinity}}', '"relevant_ids" must be'),
        ('{"question": "a", "relevant_ids": {" ": 1}}', '"relevant_ids" must be'),
        ('{"question": "a", "relevant_ids": {"x": 1, "x": 2}}', '"x" is given twice'),
        ('{"question": "a", "answerable": "no"}', '"answerable" must be true or false'),
        ('{"question": "a", "history": ["hi"]}', '"history" must be'),
        ('{"question": "a", "thresholds": {"faithfulness": NaN}}', '"thresholds" must be'),
        ('{"question": "a", "thresholds": {"recall": 1}}', 'there is no metric "recall"'),
        ('{"question": "a", "known_bad": ["faithfulness"]}', '"known_bad" must be'),
        ('{"question": "a", "relevent_ids": []}', 'Did you mean "relevant_ids"?'),
        ('{"question": "a", "expected_anwser": "b"}', 'Did you mean "reference"?'),
        ('{"qestion": "a"}', 'Did you mean "question"?'),
        ('{"question": "a", "evidence": [" "]}', '"evidence" must be a list of quotes'),
    ],
)
def test_one_fault_gives_one_message(load, content, message):
    with pytest.raises(SetupError) as caught:
        load(content)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_file_as_windows_saves_it(load):
    clean = '{"question": "a\u2028b"}\n{"question": "c"}'
    assert load("\ufeff" + clean.replace("\n", "\r\n") + "\r\n\r\n") == load(clean)
    assert load(clean)[0].question == "a\u2028b"


def test_other_fields_are_metadata_and_nulls_are_absent(load):
    others = {"question_id": 1, "idx": 2, "source": None, "answer_type": "x", "content": "y"}
    [case] = load(json.dumps({"question": "a", "relevant_ids": None, "tags": None, **others}))
    assert (case.metadata, case.relevant_ids, case.tags) == (others, None, ())


@pytest.mark.parametrize(
    ("given", "labels", "grades"),
    [
        (["b", 7, "7"], ("b", "7"), None),
        ({"b": 2, "7": 0.5, "c": 0, "d": -1}, ("b", "7"), {"b": 2, "7": 0.5}),
        ({"c": 0}, None, None),
    ],
)
def test_labels_are_a_list_or_graded(load, given, labels, grades):
    [case] = load(json.dumps({"question": "a", "relevant_ids": given}))
    assert (case.relevant_ids, case.grades) == (labels, grades)


def ids_of(rows, from_labels=False):
    ids, faults = row_ids(rows, range(len(rows)), from_labels=from_labels)
    assert not faults
    return ids


def test_derived_ids_are_pinned():
    assert ids_of([{"question": "O\u00f9 est le caf\u00e9?"}, {"question": "\u8fd4\u54c1"}]) == [
        "ou-est-le-cafe-7feeb515",
        "1f245a91",
    ]


rows = st.fixed_dictionaries(
    {"question": st.sampled_from(["a", "A", "b c"])},
    optional={
        "relevant_ids": st.sampled_from([["x"], [7], {"x": 1}, {"x": 2}]),
        "history": st.just([{"role": "user", "content": "hi"}]),
    },
)


@given(st.lists(rows, max_size=8), st.randoms())
def test_derived_ids_are_unique_and_survive_reordering(rows, random):
    shuffled = random.sample(rows, len(rows))
    by_id = dict(zip(ids_of(rows, True), rows, strict=True))
    assert len(by_id) == len(rows)
    assert dict(zip(ids_of(shuffled, True), shuffled, strict=True)) == by_id
