"""The frameworks' shapes as plain data. tests/frameworks has their real objects."""

from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest

from pytest_ragquartet import Context, RagOutput
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.pipelines.output import as_output

CHUNK = Context("Text.", "7", "a.md")
DOCUMENT = {"id": 7, "page_content": "Text.", "metadata": {"source": "a.md"}}
NODE = {"id_": "7", "text": "Text.", "metadata": {}, "relationships": {"1": {"node_id": "a.md"}}}
FLAT = {"id": "7", "content": "Text.", "file_path": "a.md", "source_id": "f00"}
GENERATED = {"data": "Yes.", "query": "?", "documents": [FLAT]}


@pytest.mark.parametrize(
    "chunk",
    [
        DOCUMENT,
        (DOCUMENT, 0.5),
        SimpleNamespace(**DOCUMENT),
        {"lc": 1, "type": "constructor", "id": ["Document"], "kwargs": DOCUMENT},
        {"page_content": "Text.", "metadata": {"id": 7, "source": PurePosixPath("a.md")}},
        {"node": NODE, "score": 0.5},
        FLAT,
        {"text": "Text.", "id": 7, "doc_id": "a.md", "source": "web", "node": "eu-1"},
    ],
)
def test_chunks(chunk):
    assert as_output([chunk]) == RagOutput(None, (CHUNK,))


@pytest.mark.parametrize(
    "returned",
    [
        {"input": "?", "context": [DOCUMENT], "answer": "Yes."},
        {"query": "?", "result": "Yes.", "source_documents": [DOCUMENT]},
        {"context": [DOCUMENT], "answer": {"content": [{"thinking": "Hm."}, {"text": "Yes."}]}},
        {"response": "Yes.", "source_nodes": [{"node": NODE}]},
        SimpleNamespace(answer="Yes.", contexts=[CHUNK]),
        GENERATED,
        {"builder": {"answers": [{"type": "GeneratedAnswer", "init_parameters": GENERATED}]}},
        {"search": {"documents": [FLAT]}, "builder": {"answers": [GENERATED | {"documents": []}]}},
        {"search": {"documents": []}, "rank": {"documents": [FLAT]}, "llm": {"replies": ["Yes."]}},
    ],
)
def test_results(returned):
    assert as_output(returned) == RagOutput("Yes.", (CHUNK,))


@pytest.mark.parametrize(
    ("returned", "advice"),
    [
        ({"query": "?", "result": "Yes."}, "return_source_documents=True"),
        ({"llm": {"replies": ["Yes."]}}, "include_outputs_from"),
        ({"answer": "Yes.", "context": "Joined text."}, "not a list"),
        (("Yes.", [DOCUMENT]), "a value of type tuple"),
    ],
)
def test_an_answer_without_its_documents_is_an_error(returned, advice):
    with pytest.raises(RowError, match=advice):
        as_output(returned)


@pytest.mark.parametrize(
    ("field", "doc_id"), [("source", "C:\\docs\\a.md"), ("file_name", "a.md"), ("page", "3")]
)
def test_doc_id_field(field, doc_id):
    chunk = DOCUMENT | {"metadata": {"source": "C:\\docs\\a.md", "page": 3}}
    assert as_output([chunk], field).contexts[0].doc_id == doc_id


def test_a_misspelt_doc_id_field_is_no_retrieval_miss():
    with pytest.raises(RowError, match='Did you mean "source"'):
        as_output([DOCUMENT], "sorce")
