"""Adding, removing or editing one row never changes the case that another row becomes."""

import dataclasses
import random
import re

import pytest
from golden_samples import FORMATS, written

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden import raw
from pytest_ragquartet.golden.readers import json_files, tables, workbooks, yaml_files

QUOTE = "You can return a bike within 30 days."
IDS = [
    "a.md",
    "faq",
    "returns",
    "faq, returns",
    "faq returns",
    "d_1, d_2",
    "7.0",
    "7.1",
    ["x", "y"],
]
PASSAGES = [QUOTE, "One.|Two.", [QUOTE], "Plan | Price"]
ANSWERS = ["A month.", "TBD", ["Yes.", "No."], "['a', 'b']"]
DOCUMENTS = [*IDS, *PASSAGES, "a support ticket"]
CELLS = {
    **dict.fromkeys(("answer", "response", "expected_answer", "Model Answer"), ANSWERS),
    **dict.fromkeys(("context", "contexts", "Context 1", "Context 2", "evidence"), PASSAGES),
    **dict.fromkeys(("retrieval_context", "reference_contexts"), PASSAGES),
    **dict.fromkeys(("expected_sources", "source", "doc_id", "supporting_facts"), DOCUMENTS),
    **dict.fromkeys(("relevant_ids", "Doc ID 1", "Doc ID 2"), IDS),
    **dict.fromkeys(("reference", "Reference", "references"), (*ANSWERS, "a.md", "Section 4.2")),
    "ground_truth": [*ANSWERS, ["doc_1"]],
    "score": [0, 2, "high"],
    "category": ["billing", "question", "unanswerable"],
    "__expected": [*ANSWERS, "contains: 30"],
    "paragraphs": [QUOTE, [{"text": QUOTE, "is_supporting": True}], [{"text": QUOTE}]],
    "relevant": [0, [], ["a.md"], [QUOTE]],
}


def cases_of(files, suffix, rows, pipeline):
    """None if the file is refused."""
    try:
        cases = files.load(suffix, rows, pipeline).cases
    except SetupError:
        return None
    return [dataclasses.replace(case, line=0) for case in cases]


