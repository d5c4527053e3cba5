import pytest
from haystack import Document, GeneratedAnswer, Pipeline, component
from haystack.components.builders import AnswerBuilder, ChatPromptBuilder
from haystack.components.converters import TextFileToDocument
from haystack.components.embedders import MockDocumentEmbedder, MockTextEmbedder
from haystack.components.generators.chat import MockChatGenerator
from haystack.components.preprocessors import DocumentSplitter
from haystack.components.retrievers import InMemoryBM25Retriever, InMemoryEmbeddingRetriever
from haystack.dataclasses import ChatMessage
from haystack.document_stores.in_memory import InMemoryDocumentStore
from project import GOOD, PAGES, assert_refused, row

from pytest_ragquartet.pipelines.frameworks import as_function
from pytest_ragquartet.pipelines.output import as_output

DOCUMENTS = [Document(id=name, content=text) for name, text in PAGES.items()]
store = InMemoryDocumentStore()
store.write_documents(MockDocumentEmbedder().run(DOCUMENTS)["documents"])


@component
class Ranker:
    @component.output_types(documents=list[Document])
    def run(self, query: str, documents: list[Document]):
        return {"documents": [document for document in documents if document.id in query]}


def rag(*, with_builder):
    """The retriever finds every page, and the ranker keeps the right one."""
    template = [ChatMessage.from_user("{{ documents }} {{ question }}")]
    pipeline = Pipeline()
    pipeline.add_component("embedder", MockTextEmbedder())
    pipeline.add_component("search", InMemoryEmbeddingRetriever(store))
    pipeline.add_component("rank", Ranker())
    pipeline.add_component("prompt", ChatPromptBuilder(template, required_variables="*"))
    pipeline.add_component("llm", MockChatGenerator(GOOD))
    pipeline.connect("embedder.embedding", "search.query_embedding")
    pipeline.connect("search.documents", "rank.documents")
    pipeline.connect("rank.documents", "prompt.documents")
    pipeline.connect("prompt.prompt", "llm.messages")
    if with_builder:
        pipeline.add_component("builder", AnswerBuilder())
        pipeline.connect("llm.replies", "builder.replies")
        pipeline.connect("rank.documents", "builder.documents")
    return pipeline


def inputs(question):
    return {"text": question, "query": question, "question": question}


plain, built = rag(with_builder=False), rag(with_builder=True)
answer = GeneratedAnswer(GOOD, "?", DOCUMENTS[:1])
PIPELINES = {
    "replies": plain,
    "answers": built,
    "async": plain.run_async,
    "result with replies": lambda question: plain.run(inputs(question), {"search", "rank"}),
    "result with answers": lambda question: built.run(inputs(question), {"search"}),
    "answer": lambda question: answer,
    "dumped answer": lambda question: answer.to_dict(),
    "dumped message": lambda question: {
        "answer": ChatMessage.from_assistant(GOOD).to_dict(),
        "documents": [DOCUMENTS[0].to_dict()],
    },
}


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines(passes, name):
    assert passes(PIPELINES[name])["answer"] == GOOD


def test_a_retriever_over_files(project, passes):
    page = project.write("returns.txt", PAGES["returns"])
    files = InMemoryDocumentStore()
    files.write_documents(DocumentSplitter().run(**TextFileToDocument().run([page]))["documents"])
    project.golden(row("returns", wanted=["returns.txt"]))
    passes(InMemoryBM25Retriever(files), answers=False)


def test_two_retrievers_side_by_side_both_count(project, my_app):
    my_app.both = Pipeline()
    for page in ("returns", "shipping"):
        only = {"field": "id", "operator": "==", "value": page}
        my_app.both.add_component(page, InMemoryBM25Retriever(store, filters=only))
    project.settings('pipeline = "my_app:both"\nmetrics = ["context_recall"]')
    project.golden(row("returns shipping", wanted=["returns", "shipping"]))
    project.gate().assert_outcomes(passed=1)


def test_a_component_that_takes_no_question(project, my_app):
    my_app.search = InMemoryEmbeddingRetriever(store)
    assert_refused(project.gate("--rag-pipeline=my_app:search"), "*It has ?query_embedding*")


@pytest.mark.parametrize("pipeline", [plain, built], ids=["replies", "answers"])
def test_the_replys_meta_is_kept(pipeline):
    metadata = as_output(as_function(pipeline)("returns")).metadata
    assert "usage" in metadata
    assert GOOD not in repr(metadata)
    assert PAGES["returns"] not in repr(metadata)
