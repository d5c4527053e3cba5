"""Files as people save them, cells that hold lists, and the limits."""

import contextlib
import datetime
import json
import sys
import zipfile

import pytest
from golden_samples import FORMATS, saved, workbook, written
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ragquartet.golden import raw
from pytest_ragquartet.golden.literals import parse_literal
from pytest_ragquartet.golden.readers import workbooks

CLEAN = 'id,question,reference\n7,"Why, then?","So\nit is."\n008,Caf\u00e9?,12\n'


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        'sep=;\nID;Question;Reference\n7;Why, then?;"So\nit is."\n008;Caf\u00e9?;12',
        '"Our" questions\nQuestions,,\n,,\n' + CLEAN + ",,\n\n",
        ',id,question,reference,\n0,7.0,"Why, then?","So\nit is.",\n1,008,Caf\u00e9?,12,\n2,,,,',
        'id , question, reference\n7, "Why, then?", "So\nit is."\n 008 ,Caf\u00e9?\xa0,12\n',
        CLEAN.replace("008", "id,question,reference\n008"),
    ],
)
def test_a_table_as_people_save_it(files, content):
    cases = files.load("csv", content).cases
    assert [(c.id, c.question, c.reference, c.metadata) for c in cases] == [
        ("7", "Why, then?", "So\nit is.", {}),
        ("008", "Caf\u00e9?", "12", {}),
    ]


@pytest.mark.parametrize(
    ("cell", "ids"),
    [
        ("a | b", ["a", "b"]),
        ("a,1|b", ["a,1", "b"]),
        ("a\nb", ["a", "b"]),
        ("[a b, c]", ["a b", "c"]),
        ("['a' \"b's\"\n 'c']", ["a", "b's", "c"]),
        ("[ 7.  12.]", ["7", "12"]),
        ("[007, np.int64(8)]", ["007", "8"]),
        ("array(['a', 'b'], dtype='<U1')", ["a", "b"]),
        ("doc_1, doc_22", ["doc_1", "doc_22"]),
        ("faq.md; Returns policy.pdf", ["faq.md", "Returns policy.pdf"]),
        ("7.0", ["7"]),
        ("7.1|7.10", ["7.1", "7.10"]),
        ("64011973087162048901", ["64011973087162048901"]),
        ("N/A", None),
    ],
)
def test_ids_in_a_cell(files, cell, ids):
    assert (
        files.read("csv", [{"question": "q", "relevant_ids": cell}])[0].get("relevant_ids") == ids
    )


@pytest.mark.parametrize(("separator", "ids"), [(",", ["faq", "7"]), ("none", ["faq,7"])])
def test_the_separator_setting_settles_a_doubt(files, separator, ids):
    sheet = [{"question": "q", "relevant_ids": "faq,7"}]
    assert 'may be one id or 2. In the settings, write fields.separator = ","' in files.fault(
        "csv", sheet
    )
    assert files.read("csv", sheet, separator=separator)[0]["relevant_ids"] == ids


@pytest.mark.parametrize(
    ("cell", "fields", "passages"),
    [
        (
            "Plan | Price\nTeam | 12|Seats are free.",
            {},
            ["Plan | Price\nTeam | 12", "Seats are free."],
        ),
        ("It is so. | Or not.", {}, ["It is so.", "Or not."]),
        ("|a|b|\n|-|-|", {}, ["|a|b|\n|-|-|"]),
        ("[1] Smith says so [2]", {}, ["[1] Smith says so [2]"]),
        ("['a|b']", {}, ["a|b"]),
        ("a|b", {"passage_separator": "none"}, ["a|b"]),
        ("a | b", {"passage_separator": "|"}, ["a", "b"]),
    ],
)
def test_passages_in_a_cell(files, cell, fields, passages):
    assert (
        files.read("csv", [{"question": "q", "context": cell}], **fields)[0]["evidence"] == passages
    )


