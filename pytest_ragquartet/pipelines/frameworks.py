"""Wraps a LangChain, LangGraph, LlamaIndex or Haystack object in a function of the question."""

import asyncio
import inspect
import re
import threading
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from importlib import import_module
from typing import Any, cast

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.pipelines.output import split_result
from pytest_ragquartet.pipelines.tool_results import Retrieved
from pytest_ragquartet.text import listing

Ask = Callable[..., object]
History = Sequence[Mapping[str, str]]

HISTORY_INPUTS = ("history", "chat_history")
_LANGCHAIN_INPUTS = ("input", "question", "query")
_LLAMA_CHATS = ("chat", "achat", "stream_chat", "astream_chat")
_HAYSTACK_INPUTS = ("query", "question", "queries", "text")


def as_function(pipeline: Any) -> Ask | None:
    """An object is called through its sync method. Pass a bound method to use another one."""
    owner, method = getattr(pipeline, "__self__", None), getattr(pipeline, "__name__", "")
    if _has(pipeline, "invoke", "get_input_jsonschema"):
        return _langchain(pipeline, pipeline.invoke)
    if method in ("invoke", "ainvoke") and _has(owner, "get_input_jsonschema"):
        return _langchain(owner, pipeline)
    if method in ("stream", "astream") and _has(owner, "get_input_jsonschema", "get_state"):
        raise RowError(
            f"The pipeline is a graph's {method} method, which gives steps and no result.\n"
            "Give the graph itself, or its ainvoke method."
        )
    if _is_llama_agent(agent := owner if method == "run" else pipeline):
        return _llama_agent(agent)
    is_component = method in ("run", "run_async") and hasattr(owner, "__haystack_input__")
    if is_component and {*_HAYSTACK_INPUTS, "messages"} & {*_input_names(owner)}:
        return _haystack_component(owner, pipeline)
    if method in ("run", "run_async") and _has(owner, "inputs", "walk"):
        return _haystack_pipeline(owner, pipeline)
    if method in _LLAMA_CHATS and _has(owner, "achat", "reset"):
        # The engine has one memory, so its calls cannot overlap anyway.
        return _llama_chat(owner, getattr(owner, method.removeprefix("a")))
    if callable(pipeline):
        return cast("Ask", pipeline)
    if _has(pipeline, "run", "inputs", "walk"):
        return _haystack_pipeline(pipeline, pipeline.run)
    if hasattr(pipeline, "__haystack_input__"):
        return _haystack_component(pipeline, pipeline.run)
    if _has(pipeline, "chat", "achat", "reset"):
        return _llama_chat(pipeline, pipeline.chat)
    for name in ("query", "retrieve"):
        if _has(pipeline, name, f"a{name}"):
            return cast("Ask", getattr(pipeline, name))
    return None


def _has(value: object, *methods: str) -> bool:
    """Looks at the class, because a mock object has every attribute."""
    return all(hasattr(type(value), name) for name in methods)


def with_question(history: History, question: str) -> list[Mapping[str, str]]:
    return [*history, {"role": "user", "content": question}]


def _taking_history(ask: Ask, has_input: bool) -> Ask:
    """The caller sees from a function's parameters whether it can be given a row's history."""
    return ask if has_input else lambda question: ask(question, [])


def _no_question_input(
    what: str, known: Sequence[str], inputs: Collection[str], method: str
) -> RowError:
    return RowError(
        f"No input of the {what} is named {listing(known)} or messages. It has "
        f"[{listing(inputs)}].\nGive a function that takes the question and calls its {method} "
        "method."
    )


def _langchain_inputs(runnable: Any) -> tuple[Collection[str] | None, bool]:
    """The keys of its input, or None if that is no dict, and whether it reads no other key."""
    for name in ("bound", "first", "runnable"):
        # A wrapper or a sequence may hide the state of the graph that it starts with.
        if _has(inner := vars(runnable).get(name), "get_input_jsonschema"):
            keys, is_complete = _langchain_inputs(inner)
            if is_complete:
                return keys, True
    if (builder := getattr(runnable, "builder", None)) and hasattr(builder, "schemas"):
        keys = list(builder.schemas[builder.input_schema])
        return ([], False) if keys == ["__root__"] else (keys, True)
    try:
        schema = runnable.get_input_jsonschema()
    except Exception:
        # Before Python 3.12, pydantic cannot describe a `typing.TypedDict`.
        return getattr(runnable.InputType, "__annotations__", None) or None, False
    schema = schema.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], schema)
    if schema.get("type") != "object":
        return None, False
    keys = [key for key in schema.get("properties", {}) if key != "root"]
    # Of the chains, only the old kind lists all the keys that it reads.
    return keys, _has(runnable, "input_keys")


def _langchain(runnable: Any, invoke: Ask) -> Ask:
    def run(given: object) -> object:
        # A checkpointer would otherwise make one conversation of all the rows.
        return invoke(given, {"configurable": {"thread_id": str(uuid.uuid4())}})

    declared, is_complete = _langchain_inputs(runnable)
    if declared is None:
        return lambda question: run(question)
    keys: Sequence[str] = [key for key in _LANGCHAIN_INPUTS if key in declared]
    history_keys = [key for key in HISTORY_INPUTS if key in declared]
    if not keys and "messages" not in declared and (is_complete or {*declared} - {*history_keys}):
        raise _no_question_input("chain or graph", _LANGCHAIN_INPUTS, declared, "invoke")
    if not is_complete:
        # LangChain cannot always tell which key a lambda reads. Extra keys do no harm.
        keys, history_keys = keys or _LANGCHAIN_INPUTS, history_keys or ["chat_history"]

    def ask(question: str, history: History) -> object:
        given: dict[str, object] = {**dict.fromkeys(keys, question)}
        given |= {key: _langchain_messages(history) for key in history_keys}
        if "messages" in declared:
            given["messages"] = _langchain_messages(with_question(history, question))
        return run(given)

    return _taking_history(ask, bool(history_keys) or "messages" in declared)


