"""Wraps a LangChain, LlamaIndex or Haystack object in a function that takes the question."""

import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, cast

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.pipelines.output import split_result
from pytest_ragquartet.text import listing

Ask = Callable[..., object]
History = Sequence[Mapping[str, str]]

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
        return _haystack_component(pipeline)
    if _has(pipeline, "chat", "achat", "reset"):
        return _llama_chat(pipeline, pipeline.chat)
    for name in ("query", "retrieve"):
        if _has(pipeline, name, f"a{name}"):
            return cast("Ask", getattr(pipeline, name))
    return None


def _has(value: object, *methods: str) -> bool:
    """Looks at the class, because a mock object has every attribute."""
    return all(hasattr(type(value), name) for name in methods)


def _langchain(runnable: Any, invoke: Ask) -> Ask:
    try:
        schema = runnable.get_input_jsonschema()
    except Exception:
        # An input type that pydantic cannot describe. The chain's own error will say more.
        schema = {}
    if schema.get("type") != "object":
        return lambda question: invoke(question)
    declared = schema.get("properties", {})
    # LangChain cannot always tell which key a lambda reads. Extra keys do no harm.
    keys = [key for key in _LANGCHAIN_INPUTS if key in declared] or _LANGCHAIN_INPUTS
    history_key = "history" if "history" in declared else "chat_history"

    def ask(question: str, history: History) -> object:
        # Some chains accept only LangChain's message objects.
        turns = history and import_module("langchain_core.messages").convert_to_messages(history)
        return invoke({**dict.fromkeys(keys, question), history_key: turns})

    return ask


def _llama_chat(engine: Any, chat: Ask) -> Ask:
    one_conversation = threading.Lock()

    def ask(question: str, history: History) -> object:
        turns = [
            import_module("llama_index.core.llms").ChatMessage(
                role=turn["role"], content=turn["content"]
            )
            for turn in history
        ]
        with one_conversation:
            # Forget the earlier rows, so that they do not affect this answer.
            engine.reset()
            return split_result(chat(question, chat_history=turns)).as_dict()

    return ask


def _haystack_inputs(names: Sequence[str], question: str) -> dict[str, object]:
    return {name: [question] if name == "queries" else question for name in names}


def _no_question_input(inputs: Sequence[str]) -> RowError:
    return RowError(
        f"No input of the Haystack object is named {listing(_HAYSTACK_INPUTS)}. It has "
        f"[{listing(inputs)}].\nGive a function that takes the question and calls its run method."
    )


def _haystack_component(component: Any) -> Ask:
    inputs = list(inspect.signature(component.run).parameters)
    if not (names := [name for name in inputs if name in _HAYSTACK_INPUTS]):
        raise _no_question_input(inputs)
    return lambda question: component.run(**_haystack_inputs(names, question))


def _haystack_pipeline(pipeline: Any, run: Ask) -> Ask:
    inputs = pipeline.inputs()
    asked = {
        component: names
        for component, sockets in inputs.items()
        if (names := [name for name in sockets if name in _HAYSTACK_INPUTS])
    }
    if not asked:
        raise _no_question_input([f"{part}.{name}" for part in inputs for name in inputs[part]])
    sources = _last_with_documents(pipeline)

    def with_documents(result: Any) -> object:
        found = [
            result[name]["documents"] for name in sources if "documents" in result.get(name, ())
        ]
        if not found:
            return result
        return split_result(result).as_dict() | {"contexts": [d for each in found for d in each]}

    async def when_done(running: Any) -> object:
        return with_documents(await running)

    def ask(question: str) -> object:
        data = {component: _haystack_inputs(names, question) for component, names in asked.items()}
        result = run(data, include_outputs_from=set(sources))
        return when_done(result) if inspect.isawaitable(result) else with_documents(result)

    return ask


def _last_with_documents(pipeline: Any) -> list[str]:
    """The components whose documents reach the model: a ranker, and not the retriever before it."""
    outputs = pipeline.outputs(include_components_with_connected_outputs=True)
    sources = [name for name, sockets in outputs.items() if "documents" in sockets]

    def is_last(name: str) -> bool:
        edges = pipeline.graph.out_edges(name, data=True)
        return not any(
            receiver in sources and edge["from_socket"].name == "documents"
            for _, receiver, edge in edges
        )

    return [name for name in sources if is_last(name)]