def test_yaml_keeps_what_was_typed(files):
    text = "- &a {id: 010, question: no, reference: 1.10, relevant_ids: [1_0, 12:30]}\n"
    first, second = files.load("yaml", text + "- {<<: *a, id: 2024-01-02}").cases
    assert (first.id, first.question, first.reference) == ("010", "no", "1.10")
    assert (second.id, second.line, second.relevant_ids) == ("2024-01-02", 2, ("1_0", "12:30"))


def test_a_workbook_is_read_as_it_shows(files):
    grid = [["Our set"], [], ["ID", "Question", "Answer", "Category"]]
    grid += [[7.0, "a", 0.15, "tax"], [8, "b", datetime.datetime(2024, 1, 2)], [9, "c", 1.5]]
    book = workbook(Notes=[["Read me"]], Set=grid)
    book["Set"]["C4"].number_format, book["Set"]["A5"].number_format = "0%", "000"
    book["Set"].merge_cells("D4:D5")
    assert [(c.id, c.line, c.reference, c.tags) for c in files.load("xlsx", saved(book)).cases] == [
        ("7", 4, "15%", ("tax",)),
        ("008", 5, "2024-01-02", ("tax",)),
        ("9", 6, "1.5", ()),
    ]


def test_one_of_several_sheets_must_be_named(files):
    book = saved(workbook(A=[["question"], ["a"]], B=[["question"], ["b"]]))
    assert "several sheets: A, B" in files.fault("xlsx", book)
    assert files.read("xlsx", book, rows="B") == [{"question": "b"}]


def test_json_lines_under_other_names(files):
    for suffix in ("json", "txt"):
        assert len(files.read(suffix, '{"question": "a"}\n{"question": "b"}\n')) == 2


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
FAULTS = [
    ("csv", CLEAN.encode("cp1252"), "g.csv:4: this is not UTF-8"),
    ("tsv", CLEAN.encode("utf-16-le"), "g.tsv:1: this is not UTF-8"),
    ("csv", 'question\n"a\nb\n', "g.csv:2: a double quote in this row is not closed"),
    ("csv", "question,answer\nWhy, then?,So", "g.csv:2: this row has 3 cells, and the header 2"),
    ("csv", "question,answer,answer\na,b,c", 'two columns are named "answer"'),
    ("csv", "question,answer\n,b", 'g.csv:2: the row has no "question"'),
    ("csv", "question,answer\n", "is empty"),
    ("csv", "Why?,So\nHow?,Thus", 'has no "question". Its columns are: Why?, So.'),
    ("csv", "id,question\n6.4012E+18,a", "a spreadsheet has rounded"),
    ("csv", "question,contexts\na,\"['b', 'c\"", "starts as a list"),
    ("csv", "question,answer\na,#REF!", "the spreadsheet error #REF!"),
    ("json", '[\n{"question": "a"},\n{"id": 1}]', 'g.json:3: the row has no "question"'),
    ("json", '[\n{"question": "a"},\n]', "a comma comes before the closing bracket"),
    ("json", "// Ours\n[]", "JSON has no comments"),
    ("csv", f"```csv\n{CLEAN}```", "g.csv:1: this is a Markdown fence"),
    ("json", '[{"id": 1, "question": "a"}, {"id": 1, "question": "b"}]', "g.json:2: duplicate id"),
    ("json", "[" * 100_000, "nested too deeply"),
    ("jsonl", '{"question": "a", "x": ' + "[" * 100 + "]" * 100 + "}", "nested too deeply"),
    ("yaml", "[" * 100_000, "nested too deeply"),
    ("yaml", LAUGHS, "what the aliases of this file repeat is over the limit"),
    ("yaml", "&a [*a]", "names no anchor"),
    ("yaml", "- question: a\n  question: b", 'g.yaml:2: "question" is given twice'),
    ("yaml", "- question: Note: this", "g.yaml:1: not valid YAML"),
    ("yaml", "- !!python/name:os.getcwd", "not valid YAML"),
    ("xlsx", CLEAN, "not a readable workbook"),
    ("xlsx", [{"id": 6401197308716204890, "question": "a"}], "a spreadsheet has rounded"),
    ("xlsx", [{"question": "a", "answer": "=1+1"}], "the formula in B2 has no stored result"),
    ("avro", "Obj", "this format is not known"),
    ("parquet", "PAR1", "this is not a Parquet file"),
]


