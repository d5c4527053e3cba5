"""Hand-written agents, and the row's history. frameworks/ has the frameworks' agents."""

import json

import pytest
from anthropic.types import Message, TextBlock, ToolUseBlock
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import (
    ResponseFileSearchToolCall,
    ResponseFunctionToolCall,
    ResponseOutputMessage,
)
from project import GOOD, PAGES, REFUSAL, row

from pytest_ragquartet import Context, RagOutput, Search
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case
from pytest_ragquartet.pipelines.asking import read_result
from pytest_ragquartet.pipelines.call_context import PipelineCall
from pytest_ragquartet.pipelines.http.reply import read_reply, read_stream
from pytest_ragquartet.pipelines.output import WrongShape, as_output
from pytest_ragquartet.pipelines.streams import Event
from pytest_ragquartet.reports.json_report import read_report
from pytest_ragquartet.settings import Endpoint, Settings

QUERY = '{"query": "returns"}'
HIT = {"id": "returns", "text": PAGES["returns"]}
CHUNK = Context(**HIT)
ASKED, REPLY = {"role": "user", "content": "How long?"}, {"role": "assistant", "content": GOOD}


def chat(result, id="1"):
    call = {"id": id, "type": "function", "function": {"name": "search", "arguments": QUERY}}
    content = result if isinstance(result, str) else json.dumps(result)
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": content},
    ]


def claude(content, **flags):
    call = ToolUseBlock(type="tool_use", id="1", name="search", input=json.loads(QUERY))
    result = {"type": "tool_result", "tool_use_id": "1", "content": content, **flags}
    return [
        {"role": "assistant", "content": [TextBlock(type="text", text="I will look."), call]},
        {"role": "user", "content": [result]},
    ]


def file_search(results):
    return ResponseFileSearchToolCall(
        id="1", type="file_search_call", queries=["returns"], status="completed", results=results
    )