def _langchain_messages(turns: History) -> object:
    """Some chains accept only LangChain's message objects."""
    return import_module("langchain_core.messages").convert_to_messages(turns) if turns else []


def _llama_messages(turns: History) -> list[object]:
    if not turns:
        return []
    message = import_module("llama_index.core.llms").ChatMessage
    return [message(role=turn["role"], content=turn["content"]) for turn in turns]


def _is_llama_agent(value: object) -> bool:
    return _has(value, "run", "run_agent_step", "call_tool")


def _llama_agent(agent: Any) -> Ask:
    async def ask(question: str, history: History) -> object:
        running = agent.run(user_msg=question, chat_history=_llama_messages(history))
        try:
            # The result leaves out the tools' outputs if one of them has `return_direct`.
            calls = [each async for each in running.stream_events() if hasattr(each, "tool_output")]
            result = await running
        except asyncio.CancelledError:
            await running.cancel_run()
            raise
        result.tool_calls = calls
        return result

    return ask


def _llama_chat(engine: Any, chat: Ask) -> Ask:
    one_conversation = threading.Lock()

    def ask(question: str, history: History) -> object:
        turns = _llama_messages(history)
        with one_conversation:
            # Forget the earlier rows, so that they do not affect this answer.
            engine.reset()
            return split_result(chat(question, chat_history=turns)).as_dict()

    return ask


def _haystack_messages(turns: History) -> list[object]:
    message = import_module("haystack.dataclasses").ChatMessage
    return [
        message.from_openai_dict_format({"role": turn["role"], "content": turn["content"]})
        for turn in turns
    ]


def _haystack_inputs(
    component: Any, names: Collection[str], question: str, history: History
) -> dict[str, object]:
    asked = [name for name in names if name in _HAYSTACK_INPUTS]
    given: dict[str, object] = {n: [question] if n == "queries" else question for n in asked}
    given |= {name: _haystack_messages(history) for name in HISTORY_INPUTS if name in names}
    if "messages" in names:
        # An agent or an LLM with a `user_prompt` adds the user's message itself.
        prompt = str(getattr(component, "user_prompt", ""))
        adds_it = any(re.search(rf"{{{{[^}}]*\b{name}\b", prompt) for name in asked)
        turns = history if adds_it else with_question(history, question)
        given["messages"] = _haystack_messages(turns)
    return given


def _checked_haystack(ask: Ask, inputs: Sequence[str]) -> Ask:
    """Each of `inputs` is "name" or "component.name"."""
    names = {each.rpartition(".")[2] for each in inputs}
    if not names & {*_HAYSTACK_INPUTS, "messages"}:
        raise _no_question_input("Haystack object", _HAYSTACK_INPUTS, inputs, "run")
    return _taking_history(ask, bool(names & {*HISTORY_INPUTS, "messages"}))


def _input_names(component: Any) -> list[str]:
    return list(component.__haystack_input__._sockets_dict)


def _haystack_component(component: Any, run: Ask) -> Ask:
    names = _input_names(component)

    def ask(question: str, history: History) -> object:
        return run(**_haystack_inputs(component, names, question, history))

    return _checked_haystack(ask, names)


def _haystack_pipeline(pipeline: Any, run: Ask) -> Ask:
    edges = pipeline.graph.edges(data=True)
    # An input that takes several lists is still open when a component sends it one.
    connected = {(receiver, edge["to_socket"].name) for _, receiver, edge in edges}
    inputs = {
        part: [name for name in names if name in _HAYSTACK_INPUTS or (part, name) not in connected]
        for part, names in pipeline.inputs().items()
    }
    outputs = pipeline.outputs(include_components_with_connected_outputs=True)
    agents = [name for name, sockets in outputs.items() if "last_message" in sockets]
    sources = _last_with_documents(pipeline, outputs)

    def with_documents(result: Any, question: str) -> object:
        found = [result[name].get("documents") for name in sources if name in result]
        if all(each is None for each in found):
            return result
        raw = split_result(result, question)
        chunks = [document for each in found for document in each or ()]
        if isinstance(raw.chunks, Retrieved):
            chunks = Retrieved([*chunks, *raw.chunks], raw.chunks.searches)
        return raw._replace(chunks=chunks).as_dict()

    async def when_done(running: Any, question: str) -> object:
        return with_documents(await running, question)

    def ask(question: str, history: History) -> object:
        data = {
            part: given
            for part, names in inputs.items()
            if (given := _haystack_inputs(pipeline.get_component(part), names, question, history))
        }
        result = run(data, include_outputs_from={*sources, *agents})
        return (when_done if inspect.isawaitable(result) else with_documents)(result, question)

    return _checked_haystack(ask, [f"{part}.{name}" for part in inputs for name in inputs[part]])


def _last_with_documents(pipeline: Any, outputs: Mapping[str, Collection[str]]) -> list[str]:
    """The components whose documents reach the model: a ranker, and not the retriever before it."""
    sources = [name for name, sockets in outputs.items() if "documents" in sockets]

    def is_last(name: str) -> bool:
        edges = pipeline.graph.out_edges(name, data=True)
        return not any(
            receiver in sources and edge["from_socket"].name == "documents"
            for _, receiver, edge in edges
        )

    return [name for name in sources if is_last(name)]