@pytest.mark.parametrize(("suffix", "content", "message"), FAULTS, ids=[each[2] for each in FAULTS])
def test_a_fault_names_its_cause(files, suffix, content, message):
    assert message in files.fault(suffix, content)


def test_limits_of_size(files, monkeypatch):
    monkeypatch.setattr(workbooks, "MOST_UNPACKED", raw.MEGABYTE)
    path = files.write("xlsx", [{"question": "a"}])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("padding", bytes(raw.MEGABYTE))
    assert "unpacked, is over the limit of 1 MB" in files.fault("xlsx", path.read_bytes())
    with pytest.raises(raw.Unreadable, match="over the limit"):
        next(raw.text_lines(path, most=10))


def test_deep_groups_take_no_time(files):
    text = '{"group": [' * 45 + '{"question": "a"}' + "]}" * 45
    assert files.read("json", text) == [{"question": "a"}]


def test_a_value_under_no_header_is_pointed_out(files):
    *_, note = files.load("csv", "question,answer,\nWhy, then?,So").notes
    assert note.startswith("unnamed column 3, in 1 row from line 2: a value has no header")


def test_a_cell_may_be_long(files):
    assert files.read("csv", [{"question": "a" * 200_000}]) == [{"question": "a" * 200_000}]


@pytest.mark.parametrize(
    ("suffix", "library", "reader"),
    [
        ("yaml", "yaml", "yaml_files"),
        ("xlsx", "openpyxl", "workbooks"),
        ("parquet", "pyarrow", "parquet_files"),
    ],
)
def test_a_missing_extra_is_named(files, monkeypatch, suffix, library, reader):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"pytest_ragquartet.golden.readers.{reader}", raising=False)
    assert f"pip install 'pytest-ragquartet[{suffix}]'" in files.fault(suffix, "")


texts = st.text("ab7 ,;|\"'\\[]{}:#\n\t\u00e9\u8fd4\U0001f6b2", max_size=12).map("x{}x".format)
own_rows = st.fixed_dictionaries(
    {"question": texts, "reference": texts},
    optional={
        name: st.lists(texts, min_size=1, max_size=3, unique=True)
        for name in ("relevant_ids", "evidence", "tags")
    },
)


@settings(max_examples=25)
@given(
    st.lists(own_rows, min_size=1, max_size=3, unique_by=lambda row: row["question"]),
    st.sampled_from([json.dumps, repr]),
)
def test_rows_survive_every_format(files, rows, write_list):
    for suffix in FORMATS:
        assert files.read(suffix, written(rows, suffix, write_list)) == rows, suffix


@settings(max_examples=50)
@given(st.lists(st.text(), max_size=4))
def test_a_list_reads_back_as_python_or_numpy_prints_it(items):
    assert (
        parse_literal(repr(items))
        == parse_literal("[" + "\n ".join(map(repr, items)) + "]")
        == items
    )


NAMES = """question input messages id answer truth context relevant_docs relevant_ids retrieved_ids
retrieved_docs history tags thresholds answerable source inputs outputs data columns text role
content turns corpus"""
names = st.sampled_from(NAMES.split())
values = st.recursive(
    st.sampled_from([None, True, 7, 1.5, float("nan"), "", "user", "a|b", "a,b", "[1", "{'a': 1}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=100)
@given(st.dictionaries(names, values, max_size=4), st.sampled_from([{}, {"query": "a"}]))
def test_any_row_is_read_or_refused_in_words(files, row, more):
    row = {**row, **more}
    for suffix, content in (("json", row), ("jsonl", [row]), ("csv", [row])):
        with contextlib.suppress(pytest.fail.Exception):
            files.fault(suffix, content)
