"""Turns a pipeline's result into a `RagOutput`, without importing the framework that made it."""

import contextlib
import inspect
import os
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any, NamedTuple

from pytest_ragquartet.chunk_keys import (
    CHUNK_LIST_KEYS,
    DOC_ID_KEYS,
    ID_KEYS,
    METADATA_KEYS,
    ORIGIN_KEYS,
    PATH_KEYS,
)
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case, Context, RagOutput, canonical_id
from pytest_ragquartet.pipelines.fields import (
    document_of,
    field_of,
    first_field,
    is_among,
    text_of,
    unwrapped,
)
from pytest_ragquartet.pipelines.messages import is_conversation, message_text, read_conversation
from pytest_ragquartet.pipelines.tool_results import (
    Retrieved,
    as_text,
    has_unread_chunks,
    llama_tool_uses,
    retrieved_by,
)
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.settings import DOC_ID_FIELD
from pytest_ragquartet.text import listing, suggestion, well_formed

_EXAMPLE = '{"answer": "...", "contexts": [{"id": "...", "text": "..."}]}'
_ANSWERS = ("answer", "result", "response", "output_text", "output")
_HAYSTACK_OUTPUTS = frozenset({"answers", "replies", "documents"})
_OWN_KEYS = frozenset({"text", "id", "doc_id"})
# LlamaIndex's name for the relation of a node to its document.
_SOURCE_RELATION = "1"
_MAX_COPY_DEPTH = 4


class WrongShape(Exception):
    """Its message continues "The pipeline returned". The code that catches it adds advice."""


class RawOutput(NamedTuple):
    """The parts of a result, not yet checked. A part that was not found is None.

    A part that cannot be read is a `RowError`, which is raised only if that part is used.
    """

    answer: object
    chunks: object
    metadata: Mapping[str, object]

    def as_dict(self) -> dict[str, object]:
        return {**self.metadata, "answer": self.answer, "contexts": self.chunks}

    def checked(self, doc_id_field: str) -> RagOutput:
        """Copies each part, so a pipeline that reuses its objects cannot change an earlier row."""
        answer, contexts = _answer_text(self.answer), _contexts(self.chunks, doc_id_field)
        searches = None
        if isinstance(self.chunks, Retrieved):
            # Two searches often find the same chunk.
            contexts, searches = tuple(dict.fromkeys(contexts)), self.chunks.searches
        # Here, so that no judge is sent a secret, and no cache key or hash depends on one.
        answer, contexts, searches = redacted((answer, contexts, searches))
        metadata = {**_message_metadata(self.answer), **self.metadata}
        return RagOutput(
            None if answer is None else well_formed(answer),
            contexts,
            {str(name): _copy(value) for name, value in metadata.items()},
            searches,
        )


def as_output(
    returned: object, doc_id_field: str = DOC_ID_FIELD, question: str | None = None
) -> RagOutput:
    try:
        raw = split_result(returned, question)
        if raw.chunks is None and not isinstance(returned, Mapping):
            raise WrongShape(kind_of(returned))
        if raw.chunks is None and isinstance(returned, Mapping) and "contexts" not in returned:
            raise WrongShape(f'no "contexts", in {kind_of(returned)}')
        return raw.checked(doc_id_field)
    except WrongShape as problem:
        raise RowError(f"The pipeline returned {problem}.\n{_advice(returned)}") from None


def _advice(returned: object) -> str:
    if isinstance(returned, Mapping) and "contexts" not in returned:
        if returned.keys() == {"query", "result"}:
            return "Build the chain with return_source_documents=True."
        if any(field_of(outputs, "replies") for outputs in returned.values()):
            return 'Run the pipeline with include_outputs_from={"your_retriever"}.'
    return f"Return a RagOutput, or {_EXAMPLE}."


def recorded_output(case: Case, doc_id_field: str) -> RagOutput | RowError:
    if "contexts" not in case.recorded:
        return RowError(
            'The pipeline is "recorded", but the row has no "contexts".\n'
            'Add its "answer" and "contexts", with [] if nothing was retrieved.'
        )
    try:
        return as_output(case.recorded, doc_id_field)
    except RowError as error:
        return error.again()


