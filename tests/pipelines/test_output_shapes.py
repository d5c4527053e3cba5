"""The frameworks' shapes as plain data. frameworks/ has their real objects."""

import threading
from collections import namedtuple
from dataclasses import make_dataclass
from pathlib import PurePosixPath
from types import SimpleNamespace

import numpy as np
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
    output = as_output(returned)
    assert (output.answer, output.contexts) == ("Yes.", (CHUNK,))
    assert output.metadata.keys() <= {"input", "query"}


@pytest.mark.parametrize(
    "returned",
    [
        {"answer": "Yes.", "contexts": [CHUNK], "k": 3},
        {"answer": "Yes.", "result": "Yes.", "contexts": [CHUNK], "documents": [CHUNK], "k": 3},
        RagOutput("Yes.", [CHUNK], {"k": 3}),
        SimpleNamespace(answer="Yes.", contexts=[CHUNK], k=3, _private=1),
        namedtuple("Result", "answer contexts k")("Yes.", [CHUNK], 3),
        make_dataclass("Result", ["answer", "contexts", "k"])("Yes.", [CHUNK], 3),
        GENERATED | {"meta": {"k": 3, "all_messages": ["Yes."]}},
        {"search": {"documents": [FLAT]}, "llm": {"replies": [{"text": "Yes.", "meta": {"k": 3}}]}},
    ],
)
def test_extra_output_is_kept(returned):
    assert as_output(returned) == RagOutput("Yes.", (CHUNK,), {"k": 3})


def test_other_documents_are_extra_output():
    returned = {"answer": "Yes.", "contexts": [CHUNK], "documents": ["Before ranking."]}
    assert as_output(returned).metadata == {"documents": ["Before ranking."]}


def test_extra_output_is_a_copy_even_beside_what_cannot_be_copied():
    lock, steps, usage = threading.Lock(), ["search"], SimpleNamespace(tokens=1)
    output = as_output({"contexts": [], "usage": usage, "trace": {"lock": lock, "steps": steps}})
    steps.append("rank")
    usage.tokens = 2
    assert output.metadata["usage"].tokens == 1
    assert output.metadata["trace"] == {"lock": lock, "steps": ["search"]}


@pytest.mark.parametrize(
    ("returned", "advice"),
    [
        ({"query": "?", "result": "Yes."}, "return_source_documents=True"),
        ({"llm": {"replies": ["Yes."]}}, "include_outputs_from"),
        ({"answer": "Yes.", "context": {"a": "Text."}}, "not a list"),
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


@pytest.mark.parametrize(
    ("contexts", "texts"),
    [("One.", ["One."]), (" ", []), (np.array(["A.", "B."]), ["A.", "B."]), (np.array([]), [])],
)
def test_contexts_as_one_string_or_an_array(contexts, texts):
    expected = RagOutput("Yes.", tuple(map(Context, texts)))
    assert as_output({"answer": "Yes.", "contexts": contexts}) == expected
    assert as_output(RagOutput("Yes.", contexts)) == expected
