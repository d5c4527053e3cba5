import json

import pytest
from llama_index.core import Document, MockEmbedding, SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.base.response.schema import PydanticResponse
from llama_index.core.llms import ChatMessage, ChatResponse, CompletionResponse, MockLLM
from llama_index.core.schema import MediaResource, Node, NodeWithScore
from project import GOOD, PAGES, row

from pytest_ragquartet.pipelines.output import as_output

prompts = []


class ScriptedLLM(MockLLM):
    def complete(self, prompt, formatted=False, **options):
        prompts.append(prompt)
        return CompletionResponse(text=GOOD)

    def stream_complete(self, prompt, formatted=False, **options):
        return (CompletionResponse(text=GOOD[: n + 1], delta=c) for n, c in enumerate(GOOD))


def index_of(documents):
    return VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=8))


llm = ScriptedLLM()
index = index_of([Document(text=PAGES["returns"], id_="returns")])
retriever = index.as_retriever()
nodes = retriever.retrieve("returns")
engine, streaming = index.as_query_engine(llm), index.as_query_engine(llm, streaming=True)
chat = index.as_chat_engine("context", llm)

ENGINES = {
    "query": engine,
    "async": engine.aquery,
    "stream": streaming,
    "async stream": streaming.aquery,
    "chat": chat,
    "chat stream": chat.stream_chat,
    "async chat stream": lambda question: chat.astream_chat(question),
    "condensing chat": index.as_chat_engine("condense_question", llm),
    "message": lambda question: {
        "answer": ChatResponse(message=ChatMessage(GOOD)),
        "contexts": nodes,
    },
}
RETRIEVERS = {
    "retriever": retriever,
    "async": retriever.aretrieve,
    "bare nodes": lambda question: [nodes[0].node],
    "dumped": lambda question: [nodes[0].model_dump()],
    "json": lambda question: [json.loads(nodes[0].to_json())],
    "document": lambda question: [Document(text=PAGES["returns"], id_="returns")],
    "media node": lambda question: [
        NodeWithScore(node=Node(id_="returns", text_resource=MediaResource(text=PAGES["returns"])))
    ],
}


@pytest.mark.parametrize("name", ENGINES)
def test_engines(passes, name):
    assert passes(ENGINES[name])["answer"] == GOOD


@pytest.mark.parametrize("name", RETRIEVERS)
def test_retrievers(passes, name):
    assert passes(RETRIEVERS[name], answers=False)["contexts"][0]["text"] == PAGES["returns"]


def test_a_structured_response_is_its_json(passes):
    value = MediaResource(text="x")
    first = passes(lambda question: PydanticResponse(value, nodes), answers=False)
    assert first["answer"] == value.model_dump_json()


@pytest.mark.parametrize("pipeline", [chat, chat.achat], ids=["engine", "achat"])
def test_a_chat_engine_gets_the_rows_history_and_no_other(project, passes, pipeline):
    project.golden(row("a", history=[{"role": "user", "content": "A tandem."}]), row("b"))
    prompts.clear()
    passes(pipeline)
    assert [("A tandem." in each, "about a?" in each) for each in prompts] == [
        (True, True),
        (False, False),
    ]


def test_files_are_labelled_by_name_or_by_the_id_they_were_given(project, passes):
    project.write("pages/returns.txt", PAGES["returns"])
    [document] = SimpleDirectoryReader(project.path / "pages").load_data()
    document.id_ = "policy-1"
    from_files = index_of([document]).as_retriever()
    project.golden(row("a", wanted=["returns.txt"]))
    passes(from_files, answers=False)
    project.golden(row("a", wanted=["policy-1"]))
    passes(from_files, 'doc_id_field = "ref_doc_id"', answers=False)


def test_a_responses_metadata_is_kept_without_that_of_its_nodes():
    response = engine.query("returns")
    response.metadata["sql_query"] = "SELECT 1"
    assert as_output(response).metadata == {"sql_query": "SELECT 1"}