def split_result(returned: object, question: str | None = None) -> RawOutput:
    """`question` tells an agent's work on this row from the history before it."""
    if is_conversation(returned):
        return RawOutput(*read_conversation(returned, question), {})
    if isinstance(getattr(returned, "current_agent_name", None), str):
        uses = llama_tool_uses(field_of(returned, "tool_calls") or ())
        return RawOutput(field_of(returned, "response"), retrieved_by(uses), {})
    return with_messages(named_parts(returned), question)


def with_messages(raw: RawOutput, question: str | None) -> RawOutput:
    """The messages fill in the parts that the result does not name."""
    # In a Haystack pipeline's result, the messages are under the name of their component.
    for name, part in (("", raw.metadata), *reversed(list(raw.metadata.items()))):
        has_messages = isinstance(part, Mapping) and (not name or "last_message" in part)
        if has_messages and is_conversation(messages := field_of(part, "messages")):
            return _filled_in(raw, name, *read_conversation(messages, question))
    return raw


def _filled_in(raw: RawOutput, component: str, reply: object, found: Retrieved) -> RawOutput:
    answer, chunks, others = raw
    # Of Haystack's components, only an agent counts calls. An empty list is then just a default.
    is_empty = isinstance(chunks, list) and not chunks
    if is_empty and "tool_call_counts" in _fields(others[component] if component else others):
        chunks = None
    if isinstance(chunks, list | tuple) and found.searches:
        # A tool's plain text is most likely these same documents, joined.
        more = [] if answer is not None else [c for c in found if not (chunks and type(c) is str)]
        chunks = Retrieved([*chunks, *more], found.searches)
    if answer is not None and chunks is not None:
        return RawOutput(answer, chunks, others)
    if answer is None and (structured := others.get("structured_response")) is not None:
        answer = as_text(first_field(structured, _ANSWERS) or structured)

    def rest(part: Any) -> dict[str, object]:
        return {k: v for k, v in part.items() if k not in ("messages", "last_message")}

    others = {**others, component: rest(others[component])} if component else rest(others)
    if chunks is None and (found.searches or not has_unread_chunks(others)):
        chunks = found
    return RawOutput(reply if answer is None else answer, chunks, others)


def named_parts(returned: object) -> RawOutput:
    if isinstance(returned, list):
        return RawOutput(None, returned, {})
    if isinstance(returned, RagOutput):
        given, searches = returned.contexts, returned.searches
        listed = given if searches is None else Retrieved(as_list(given), searches)
        return RawOutput(returned.answer, listed, _metadata(returned))
    if not isinstance(returned, Mapping) or "contexts" not in returned:
        returned = unwrapped(returned)
        if hasattr(returned, "source_nodes"):
            return _llama_result(returned, _llama_answer(returned))
        if raw := _haystack_answer(returned) or _haystack_result(returned):
            return raw
    answer, chunks = first_field(returned, _ANSWERS), first_field(returned, CHUNK_LIST_KEYS)
    others = {
        name: value
        for name, value in _fields(returned).items()
        if not (name in _ANSWERS + CHUNK_LIST_KEYS and is_among(value, (answer, chunks, None)))
    }
    return RawOutput(answer, chunks, others)


def _fields(value: Any) -> Mapping[str, object]:
    """The fields of a dict or a data object. Any other object gives only its `metadata`."""
    if isinstance(value, Mapping):
        return value
    if is_dataclass(value):
        names = [each.name for each in fields(value)]
    elif isinstance(value, SimpleNamespace):
        names = list(vars(value))
    else:
        names = getattr(type(value), "model_fields", None) or getattr(type(value), "_fields", [])
    public = {name: field_of(value, name) for name in names if not name.startswith("_")}
    return public or _metadata(value)


