"""Columns and cells that could be read in more than one way."""

import datetime

import pytest
from golden_samples import FORMATS, saved, workbook

from pytest_ragquartet.golden.export import own_rows
from pytest_ragquartet.golden.readers.workbooks import shown_number

Q, A, SAID = "How long do I have?", "Returns take 30 days.", "A month."
GOLD, OTHER, PART = "Keep the receipt.", "Shipping is free.", "Returns accepted within 30 days"
ANSWERED = {"reference": A}
CITED = {"reference": A, "relevant_ids": ["returns.md"]}
RUN = {"reference": A, "answer": SAID, "contexts": [OTHER]}
GOT = {"contexts": [OTHER]}
QUOTED = {"evidence": [GOLD]}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"Expected Answer": A, "Reference": "returns.md"}, CITED),
        ({"expected_answer": A, "reference": "returns.md"}, CITED),
        ({"Reference": "Section 4.2", "Answer": A}, ANSWERED),
        ({"Reference": "Handbook p. 12", "Expected Answer": A}, ANSWERED),
        ({"Reference": A, "Ground Truth": A}, ANSWERED),
        ({"Reference": A, "Answer": SAID}, {**ANSWERED, "answer": SAID}),
        ({"doc_id": "returns.md", "reference": A}, CITED),
        ({"source_documents": ["returns.md"], "reference": A}, CITED),
        ({"answer": A, "contexts": [GOLD]}, {**ANSWERED, **QUOTED}),
        ({"answer": A, "contexts": [OTHER], "relevant_ids": ["returns.md"]}, CITED | GOT),
        ({"answer": A, "contexts": [OTHER], "evidence": [GOLD]}, ANSWERED | QUOTED | GOT),
        (
            {"supporting_facts": [["T", 0], ["T", 1]], "context": [["T", [GOLD]], ["U", [OTHER]]]},
            {"relevant_ids": ["T"]},
        ),
        ({"supporting_facts": {"title": ["T"], "sent_id": [0]}}, {"relevant_ids": ["T"]}),
        ({"Source Text": "30 days"}, {"evidence": ["30 days"]}),
        ({"Chunk": PART}, {"evidence": [PART]}),
        ({"Expected Source": "Acme Inc."}, {"relevant_ids": ["Acme Inc."]}),
        ({"ground_truth": ["doc_1", "doc_2"]}, {"relevant_ids": ["doc_1", "doc_2"]}),
        ({"ground_truth": ["30 days", "A month"]}, {"reference": ["30 days", "A month"]}),
        ({"Answer": SAID, "Human Answer": A, "Context": OTHER}, RUN),
        ({"Ground Truth": A, "Context": OTHER, "GPT-4 Answer": SAID}, RUN),
        ({"Answer (Expected)": A, "Context": OTHER, "Answer (Claude)": SAID}, RUN),
        ({"Context": GOLD, "Actual Answer": "TBD"}, {**QUOTED, "answer": "TBD"}),
        ({"Expected Answer (EN)": A, "Response (ms)": "12"}, ANSWERED),
        ({"Reference Text": GOLD}, QUOTED),
        ({"Ground Truth Chunk Text": GOLD}, QUOTED),
        ({"Context 2": OTHER, "Context 1": GOLD, "Context 3": "-"}, {"evidence": [GOLD, OTHER]}),
        ({"Doc ID 1": 7, "Doc ID 2": "a"}, {"relevant_ids": ["7", "a"]}),
        ({"references": [{"content": GOLD, "start_index": 1}]}, QUOTED),
        ({"passages": [{"passage_text": GOLD}, {"passage_text": OTHER, "is_selected": 0}]}, QUOTED),
        ({"passages": {"passage_text": [GOLD, OTHER], "is_selected": [1, 0]}}, QUOTED),
        ({"Expected Doc": "returns.md", "Answer": A, "Score": 0}, CITED),
    ],
    ids=lambda value: ",".join(value),
)
def test_a_row_means_the_same_in_each_format_and_once_converted(files, row, expected):
    row, expected = {"question": Q, **row}, {"question": Q, **expected}
    for suffix in FORMATS:
        assert files.read(suffix, [row]) == [expected], suffix
    converted = own_rows(files.load("csv", [row]).cases, recorded=False)
    assert files.read("jsonl", converted) == [expected]


def test_converted_output_stays_output(files):
    run = {"question": Q, "answer": SAID, "contexts": [OTHER]}
    converted = own_rows(files.load("jsonl", [run], "recorded").cases, recorded=True)
    assert files.read("jsonl", converted) == [run]


