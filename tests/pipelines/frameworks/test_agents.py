"""Each model searches for "returns" twice, then answers. `seen` has what it was first sent."""

import json
from typing import TypedDict

import haystack
import pytest
from haystack.components.agents import Agent
from haystack.components.builders import AnswerBuilder
from haystack.components.generators.chat import LLM, MockChatGenerator
from haystack.components.retrievers import InMemoryBM25Retriever
from haystack.dataclasses import ChatMessage, ToolCall
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack.tools import ComponentTool
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from llama_index import core as llama
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.chat_engine.types import AgentChatResponse
from llama_index.core.llms import ChatMessage as LlamaMessage
from llama_index.core.llms import MockLLM
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.tools import QueryEngineTool, RetrieverTool
from project import GOOD, PAGES, assert_refused, row
from pydantic import BaseModel

from pytest_ragquartet.pipelines.frameworks import as_function
from pytest_ragquartet.pipelines.output import as_output

TURNS = [{"role": "user", "content": "A tandem."}, {"role": "assistant", "content": "Nice."}]
DOCUMENT = Document(PAGES["returns"], id="returns")
seen = []


class Model(BaseChatModel):
    _llm_type = "scripted"
    reply: AIMessage = AIMessage(GOOD)

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *stop, **options):
        reply = self.reply.model_copy()
        if messages[-1].type != "tool":
            seen.append([each.text for each in messages])
            calls = [{"name": "search", "args": {"query": "returns"}, "id": id} for id in "12"]
            reply = AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool(response_format="content_and_artifact")
def search(query: str):
    """Searches the pages."""
    return "Some text.", [DOCUMENT]


@tool("search")
def search_as_json(query: str):
    """Searches the pages."""
    return [{"id": "returns", "text": PAGES["returns"]}]


def llama_reply(messages, **options):
    if messages[-1].role == "tool":
        return LlamaMessage(role="assistant", content=GOOD)
    seen.append([each.content for each in messages if each.role != "system"])
    calls = [
        ToolCallBlock(tool_call_id=id, tool_name="search", tool_kwargs={"input": "returns"})
        for id in "12"
    ]
    return LlamaMessage(role="assistant", blocks=calls)


def haystack_reply(messages, tools):
    if messages[-1].tool_call_result:
        return GOOD
    seen.append([each.text for each in messages])
    calls = [ToolCall("search", {"query": "returns"}, id) for id in "12"]
    return ChatMessage.from_assistant(tool_calls=calls) if tools else GOOD


def llama_agent(tool):
    return FunctionAgent(tools=[tool], llm=MockFunctionCallingLLM(response_generator=llama_reply))


def haystack_agent(to_state=None, **options):
    finder = ComponentTool(InMemoryBM25Retriever(store), name="search", outputs_to_state=to_state)
    model = MockChatGenerator(response_fn=haystack_reply)
    return Agent(chat_generator=model, tools=[finder], **options)


def in_pipeline(**components):
    pipeline = haystack.Pipeline()
    for name, component in components.items():
        pipeline.add_component(name, component)
    return pipeline


def one_step(state, step):
    return StateGraph(state).add_node("step", step).add_edge(START, "step").compile()


graph = (
    StateGraph(MessagesState)
    .add_node("model", lambda state: {"messages": Model().invoke(state["messages"])})
    .add_node("tools", ToolNode([search]))
    .add_edge(START, "model")
    .add_conditional_edges("model", tools_condition)
    .add_edge("tools", "model")
)
index = llama.VectorStoreIndex.from_documents(
    [llama.Document(text=PAGES["returns"], id_="returns")],
    embed_model=llama.MockEmbedding(embed_dim=8),
)
llama_search = RetrieverTool.from_defaults(index.as_retriever(), name="search")
store = InMemoryDocumentStore()
store.write_documents([haystack.Document(id="returns", content=PAGES["returns"])])
IN_STATE = {
    "to_state": {"documents": {"source": "documents"}},
    "state_schema": {"documents": {"type": list[haystack.Document]}},
}
AGENTS = {
    "create_agent": create_agent(Model(), [search]),
    "create_agent async": create_agent(Model(), [search_as_json]).ainvoke,
    "graph": graph.compile(),
    "checkpointer": graph.compile(InMemorySaver()).with_config(thread_id="fixed"),
    "checkpointer async": graph.compile(InMemorySaver()).with_retry().ainvoke,
    "llama": llama_agent(llama_search),
    "llama run": llama_agent(
        QueryEngineTool.from_defaults(index.as_query_engine(MockLLM()), name="search")
    ).run,
    "llama workflow": AgentWorkflow([llama_agent(llama_search)]),
    "haystack": haystack_agent(),
    "haystack async": haystack_agent().run_async,
    "haystack state": haystack_agent(**IN_STATE),
    "haystack prompt": haystack_agent(user_prompt="{{ query }}"),
    "haystack pipeline": in_pipeline(agent=haystack_agent()),
    "haystack pipeline state": in_pipeline(agent=haystack_agent(**IN_STATE)).run_async,
}