def _copy(value: object, depth: int = 0) -> object:
    """An object that cannot be copied, such as an open connection, is kept as it is."""
    with contextlib.suppress(Exception):
        return deepcopy(value)
    if isinstance(value, Mapping) and depth < _MAX_COPY_DEPTH:
        return {name: _copy(each, depth + 1) for name, each in value.items()}
    if isinstance(value, list) and depth < _MAX_COPY_DEPTH:
        return [_copy(each, depth + 1) for each in value]
    return value


def _message_metadata(answer: object) -> Mapping[str, object]:
    """What a framework's message holds beside its text, such as the token counts."""
    message = unwrapped(answer)
    found = {name: field_of(message, name) for name in ("usage_metadata", "response_metadata")}
    return {**_metadata(message), **{name: value for name, value in found.items() if value}}


def _answer_text(answer: object) -> str | None:
    """The text of a string, or of any of the frameworks' messages."""
    if answer is None or isinstance(answer, str):
        return answer
    if isinstance(answer, RowError):
        raise answer
    # LlamaIndex's ChatResponse holds a message.
    message = unwrapped(field_of(answer, "message") or answer)
    if (text := message_text(message)) is not None:
        return text
    raise WrongShape(f'an "answer" that is not a string: {kind_of(answer)}')


def _llama_answer(response: Any) -> object:
    if callable(finish := getattr(response, "get_response", None)):
        return finish().response
    if getattr(response, "chat_stream", None) is not None and not response.response:
        return "".join(response.response_gen).strip()
    return first_field(response, _ANSWERS)


def is_llama_async_stream(returned: object) -> bool:
    return hasattr(returned, "source_nodes") and (
        inspect.iscoroutinefunction(getattr(returned, "get_response", None))
        or getattr(returned, "achat_stream", None) is not None
    )


async def read_llama_stream(stream: Any) -> dict[str, object]:
    text = getattr(stream, "response", None) or "".join(
        [token async for token in stream.async_response_gen()]
    )
    return _llama_result(stream, text).as_dict()


def _llama_result(response: Any, answer: object) -> RawOutput:
    # LlamaIndex repeats each node's metadata under the node's id.
    nodes = response.source_nodes
    ids = [field_of(node, "node_id") for node in nodes] if isinstance(nodes, list) else []
    if isinstance(nodes, list) and isinstance(sources := field_of(response, "sources"), list):
        # LlamaIndex copies a query engine's nodes from `sources`, but not a retriever's.
        found = retrieved_by(llama_tool_uses(s for s in sources if field_of(s, "tool_name")))
        nodes = found if len(found) > len(nodes) else nodes
    return RawOutput(answer, nodes, {k: v for k, v in _metadata(response).items() if k not in ids})


def _haystack_answer(answer: object) -> RawOutput | None:
    """Reads a `GeneratedAnswer`."""
    data, documents = field_of(answer, "data"), field_of(answer, "documents")
    if isinstance(data, str) and documents is not None:
        return RawOutput(data, documents, _without_haystack_parts(_metadata(answer)))
    return None


def _without_haystack_parts(outputs: Mapping[str, object]) -> dict[str, object]:
    # "all_messages" repeats the answer.
    return {k: v for k, v in outputs.items() if k not in _HAYSTACK_OUTPUTS and k != "all_messages"}


def _haystack_result(result: object) -> RawOutput | None:
    """Reads the outputs of one component, or of a pipeline's components in the order they ran."""
    if not isinstance(result, Mapping) or first_field(result, _ANSWERS) is not None:
        return None
    outputs = {
        name: value
        for component in (*result.values(), result)
        if isinstance(component, Mapping)
        for name, value in component.items()
        if name in _HAYSTACK_OUTPUTS and isinstance(value, Sequence) and not isinstance(value, str)
    }
    if not outputs:
        return None
    others = {
        name: rest if isinstance(value, Mapping) else value
        for name, value in _without_haystack_parts(result).items()
        if not isinstance(value, Mapping) or (rest := _without_haystack_parts(value))
    }
    if answers := outputs.get("answers"):
        best = unwrapped(answers[0])
        # The builder has the documents only if they were connected to it.
        cited = field_of(best, "documents")
        others = _without_haystack_parts(_metadata(best)) | others
        return RawOutput(
            field_of(best, "data") or "", cited or outputs.get("documents", cited), others
        )
    replies = outputs.get("replies")
    return RawOutput(replies[0] if replies else None, outputs.get("documents"), others)