SHAPES = {
    "chat": [ChatCompletionMessage(**chat("")[0]), chat([HIT])[1], ChatCompletionMessage(**REPLY)],
    "responses": [
        {"type": "reasoning", "summary": []},
        ResponseFunctionToolCall(
            type="function_call", id="fc", call_id="1", name="search", arguments=QUERY
        ),
        {"type": "function_call_output", "call_id": "1", "output": json.dumps([HIT])},
        ResponseOutputMessage(
            id="2",
            type="message",
            role="assistant",
            status="completed",
            content=[{"type": "output_text", "text": GOOD, "annotations": []}],
        ),
    ],
    "claude": [
        *claude([{"type": "text", "text": json.dumps([HIT])}]),
        Message.model_construct(role="assistant", content=[TextBlock(type="text", text=GOOD)]),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_as_objects_or_dicts_alone_or_under_messages(shape):
    objects = [ASKED, *SHAPES[shape]]
    dicts = json.loads(json.dumps(objects, default=lambda each: each.model_dump()))
    for returned in (objects, dicts, objects[1:], {"messages": objects}, {"messages": dicts}):
        output = as_output(returned)
        assert (output.answer, output.contexts) == (GOOD, (CHUNK,))
        assert output.searches == (Search("search", QUERY, 1),)


@pytest.mark.parametrize(
    ("turn", "contexts"),
    [
        (chat(HIT), [CHUNK]),
        (chat({"results": [HIT], "error": None}), [CHUNK]),
        (chat({"pages": [HIT], "total": 1}), [CHUNK]),
        (chat([HIT | {"type": "text"}]), [CHUNK]),
        (chat(["One.", "Two."]), [Context("One."), Context("Two.")]),
        (chat("[1] Plain text."), [Context("[1] Plain text.")]),
        (chat([{"id": 7, "body": "é"}]), [Context('{"id": 7, "body": "é"}', "7")]),
        (chat({"results": []}), []),
        (chat(""), []),
        (chat([HIT]) + chat([HIT, "More."], "2"), [CHUNK, Context("More.")]),
        (
            claude([{"type": "search_result", "source": "a.md", "content": [{"text": "One."}]}]),
            [Context("One.", None, "a.md")],
        ),
        ([file_search([{"filename": "a.md", "text": "One."}])], [Context("One.", None, "a.md")]),
    ],
)
def test_tool_results(turn, contexts):
    assert list(as_output([ASKED, *turn, REPLY]).contexts) == contexts


@pytest.mark.parametrize(
    "turn", [chat({"error": "down"}), chat("TimeoutError: down"), claude("down", is_error=True)]
)
def test_a_tools_error_is_no_context(turn):
    output = as_output([ASKED, *turn, REPLY])
    assert (output.contexts, output.searches[0].results) == ((), 0)
    assert "down" in output.searches[0].error


def test_only_what_follows_the_question_counts():
    earlier, again = [ASKED, *chat("Old."), REPLY], {"role": "user", "content": "Try again."}
    messages = [*earlier, ASKED, *chat([HIT]), again, *chat("More."), REPLY]
    assert as_output(messages, question="How long?").contexts == (CHUNK, Context("More."))
    assert as_output([*earlier, ASKED, REPLY]).searches == ()


def test_named_parts_come_before_the_messages():
    messages = [ASKED, *chat([HIT])]
    assert as_output({"answer": "Yes.", "messages": messages}).contexts == (CHUNK,)
    output = as_output({"answer": "Yes.", "contexts": ["Mine."], "messages": messages})
    assert (output.contexts, output.metadata) == ((Context("Mine."),), {"messages": messages})
    output = as_output({"documents": [HIT], "messages": [ASKED, REPLY]})
    assert (output.answer, output.contexts, output.searches) == (GOOD, (CHUNK,), None)


@pytest.mark.parametrize(
    "chunk", [HIT | {"role": "user"}, HIT | {"type": "tool"}, REPLY | {"score": 1}]
)
def test_chunks_with_a_role_are_no_messages(chunk):
    assert as_output([chunk]).searches is None


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        ([ASKED], "end with the question"),
        ([ASKED, chat("")[0]], "end with a call of a tool"),
        ([ASKED, *claude("Text.")], "end with a tool's result"),
        ([file_search(None), REPLY], "file_search_call.results"),
        ([{"type": "web_search_call"}, REPLY], "web search"),
    ],
)
def test_messages_that_cannot_be_scored(messages, problem):
    with pytest.raises(RowError, match=problem):
        as_output(messages)


def test_searches_show_in_failures_and_reports(project):
    refusal = {"role": "assistant", "content": REFUSAL}
    project.golden(
        row("missed", gives=[*chat([{"id": "x", "text": "X."}]), *chat("Error: down"), refusal])
    )
    project.on_two_workers().stdout.fnmatch_lines(
        [
            "*Retrieval miss*",
            f"*search   search {QUERY} -> 1 result",
            f"*search   search {QUERY} -> failed: Error: down",
        ]
    )
    [stored] = read_report(project.path / "report.json").rows
    assert stored.output.searches[0] == Search("search", QUERY, 1)


def test_an_agent_that_never_searched(project):
    project.golden(row("a", gives=[ASKED, {"role": "assistant", "content": REFUSAL}]))
    result = project.gate()
    result.stdout.fnmatch_lines(["*No search: the agent did not search*", "*called no tool"])
    assert "fix the search" not in result.stdout.str()
    assert project.column("diagnoses") == {"a": ["no_search"]}


TURNS = [{"role": "user", "content": "A tandem."}]
PIPELINE = """
import pytest

@pytest.fixture
def rag_pipeline():
    return lambda {}: {{"answer": {!r}, "contexts": [{!r}], "seen": {}}}
"""


