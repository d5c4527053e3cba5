"""Reads an agent's chat messages, in the shapes of OpenAI, Anthropic, LangChain and Haystack."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeGuard

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.pipelines.fields import field_of, first_field, unwrapped
from pytest_ragquartet.pipelines.tool_results import Retrieved, ToolUse, retrieved_by

# LangChain's messages and OpenAI's Responses items have a type in place of a role.
_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant", "function": "tool"}
# The provider runs these itself, so the agent does not stop to wait for them.
_PROVIDERS_CALLS = ("server_tool_use", "mcp_tool_use")
_CALLS = ("function_call", "custom_tool_call", "tool_use", *_PROVIDERS_CALLS)
_RESULTS = ("function_call_output", "custom_tool_call_output")
_HOSTED_CALLS = ("file_search_call", "web_search_call", "mcp_call")
_CALL_IDS = ("tool_call_id", "tool_use_id", "call_id", "id")
# OpenAI's messages have no field that marks a tool's error.
_ERROR_TEXT = re.compile(
    r"\w*(Error|Exception):|Traceback \(most recent|An error occurred while running the tool"
)
# LangChain gets a structured answer by a tool call, and replies to that call with these words.
_STRUCTURED_ANSWER = "Returning structured response:"


def is_conversation(value: object) -> TypeGuard[Sequence[object]]:
    if not isinstance(value, list | tuple):
        return False
    # A retriever over chat logs gives chunks that have a role too.
    if any(isinstance(each, Mapping) and each.keys() & {"score", "doc_id"} for each in value):
        return False
    kinds = ("user", "assistant", "tool", *_CALLS, *_RESULTS, *_HOSTED_CALLS)
    return any(_role(unwrapped(each)) in kinds and not _is_chunk(each) for each in value)


def _is_chunk(item: object) -> bool:
    """A chunk may have a "role" or a "type" that happens to be a message's."""
    if not isinstance(item, Mapping) or "content" not in item:
        return isinstance(item, Mapping) and bool(item.keys() & {"text", "page_content"})
    return "role" not in item and not item.keys() & {"additional_kwargs", "tool_call_id"}


def read_conversation(messages: Sequence[object], question: str | None) -> tuple[object, Retrieved]:
    """The final reply, and what was retrieved after the question. A missing part is an error."""
    turn = _after_the_question([unwrapped(each) for each in messages], question)
    return _final_reply(turn), retrieved_by(_tool_uses(turn))


def ends_with_two_replies(messages: Sequence[object]) -> bool:
    return [_role(unwrapped(each)) for each in messages[-2:]] == ["assistant"] * 2


def message_text(message: object) -> str | None:
    for content in (field_of(message, name) for name in ("text", "content", "blocks")):
        if isinstance(content, str):
            return content
        if isinstance(content, list):
            # Blocks of reasoning and tool calls have no text.
            texts = (
                part if isinstance(part, str) else first_field(part, ("text", "refusal"))
                for part in content
            )
            return "".join(text for text in texts if isinstance(text, str))
    refusal = field_of(message, "refusal")
    return refusal if isinstance(refusal, str) else None


def _role(message: object) -> str:
    role = first_field(message, ("role", "type"))
    role = str(getattr(role, "value", role))
    return _ROLES.get(role, role)


def _parts(message: object) -> list[Any]:
    """The message itself, then its blocks."""
    content = field_of(message, "content")
    return [message, *content] if isinstance(content, list) else [message]


def _is_result_block(part: object) -> bool:
    return str(field_of(part, "type")).endswith("tool_result")


def _after_the_question(messages: list[object], question: str | None) -> list[object]:
    asked = {
        at: message_text(message) or ""
        for at, message in enumerate(messages)
        if _role(message) == "user" and not any(map(_is_result_block, _parts(message)))
    }
    # An agent may put the question in a template, or add a user's message to search again.
    same = [at for at, text in asked.items() if text == question]
    within = [at for at, text in asked.items() if question and question in text]
    return messages[max(same or within or asked, default=-1) + 1 :]