def as_list(chunks: Any) -> Sequence[object]:
    # A numpy array or a pandas series.
    listed = chunks.tolist() if hasattr(type(chunks), "tolist") else chunks
    if isinstance(listed, str):
        return [listed] if listed.strip() else []
    if isinstance(listed, bytes) or not isinstance(listed, Sequence):
        raise WrongShape(f'"contexts" that are not a list: {kind_of(chunks)}')
    return listed


def _contexts(given: object, doc_id_field: str) -> tuple[Context, ...]:
    chunks = as_list(given)
    contexts = tuple(_context(chunk, doc_id_field) for chunk in chunks)
    if doc_id_field != DOC_ID_FIELD and all(context.doc_id is None for context in contexts):
        # Without this error, a misspelt key would look like a retriever that finds nothing.
        keys = {str(key) for chunk in chunks for key in _metadata(document_of(chunk))}
        if keys and doc_id_field not in keys:
            raise RowError(
                f'"doc_id_field" is "{doc_id_field}", which no context has in its metadata.\n'
                + suggestion(doc_id_field, keys)
            )
    return contexts


def _context(chunk: object, doc_id_field: str) -> Context:
    if isinstance(chunk, RowError):
        raise chunk
    if isinstance(chunk, str):
        return Context(well_formed(chunk))
    own = vars(chunk) if isinstance(chunk, Context) else chunk
    if type(own) is dict and own.keys() <= _OWN_KEYS:
        return Context(_text(own), _as_id(own.get("id")), _as_id(own.get("doc_id")))
    document = document_of(chunk)
    metadata = _metadata(document)
    id_ = _as_id(first_field(document, ID_KEYS)) or _as_id(first_field(metadata, ID_KEYS))
    return Context(_text(document), id_, _doc_id(document, metadata, doc_id_field))


def _metadata(document: object) -> Mapping[str, object]:
    metadata = first_field(document, METADATA_KEYS)
    return metadata if isinstance(metadata, Mapping) else {}


def _text(document: object) -> str:
    if (text := text_of(document)) is None:
        raise WrongShape(f'a context with no "text" string: {kind_of(document)}')
    return well_formed(text)


def _as_id(value: object) -> str | None:
    id_ = canonical_id(value)
    if id_ is None and isinstance(value, os.PathLike):
        id_ = PurePath(value).as_posix()
    return id_ and well_formed(id_)


def _doc_id(document: object, metadata: Mapping[str, object], doc_id_field: str) -> str | None:
    def first(*keys: str) -> str | None:
        # Haystack's `to_dict` puts the metadata beside the text.
        found = (_as_id(metadata.get(key)) or _as_id(field_of(document, key)) for key in keys)
        return next(filter(None, found), None)

    own = _as_id(first_field(document, DOC_ID_KEYS))
    parent = field_of(field_of(document, "relationships"), _SOURCE_RELATION)
    parent_id = _as_id(field_of(parent, "node_id"))
    if doc_id_field == DOC_ID_FIELD:
        return own or first(*ORIGIN_KEYS, *DOC_ID_KEYS) or parent_id
    if found := first(doc_id_field):
        return found
    if doc_id_field == "file_name" and (path := first(*PATH_KEYS)):
        # A whole path differs from one checkout to the next.
        return re.split(r"[/\\]", path)[-1]
    return parent_id if doc_id_field == "ref_doc_id" else own


def kind_of(value: object) -> str:
    if isinstance(value, Mapping):
        return f"a dict with the keys [{listing(map(str, value), 12)}]"
    return "None" if value is None else f"a value of type {type(value).__name__}"