@pytest.fixture(autouse=True)
def _nothing_seen():
    seen.clear()


@pytest.mark.parametrize("name", AGENTS)
def test_agents(project, passes, name):
    project.golden(row("a", history=TURNS), row("b"))
    first = passes(AGENTS[name])
    assert first["answer"] == GOOD
    assert [chunk["text"] for chunk in first["contexts"]] == [PAGES["returns"]]
    assert [
        (each["tool"], *json.loads(each["arguments"]).values(), each["results"])
        for each in first["searches"]
    ] == [("search", "returns", 1)] * 2
    assert set(map(tuple, seen)) == {("A tandem.", "Nice.", "What about a?"), ("What about b?",)}


class Typed(TypedDict):
    question: str
    context: list[Document]
    answer: str


class Checked(BaseModel):
    question: str
    context: list[Document] = []
    answer: str = ""


@pytest.mark.parametrize("state", [Typed, Checked])
def test_a_graph_with_its_own_state(project, passes, state):
    def step(given):
        seen.append(dict(given)["question"])
        return {"context": [DOCUMENT], "answer": GOOD}

    for pipeline in (one_step(state, step), one_step(state, step).with_retry()):
        assert passes(pipeline)["searches"] is None
    assert set(seen) == {"How long do returns take?"}
    project.golden(row("a", history=TURNS))
    project.gate().stdout.fnmatch_lines(['*has a "history", but the pipeline has no input*'])


def test_a_graph_with_no_input_for_the_question(project, my_app):
    my_app.graph = one_step(TypedDict("State", {"topic": str}), seen.append)
    assert_refused(project.gate("--rag-pipeline=my_app:graph"), "*It has ?topic?.", "Give a *")
    assert_refused(project.gate("--rag-pipeline=my_app:graph.stream"), "*Give the graph itself*")
    assert seen == []


def test_a_tools_error_is_no_context():
    @tool("search")
    def broken(query: str):
        """Fails."""
        raise ToolException("The index is down.")

    broken.handle_tool_error = True
    output = as_output(as_function(create_agent(Model(), [broken]))("?", []))
    assert (output.contexts, output.searches[0].error) == ((), "The index is down.")


def test_a_structured_answer(passes):
    class Reply(BaseModel):
        answer: str

    reply = AIMessage("", tool_calls=[{"name": "Reply", "args": {"answer": GOOD}, "id": "3"}])
    first = passes(create_agent(Model(reply=reply), [search], response_format=ToolStrategy(Reply)))
    assert (first["answer"], len(first["searches"])) == (GOOD, 2)


def test_llamaindex_results(passes):
    async def ask(question):
        return await llama_agent(llama_search).run(question)

    assert len(passes(ask)["searches"]) == 2
    passes(lambda question: AgentChatResponse(GOOD, sources=[llama_search(question)]))
    direct = RetrieverTool.from_defaults(index.as_retriever(), name="search")
    direct.metadata.return_direct = True
    passes(llama_agent(direct), answers=False)


def test_a_haystack_agent_before_an_answer_builder(passes):
    pipeline = in_pipeline(agent=haystack_agent(), builder=AnswerBuilder(last_message_only=True))
    pipeline.connect("agent.messages", "builder.replies")
    first = passes(pipeline)
    assert (first["answer"], len(first["searches"])) == (GOOD, 2)


def test_plain_text_cannot_be_scored_by_ids(project, my_app):
    @tool("search")
    def plain(query: str):
        """Searches the pages."""
        return PAGES["returns"]

    my_app.agent = create_agent(Model(), [plain])
    result = project.gate("--rag-pipeline=my_app:agent")
    assert set(project.column("outcome").values()) == {"error"}
    assert "fix the search" not in result.stdout.str()


def test_haystacks_llm(project, passes):
    def llm(prompt):
        model = MockChatGenerator(response_fn=haystack_reply)
        return LLM(chat_generator=model, user_prompt=prompt, required_variables="*")

    rag = in_pipeline(
        search=InMemoryBM25Retriever(store), llm=llm("{{ documents[0].id }}: {{ query }}")
    )
    rag.connect("search.documents", "llm.documents")
    project.golden(row("returns", history=TURNS))
    for pipeline in (rag, rag.run_async):
        first = passes(pipeline)
        assert (first["answer"], first["searches"]) == (GOOD, None)
    assert seen == [["A tandem.", "Nice.", "returns: What about returns?"]] * 2
    alone = as_output(as_function(llm("{{ query }}"))("?", []))
    assert (alone.answer, alone.searches) == (GOOD, ())
