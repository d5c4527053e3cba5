"""Turns a pipeline's result into a `RagOutput`, without importing the framework that made it."""

import contextlib
import inspect
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any, NamedTuple

from pytest_ragquartet.chunk_keys import (
    DOC_ID_KEYS,
    ID_KEYS,
    METADATA_KEYS,
    ORIGIN_KEYS,
    PATH_KEYS,
    TEXT_KEYS,
)
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case, Context, RagOutput, canonical_id
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.settings import DOC_ID_FIELD
from pytest_ragquartet.text import listing, suggestion, well_formed

_EXAMPLE = '{"answer": "...", "contexts": [{"id": "...", "text": "..."}]}'
_ANSWERS = ("answer", "result", "response", "output_text", "output")
_CHUNKS = ("contexts", "source_documents", "source_nodes", "context", "documents")
_HAYSTACK_OUTPUTS = frozenset({"answers", "replies", "documents"})
_OWN_KEYS = frozenset({"text", "id", "doc_id"})
# LlamaIndex's name for the relation of a node to its document.
_SOURCE_RELATION = "1"
_MAX_COPY_DEPTH = 4


class WrongShape(Exception):
    """Its message continues "The pipeline returned". The code that catches it adds advice."""


class RawOutput(NamedTuple):
    """The parts of a result, not yet checked. A part that was not found is None."""

    answer: object
    chunks: object
    metadata: Mapping[str, object]

    def as_dict(self) -> dict[str, object]:
        return {**self.metadata, "answer": self.answer, "contexts": self.chunks}

    def checked(self, doc_id_field: str) -> RagOutput:
        """Copies each part, so a pipeline that reuses its objects cannot change an earlier row."""
        answer, contexts = _answer_text(self.answer), _contexts(self.chunks, doc_id_field)
        # Here, so that no judge is sent a secret, and no cache key or hash depends on one.
        answer, contexts = redacted((answer, contexts))
        metadata = {**_message_metadata(self.answer), **self.metadata}
        return RagOutput(
            None if answer is None else well_formed(answer),
            contexts,
            {str(name): _copy(value) for name, value in metadata.items()},
        )


def as_output(returned: object, doc_id_field: str = DOC_ID_FIELD) -> RagOutput:
    try:
        raw = split_result(returned)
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
        if any(_field(outputs, "replies") for outputs in returned.values()):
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