@pytest.mark.parametrize(
    ("parameters", "name", "seen"),
    [
        ("question, chat_history", "chat_history", TURNS),
        ("question, messages=None", "messages", TURNS),
        ("messages", "messages", [*TURNS, {"role": "user", "content": "What about a?"}]),
    ],
)
def test_history_under_other_names(project, parameters, name, seen):
    project.write("conftest.py", PIPELINE.format(parameters, GOOD, HIT, name))
    project.golden(row("a", history=TURNS))
    assert project.gate().ret == 0
    assert project.column("metadata") == {"a": {"seen": seen}}


def test_history_that_cannot_be_given_is_that_rows_error(project):
    project.write("conftest.py", PIPELINE.format("question", GOOD, HIT, 0))
    project.golden(row("a", history=TURNS), row("b"))
    project.gate().stdout.fnmatch_lines(['*has a "history", but the pipeline has no input*'])
    assert project.column("outcome") == {"a": "error", "b": "passed"}


AGAIN = {"role": "user", "content": "Try again."}
TWO_SEARCHES = [ASKED, *chat([HIT]), AGAIN, *chat([{"id": "more", "text": "More."}], "2"), REPLY]


@pytest.fixture(params=["generator", "stream", "stream with context_id"])
def streamed(request, tmp_path):
    case = Case(id="a", question=ASKED["content"])
    if request.param == "generator":
        return lambda items: read_result(iter(items), case, PipelineCall(None), "doc_id")
    endpoint = Endpoint(url="unused", context_id="id" if "id" in request.param else None)
    settings = Settings(folder=tmp_path)
    return lambda items: read_stream(list(map(Event, items)), endpoint, settings, case.question)


def assert_has_both_searches(output):
    assert (output.answer, [each.id for each in output.contexts]) == (GOOD, ["returns", "more"])
    assert output.searches == (Search("search", QUERY, 1, None),) * 2


@pytest.mark.parametrize("context_id", [None, "id"])
def test_messages_in_a_services_reply(tmp_path, context_id):
    endpoint, settings = Endpoint(url="unused", context_id=context_id), Settings(folder=tmp_path)
    assert_has_both_searches(read_reply(TWO_SEARCHES, endpoint, settings, ASKED["content"]))


@pytest.mark.parametrize(
    "items",
    [
        [TWO_SEARCHES],
        [{"messages": [each]} for each in TWO_SEARCHES],
        [{"messages": TWO_SEARCHES[: at + 1]} for at in range(len(TWO_SEARCHES))],
        [GOOD[:9], GOOD[9:], {"messages": TWO_SEARCHES[:-1]}],
    ],
)
def test_messages_in_a_stream(streamed, items):
    assert_has_both_searches(streamed(items))


@pytest.mark.parametrize(
    ("items", "problem"),
    [
        ([{"messages": [each]} for each in TWO_SEARCHES[:-1]], "end with a tool's result"),
        ([{"messages": [REPLY | {"content": piece}]} for piece in "ab"], "several replies"),
        ([{"sources": [HIT]}, {"messages": [ASKED, REPLY]}], 'no "contexts"'),
    ],
)
def test_streamed_messages_that_cannot_be_scored(streamed, items, problem):
    with pytest.raises((RowError, WrongShape), match=problem):
        streamed(items)


def test_a_generator_keeps_its_searches_and_takes_one_string_as_a_chunk():
    searches = (Search("search", QUERY, 1, None),)
    items = iter([RagOutput(GOOD, [CHUNK], {}, searches), {"contexts": "More."}])
    output = read_result(items, Case(id="a", question="When?"), PipelineCall(None), "doc_id")
    assert (output.contexts, output.searches) == ((CHUNK, Context("More.")), searches)


@pytest.mark.parametrize("name", ["docs", "retrieved_docs", "sources"])
def test_chunks_under_an_unknown_name_are_not_taken_for_a_missing_search(name):
    with pytest.raises(RowError, match=f'no "contexts".*{name}'):
        as_output({"messages": [ASKED, REPLY], name: [HIT]})
    assert as_output({"messages": [ASKED, REPLY], name: [], "todos": ["Greet."]}).searches == ()