@pytest.mark.parametrize("pipeline", ["fixture", "recorded"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json"])
def test_one_row_never_changes_another(files, suffix, pipeline):
    rng, compared = random.Random(f"{suffix} {pipeline}"), 0
    for _ in range(400):
        names = rng.sample(sorted(CELLS), rng.randint(1, 3))
        id_name = rng.choice(["id", "question_id", "owner"])

        def new_row(number, names=names, id_name=id_name):
            row = {name: rng.choice([None, *CELLS[name]]) for name in names}
            row[id_name] = rng.choice([None, f"{number}.0", f"{number}.5", f"r{number}"])
            if suffix == "csv":
                return {"question": f"Why {number}?", **row}
            asks = rng.choice(["question", "question", "query"])
            return {asks: f"Why {number}?", **{k: v for k, v in row.items() if rng.random() < 0.8}}

        rows = [new_row(number) for number in range(3)]
        # Alone, no other row can have a say. So this covers every addition, removal and edit.
        alone = [cases_of(files, suffix, [row], pipeline) for row in rows]
        for size in (2, 3):
            if together := cases_of(files, suffix, rows[:size], pipeline):
                assert [[case] for case in together] == alone[:size], rows
                compared += 1
    assert compared > 200


@pytest.mark.parametrize(
    ("rows", "line", "labels"),
    [
        (
            [{"context": QUOTE, "response": None}, {"context": "30 days", "response": "A month."}],
            'fields.evidence = "context"',
            [(QUOTE,), ("30 days",)],
        ),
        (
            [{"expected_sources": "returns"}, {"expected_sources": QUOTE}],
            'fields.relevant_ids = "expected_sources"',
            [("returns",), (QUOTE,)],
        ),
        (
            [{"source": "a.md"}, {"source": "the wiki"}],
            'fields.relevant_ids = "source"',
            [("a.md",), ("the wiki",)],
        ),
        (
            [{"quotes": QUOTE, "context": "a"}, {"quotes": None, "context": "b"}],
            'fields.evidence = "quotes"',
            [(QUOTE,), None],
        ),
        (
            [{"context": "One.|Two."}, {"context": [QUOTE]}],
            'fields.passage_separator = "|"',
            [("One.", "Two."), (QUOTE,)],
        ),
    ],
    ids=[
        "one response",
        "ids and quotes",
        "files and words",
        "one quote missing",
        "pipes and lists",
    ],
)
@pytest.mark.parametrize("suffix", FORMATS)
def test_rows_that_disagree_are_refused_with_the_line_that_settles_it(
    files, suffix, rows, line, labels
):
    rows = [{"query": f"Why {number}?", **row} for number, row in enumerate(rows)]
    assert line in files.fault(suffix, rows)
    settled = files.load(suffix, rows, **dict(re.findall(r'fields\.(\w+) = "(.*)"', line)))
    assert [case.labels for case in settled.cases] == labels


def test_ids_with_decimals_are_settled_by_a_setting(files):
    sheet = "question,relevant_ids\nWhy?,7.0\nHow?,7.1"
    assert 'fields.id_format = "text"' in files.fault("csv", sheet)
    cases = files.load("csv", sheet, id_format="text").cases
    assert [case.labels for case in cases] == [("7.0",), ("7.1",)]


def test_an_empty_grade_does_not_make_a_document_relevant(files):
    assert 'fields.grade = "score"' in files.fault("csv", "query,doc_id,score\nWhy?,a,0\nHow?,b,")


def test_graded_lines_lose_no_field(files):
    sheet = "query,doc_id,relevance,category,answerable\nWhy?,a,1,x,\nWhy?,b,1,y,yes\n"
    assert files.load("csv", sheet).cases[0].tags == ("x", "y")
    assert 'g.csv:4: "answerable" differs' in files.fault("csv", sheet + "Why?,c,1,,no")
    assert 'g.csv:4: "relevant_ids" differs' in files.fault("csv", sheet + "Why?,a,0,,")


def test_a_repeated_question_does_not_change_the_id_of_the_first(files):
    rows = [{"question": "Why?", "relevant_ids": [each]} for each in "ab"]
    assert 'fields.id_from = "labels"' in files.fault("jsonl", rows)
    [alone] = files.load("jsonl", rows[:1], id_from="labels").cases
    assert files.load("jsonl", rows, id_from="labels").cases[0] == alone


def test_a_gap_in_numbered_keys_does_not_turn_them_into_ids(files):
    document = {key: {"question": f"Why {key}?"} for key in "02"}
    assert 'fields.id = "id"' in files.fault("json", document)
    assert [case.id for case in files.load("json", document, id="id").cases] == ["0", "2"]
    assert files.load("json", document, id="none").cases[0].id.startswith("why-0-")


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("question,notes\nWhy?,a\nquery,answer\nHow?,b", "g.csv:3: this looks like a header"),
        ("question,answer\nWhy?,a\nAnswer,Question\nb,How?", "g.csv:3: this looks like a header"),
        ("question,notes\nWhy?,a\nid;query;answer\n1;How?;b", "g.csv:3: this looks like a header"),
        ("question\nWhy\nquery,answer\nHow?,b", "g.csv:1: this looks like a row or a header"),
        ("How?,a\nquestion,answer\nWhy?,b", "g.csv:1: this looks like a row or a header"),
    ],
)
def test_a_header_in_the_middle_is_refused(files, sheet, message):
    assert message in files.fault("csv", sheet)


def test_a_repeated_header_is_no_row_however_it_is_spelt(files):
    sheet = "question,expected_answer\nWhy?,a\nQuestion,Expected Answer,\nHow?,b"
    assert [case.question for case in files.load("csv", sheet).cases] == ["Why?", "How?"]


@pytest.mark.parametrize("name", ["reference_context_ids", "relevant_ids", "evidence", "context"])
@pytest.mark.parametrize("suffix", FORMATS)
def test_an_empty_list_is_no_label(files, suffix, name):
    [case] = files.load(suffix, [{"question": "Why?", "reference": "So.", name: []}]).cases
    assert (case.relevant_ids, case.labels, case.reference) == (None, None, "So.")


@pytest.mark.parametrize("suffix", FORMATS)
def test_too_many_rows_are_refused_before_any_is_built(files, monkeypatch, suffix):
    path = files.write(suffix, written([{"question": f"Why {n}?"} for n in range(4)], suffix))
    content = path.read_bytes()
    monkeypatch.setattr(tables, "MOST_ROWS", 4)
    monkeypatch.setattr(raw, "MOST_ROWS", 4)
    assert len(files.load(suffix, content).cases) == 4
    monkeypatch.setattr(raw, "MOST_ROWS", 3)
    for module, name in [
        (json_files, "_parse"),
        (json_files, "_without_repeats"),
        (yaml_files, "_Loader"),
        (tables, "table_rows"),
        (workbooks, "_book_rows"),
    ]:
        monkeypatch.delattr(module, name)
    assert "over the limit of 3 rows" in files.fault(suffix, content)