def split_result(returned: object) -> RawOutput:
    if isinstance(returned, list):
        return RawOutput(None, returned, {})
    if isinstance(returned, RagOutput):
        return RawOutput(returned.answer, returned.contexts, _metadata(returned))
    if not isinstance(returned, Mapping) or "contexts" not in returned:
        returned = _unwrapped(returned)
        if hasattr(returned, "source_nodes"):
            return _llama_result(returned, _llama_answer(returned))
        if raw := _haystack_answer(returned) or _haystack_result(returned):
            return raw
    answer, chunks = _first_field(returned, _ANSWERS), _first_field(returned, _CHUNKS)
    others = {
        name: value
        for name, value in _fields(returned).items()
        if not (name in _ANSWERS + _CHUNKS and _repeats(value, answer, chunks))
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
    public = {name: _field(value, name) for name in names if not name.startswith("_")}
    return public or _metadata(value)


def _repeats(value: object, *parts: object) -> bool:
    # Comparing numpy arrays, such as the embeddings of two chunks, raises an error.
    with contextlib.suppress(ValueError, RuntimeError):
        return value is None or value in parts
    return False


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
    message = _unwrapped(answer)
    found = {name: _field(message, name) for name in ("usage_metadata", "response_metadata")}
    return {**_metadata(message), **{name: value for name, value in found.items() if value}}


def _answer_text(answer: object) -> str | None:
    """The text of a string, or of any of the frameworks' messages."""
    if answer is None or isinstance(answer, str):
        return answer
    # LlamaIndex's ChatResponse holds a message.
    message = _unwrapped(_field(answer, "message") or answer)
    for content in (_field(message, name) for name in ("text", "content", "blocks")):
        if isinstance(content, str):
            return content
        if isinstance(content, list):
            # Blocks of reasoning and tool calls have no text.
            texts = (part if isinstance(part, str) else _field(part, "text") for part in content)
            return "".join(text for text in texts if isinstance(text, str))
    raise WrongShape(f'an "answer" that is not a string: {kind_of(answer)}')


def _llama_answer(response: Any) -> object:
    if callable(finish := getattr(response, "get_response", None)):
        return finish().response
    if getattr(response, "chat_stream", None) is not None and not response.response:
        return "".join(response.response_gen).strip()
    return _first_field(response, _ANSWERS)


def is_async_stream(returned: object) -> bool:
    return hasattr(returned, "source_nodes") and (
        inspect.iscoroutinefunction(getattr(returned, "get_response", None))
        or getattr(returned, "achat_stream", None) is not None
    )


async def read_to_the_end(stream: Any) -> dict[str, object]:
    text = getattr(stream, "response", None) or "".join(
        [token async for token in stream.async_response_gen()]
    )
    return _llama_result(stream, text).as_dict()


def _llama_result(response: Any, answer: object) -> RawOutput:
    # LlamaIndex repeats each node's metadata under the node's id.
    nodes = response.source_nodes
    ids = [_field(node, "node_id") for node in nodes] if isinstance(nodes, list) else []
    return RawOutput(answer, nodes, {k: v for k, v in _metadata(response).items() if k not in ids})


def _haystack_answer(answer: object) -> RawOutput | None:
    """Reads a `GeneratedAnswer`."""
    data, documents = _field(answer, "data"), _field(answer, "documents")
    if isinstance(data, str) and documents is not None:
        return RawOutput(data, documents, _without_haystack_parts(_metadata(answer)))
    return None


def _without_haystack_parts(outputs: Mapping[str, object]) -> dict[str, object]:
    # "all_messages" repeats the answer.
    return {k: v for k, v in outputs.items() if k not in _HAYSTACK_OUTPUTS and k != "all_messages"}


def _haystack_result(result: object) -> RawOutput | None:
    """Reads the outputs of one component, or of a pipeline's components in the order they ran."""
    if not isinstance(result, Mapping) or _first_field(result, _ANSWERS) is not None:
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
        best = _unwrapped(answers[0])
        # The builder has the documents only if they were connected to it.
        cited = _field(best, "documents")
        others = _without_haystack_parts(_metadata(best)) | others
        return RawOutput(
            _field(best, "data") or "", cited or outputs.get("documents", cited), others
        )
    replies = outputs.get("replies")
    return RawOutput(replies[0] if replies else None, outputs.get("documents"), others)


def _contexts(chunks: object, doc_id_field: str) -> tuple[Context, ...]:
    if isinstance(chunks, str | bytes) or not isinstance(chunks, Sequence):
        raise WrongShape(f'"contexts" that are not a list: {kind_of(chunks)}')
    contexts = tuple(_context(chunk, doc_id_field) for chunk in chunks)
    if doc_id_field != DOC_ID_FIELD and all(context.doc_id is None for context in contexts):
        # Without this error, a misspelt key would look like a retriever that finds nothing.
        keys = {str(key) for chunk in chunks for key in _metadata(_document(chunk))}
        if keys and doc_id_field not in keys:
            raise RowError(
                f'"doc_id_field" is "{doc_id_field}", which no context has in its metadata.\n'
                + suggestion(doc_id_field, keys)
            )
    return contexts


def _context(chunk: object, doc_id_field: str) -> Context:
    if isinstance(chunk, str):
        return Context(well_formed(chunk))
    own = vars(chunk) if isinstance(chunk, Context) else chunk
    if type(own) is dict and own.keys() <= _OWN_KEYS:
        return Context(_text(own), _as_id(own.get("id")), _as_id(own.get("doc_id")))
    document = _document(chunk)
    metadata = _metadata(document)
    id_ = _as_id(_first_field(document, ID_KEYS)) or _as_id(_first_field(metadata, ID_KEYS))
    return Context(_text(document), id_, _doc_id(document, metadata, doc_id_field))


def _document(chunk: object) -> object:
    """Takes the document out of `(Document, score)` or `NodeWithScore`."""
    if isinstance(chunk, tuple | list) and len(chunk) == 2 and not hasattr(chunk, "_fields"):
        document, score = chunk
        if hasattr(score, "__float__") and not isinstance(document, str):
            chunk = document
    node = _field(chunk, "node")
    # In the user's own chunk, "node" may mean something else, such as a node of a cluster.
    return _unwrapped(node if _field(node, "metadata") is not None else chunk)


def _metadata(document: object) -> Mapping[str, object]:
    metadata = _first_field(document, METADATA_KEYS)
    return metadata if isinstance(metadata, Mapping) else {}


def _text(document: object) -> str:
    text = _first_field(document, TEXT_KEYS)
    if text is None:
        text = _field(_field(document, "text_resource"), "text")
    if not isinstance(text, str):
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
        found = (_as_id(metadata.get(key)) or _as_id(_field(document, key)) for key in keys)
        return next(filter(None, found), None)

    own = _as_id(_first_field(document, DOC_ID_KEYS))
    parent = _field(_field(document, "relationships"), _SOURCE_RELATION)
    parent_id = _as_id(_field(parent, "node_id"))
    if doc_id_field == DOC_ID_FIELD:
        return own or first(*ORIGIN_KEYS, *DOC_ID_KEYS) or parent_id
    if found := first(doc_id_field):
        return found
    if doc_id_field == "file_name" and (path := first(*PATH_KEYS)):
        # A whole path differs from one checkout to the next.
        return re.split(r"[/\\]", path)[-1]
    return parent_id if doc_id_field == "ref_doc_id" else own


def _field(value: object, name: str) -> Any:
    if type(value) is dict or isinstance(value, Mapping):
        return value.get(name)
    return getattr(value, name, None)


def _first_field(value: object, names: Iterable[str]) -> Any:
    for name in names:
        if (found := _field(value, name)) is not None:
            return found
    return None


def _unwrapped(value: object) -> object:
    """LangChain's `dumpd` and Haystack 2's `to_dict` keep an object's fields one level down."""
    if isinstance(value, dict) and "type" in value:
        return _first_field(value, ("kwargs", "init_parameters")) or value
    return value


def kind_of(value: object) -> str:
    if isinstance(value, Mapping):
        return f"a dict with the keys [{listing(map(str, value), 12)}]"
    return "None" if value is None else f"a value of type {type(value).__name__}"