def _calls(message: object) -> list[Any]:
    """LangChain may list a call twice: in `tool_calls`, and as the provider's block."""
    blocks = [part for part in _parts(message) if field_of(part, "type") in _CALLS]
    return [*blocks, *(field_of(message, "tool_calls") or ())]


def _final_reply(turn: Sequence[object]) -> object:
    last = turn[-1] if turn else None
    waits = any(field_of(call, "type") not in _PROVIDERS_CALLS for call in _calls(last))
    if _role(last) == "assistant" and not waits:
        return last
    ending = "a call of a tool" if waits else "a tool's result" if turn else "the question"
    if turn and not waits and _role(last) not in ("tool", "user", *_RESULTS):
        ending = f'an item of the kind "{_role(last)}"'
    return RowError(
        f"The agent's messages end with {ending}, and not with its answer.\n"
        'Add its last reply to the messages, or return {"answer": ..., "messages": ...}. If the '
        "agent stopped early, raise its limit of steps or turn off its pause for approval."
    )


def _tool_uses(turn: Sequence[object]) -> Iterator[ToolUse]:
    calls: dict[object, object] = {}

    def use(call: Any, content: object, artifact: object = None, failed: object = None) -> ToolUse:
        call = first_field(call, ("function", "custom")) or call
        name = first_field(call, ("name", "tool_name")) or "tool"
        arguments = first_field(call, ("arguments", "args", "input"))
        return ToolUse(str(name), arguments, content, artifact, bool(failed))

    def call_of(result: object) -> object:
        return calls.get(first_field(result, _CALL_IDS), result)

    for message in turn:
        calls |= {first_field(call, _CALL_IDS): call for call in _calls(message)}
        role = _role(message)
        if results := field_of(message, "tool_call_results"):
            yield from (use(each.origin, each.result, None, each.error) for each in results)
        elif role == "tool" or role in _RESULTS:
            content = first_field(message, ("content", "output"))
            status = field_of(message, "status")
            text = content if isinstance(content, str) else ""
            failed = status == "error" or (status != "success" and _ERROR_TEXT.match(text))
            if not text.startswith(_STRUCTURED_ANSWER):
                yield use(call_of(message), content, field_of(message, "artifact"), failed)
        else:
            for part in _parts(message):
                if (kind := field_of(part, "type")) in _HOSTED_CALLS:
                    yield _hosted_use(part, kind)
                elif _is_result_block(part):
                    is_hidden = kind == "web_search_tool_result"
                    content = _hidden_web_pages() if is_hidden else field_of(part, "content")
                    yield use(call_of(part), content, None, field_of(part, "is_error"))


def _hidden_web_pages() -> RowError:
    return RowError(
        "The agent used its provider's web search, which does not give the text that it found.\n"
        'Return {"answer": ..., "contexts": ...} with the pages\' text, or use a tool of your own.'
    )


def _hosted_use(call: object, kind: str) -> ToolUse:
    """A tool that OpenAI runs. One item holds both the call and its result."""
    if kind == "web_search_call":
        return ToolUse("web_search", None, _hidden_web_pages())
    if kind == "mcp_call":
        error, name = field_of(call, "error"), str(field_of(call, "name"))
        content = error or field_of(call, "output")
        return ToolUse(name, field_of(call, "arguments"), content, failed=bool(error))
    queries, results = {"queries": field_of(call, "queries")}, field_of(call, "results")
    if field_of(call, "status") == "failed":
        return ToolUse("file_search", queries, None, failed=True)
    if results is None:
        problem = RowError(
            "The agent's file_search_call has no results.\n"
            'Add include=["file_search_call.results"] to the request.'
        )
        return ToolUse("file_search", queries, problem)
    chunks = [{"text": field_of(r, "text"), "source": field_of(r, "filename")} for r in results]
    return ToolUse("file_search", queries, chunks)
