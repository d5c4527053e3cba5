"""Shapes that golden files have in public repositories, and Parquet."""

import dataclasses
import datetime
import io
import json
import re

import pandas
import pyarrow
import pytest
from pyarrow import parquet

from pytest_ragquartet.gate.snapshots import inputs_hash
from pytest_ragquartet.golden.export import own_rows

Q, A, B = "How do I reach you?", "Email us.", "Phone us."
TURNS = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
MARKED = [{"paragraph_text": A, "is_supporting": True}, {"text": B, "is_supporting": False}]
ROWS = {
    "either answer": ({"ground_truths": [A, B]}, {"reference": [A, B]}),
    "our references": ({"references": [A, B, A]}, {"reference": [A, B]}),
    "squad": ({"answers": {"text": [A, B], "answer_start": [1, 2]}}, {"reference": [A, B]}),
    "all facts": ({"expected_facts": [A, B]}, {"reference": f"{A}\n{B}"}),
    "a check": ({"__expected": "python:file://check.py"}, {}),
    "no check": ({"__expected": A}, {"reference": A}),
    "urls": (
        {"expected_source_url": "https://a.example/b", "should_answer": "no"},
        {"relevant_ids": ["https://a.example/b"], "answerable": False},
    ),
    "titles": ({"Gold Doc Titles": ["Contact"]}, {"relevant_ids": ["Contact"]}),
    "marked": ({"paragraphs": MARKED}, {"evidence": [A]}),
    "marked ids": (
        {"doc_ids": [{"id": "a", "is_gold": True}, {"id": "b", "is_gold": False}]},
        {"relevant_ids": ["a"]},
    ),
    "relevant": ({"relevant": [{"source": "a.pdf", "page": 2}]}, {"relevant_ids": ["a.pdf"]}),
    "nested turns": (
        {"chat_history": [{"inputs": {"query": "Hi", "x": "y"}, "outputs": {"reply": "Hello"}}]},
        {"history": TURNS},
    ),
    "tagged": (
        {"expected_answer": "None given", "category": "unanswerable"},
        {"reference": "None given", "tags": ["unanswerable"], "answerable": False},
    ),
    "no label": ({"expected_latency": 3, "expected_chunk_count": 2, "correct": True}, {}),
}


def as_parquet(table):
    parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


def converted(cases):
    return json.loads(json.dumps(own_rows(cases, recorded=False)))


@pytest.mark.parametrize("name", ROWS)
def test_a_row_means_the_same_in_each_format_and_once_converted(files, name):
    row, expected = ({"question": Q, **each} for each in ROWS[name])
    for suffix in ("jsonl", "csv", "yaml"):
        assert files.read(suffix, [row]) == [expected], suffix
    assert files.read("parquet", as_parquet(pyarrow.Table.from_pylist([row]))) == [expected]
    assert files.read("jsonl", converted(files.load("csv", [row]).cases)) == [expected]


def test_a_check_in_one_row_does_not_change_another(files):
    cases = files.load("csv", f"query,__expected\nWhy?,contains: 30\nHow?,{A}").cases
    assert [(c.reference, c.metadata) for c in cases] == [
        (None, {"__expected": "contains: 30"}),
        (A, {}),
    ]


def test_one_reference_is_the_same_row_under_either_name(files):
    rows = [{"reference": A}, {"references": [A]}, {"reference": A, "references": [B]}]
    one, listed, two = (files.load("jsonl", [{"question": Q, **row}]).cases[0] for row in rows)
    assert one == listed
    assert (two.reference, two.references) == (A, (A, B))
    assert inputs_hash(two) != inputs_hash(one)
    assert inputs_hash(two) == inputs_hash(dataclasses.replace(two, reference=B))


def test_a_turn_that_cannot_be_read_is_quoted_as_it_is(files):
    row = {"query": Q, "chat_history": [{"inputs": {"n": 1}, "outputs": {"n": 2}}]}
    fault = files.fault("json", [row])
    assert '{"n": 1}' in fault
    assert 'fields.history = "none"' in fault


@pytest.mark.parametrize("column", ["expected_pages", "Expected Docs v2", "gold_answer_short"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_an_unread_label_is_refused_unless_the_row_has_another(files, suffix, column):
    rows = [{"question": Q, column: "intro"}]
    read, leave = re.findall(r'fields\.(\w+) = "(.*?)"', files.fault(suffix, rows))
    [case] = files.load(suffix, rows, **dict([read])).cases
    assert (case.labels or case.references) == ("intro",)
    cases = files.load(suffix, rows, **dict([leave])).cases
    assert files.read("jsonl", converted(cases)) == [{"question": Q}]
    for other in ({"evidence": [A]}, {"answerable": False}):
        assert files.read(suffix, [rows[0] | other]) == [{"question": Q, **other}]


@pytest.mark.parametrize("again", ["", "Said."])
@pytest.mark.parametrize("pipeline", ["fixture", "recorded"])
def test_one_passage_a_line_with_the_generated_answer(files, again, pipeline):
    sheet = (
        "query_id,query,passage_id,passage,score,generated_answer\n"
        f"1,Why?,a,{A},0.9,Said.\n2,How?,c,{A},0.8,So.\n1,Why?,b,{B},0.7,{again}\n"
    )
    first, second = files.read("csv", sheet, pipeline)
    contexts = [{"text": A, "id": "a"}, {"text": B, "id": "b"}]
    assert first == {"question": "Why?", "answer": "Said.", "contexts": contexts}
    assert second["contexts"] == [{"text": A, "id": "c"}]


def test_one_gold_passage_a_line(files):
    sheet = f"query_id,query,passage_id,passage\n1,Why?,a,{A}\n1,Why?,b,{B}\n"
    expected = {"question": "Why?", "relevant_ids": ["a", "b"], "evidence": [A, B]}
    assert files.read("csv", sheet) == [expected]
    assert "duplicate id" in files.fault("csv", f"{sheet}1,How?,c,{A}")


def test_parquet_from_pandas(files):
    rows = [
        {"query": Q, "qrels": {"a": 2}, "day": datetime.date(2024, 1, 2), "n": float("nan")},
        {"query": "Why?", "qrels": {"b": 1}},
    ]
    cases = files.load("parquet", pandas.DataFrame(rows, index=["x", "y"]).to_parquet()).cases
    assert [(case.line, case.grades) for case in cases] == [(1, {"a": 2}), (2, {"b": 1})]
    assert cases[0].metadata == {"day": "2024-01-02", "n": None}


def test_a_parquet_map_holds_grades(files):
    grades = pyarrow.array([[("a", 2), ("b", 0)]], pyarrow.map_(pyarrow.string(), pyarrow.int8()))
    content = as_parquet(pyarrow.table({"query": [Q], "qrels": grades}))
    assert files.load("parquet", content).cases[0].grades == {"a": 2}