@pytest.mark.parametrize("suffix", FORMATS)
def test_rows_may_be_labelled_in_different_ways(files, suffix):
    own = {"question": Q, "relevant_ids": ["a"]}
    rows = [{**own, "reference_contexts": [OTHER]}, {"question": A, "reference_contexts": [GOLD]}]
    assert files.read(suffix, rows) == [own, {"question": A, **QUOTED}]
    assert "reference_contexts in some rows" in files.load(suffix, rows).notes[1]


def test_a_doc_id_labels_a_row_that_has_no_other(files):
    rows = [{"question": Q, "relevant_ids": ["a"]}, {"question": A, "doc_id": "b"}]
    assert [case.labels for case in files.load("jsonl", rows).cases] == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"Expected Answer": A, "Reference": "Handbook"}, "fields.reference"),
        ({"Answer": SAID, "Model Answer": A}, "fields.reference"),
        ({"Answer": SAID, "References": [A]}, "fields.reference"),
        ({"doc_id": "a", "relevance": "high"}, "fields.grade"),
        ({"Expected Docs": "Terms / Returns"}, 'fields.separator = " / "'),
        ({"Expected Docs": "Smith, J\nDoe, K"}, 'or "newline" not to'),
        ({"Expected Docs": "4-Mar"}, "holds the date 4-Mar"),
    ],
)
def test_what_is_in_doubt_is_refused(files, row, message):
    assert message in files.fault("csv", [{"question": Q, **row}])


@pytest.mark.parametrize(
    ("row", "line"),
    [
        ({"Answer": A, "Bob's Answer": SAID}, "(fields overrides this): Bob's Answer"),
        ({"Answer": A, "Reference": "Section 4.2"}, "(fields overrides this): Reference"),
        ({"Evidence": f"{GOLD}\n{OTHER}"}, "several lines were read as one passage"),
        ({"Expected Docs": "- a\n- b"}, "in 1 row from line 2: a list's bullets"),
        ({"Context 1": GOLD, "Context 2": OTHER}, "joined as Context: Context 1, Context 2"),
    ],
)
def test_a_guess_is_told(files, row, line):
    assert line in "\n".join(files.load("csv", [{"question": Q, **row}]).notes)


@pytest.mark.parametrize("suffix", FORMATS)
def test_graded_lines_are_joined(files, suffix):
    lines = [("q1", "d1", 2), ("q2", "d3", 1), ("q1", "d2", 0), ("q1", "d4", 1)]
    rows = [{"qid": q, "query": q, "doc_id": d, "relevance": grade} for q, d, grade in lines]
    grades = {case.id: case.grades for case in files.load(suffix, rows).cases}
    assert grades == {"q1": {"d1": 2, "d4": 1}, "q2": {"d3": 1}}
    rows = [{"query": Q, "passage": text, "label": text == GOLD} for text in (OTHER, GOLD)]
    assert files.read(suffix, rows) == [{"question": Q, **QUOTED}]


@pytest.mark.parametrize(
    ("cell", "ids"),
    [
        *(
            (cell, ("a.md", "b.md"))
            for cell in ("- a.md\n- b.md", "1. a.md\n2) b.md", "a.md b.md", "a.md / b.md")
        ),
        ("a.md\u3001b.md", ("a.md", "b.md")),
        ("a.md, b.md\nc.md and d.md", ("a.md", "b.md", "c.md", "d.md")),
        ("1. a.md", ("a.md",)),
        ("1. Scope", ("1. Scope",)),
        ("Terms and Conditions.pdf", ("Terms and Conditions.pdf",)),
    ],
)
def test_lists_of_ids(files, cell, ids):
    assert files.load("csv", [{"question": Q, "Relevant IDs": cell}]).cases[0].labels == ids


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (4.1, "0.00", "4.10"),
        (4.125, "0.00", "4.125"),
        (7, '"DOC-"000', "DOC-007"),
        (1234, r"00\-000", "01-234"),
        (1234.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "$1234.50"),
        (-7, "General", "-7"),
        (7, "@", "7"),
        (0.5, "# ?/?", "0.5"),
    ],
)
def test_number_formats(value, style, shown):
    assert shown_number(value, style) == shown


def test_a_sheet_is_read_as_shown(files):
    book = workbook(Sheet=[["Question", "Relevant IDs"], ["Billing"], [Q, 4.1], [A, 7]])
    sheet = book["Sheet"]
    sheet.merge_cells("A2:B2")
    sheet["B3"].number_format, sheet["B4"].number_format = "0.00", '"DOC-"000'
    assert [case.labels for case in files.load("xlsx", saved(book)).cases] == [
        ("4.10",),
        ("DOC-007",),
    ]
    sheet.append([SAID, datetime.date(2024, 3, 4)])
    assert 'g.xlsx:5: "Relevant IDs" holds the date 2024-03-04' in files.fault("xlsx", saved(book))
    assert len(files.load("xlsx", saved(book), relevant_ids="none").cases) == 3
