"""Reads a field from a dict or from an object, since frameworks and SDKs give either."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pytest_ragquartet.chunk_keys import TEXT_KEYS


def field_of(value: object, name: str) -> Any:
    if type(value) is dict or isinstance(value, Mapping):
        return value.get(name)
    return getattr(value, name, None)


def first_field(value: object, names: Iterable[str]) -> Any:
    for name in names:
        if (found := field_of(value, name)) is not None:
            return found
    return None


def unwrapped(value: object) -> object:
    """LangChain's `dumpd` and Haystack 2's `to_dict` keep an object's fields one level down."""
    if isinstance(value, dict) and "type" in value:
        return first_field(value, ("kwargs", "init_parameters")) or value
    return value


def document_of(chunk: object) -> object:
    """Takes the document out of `(Document, score)` or `NodeWithScore`."""
    if isinstance(chunk, tuple | list) and len(chunk) == 2 and not hasattr(chunk, "_fields"):
        document, score = chunk
        if hasattr(score, "__float__") and not isinstance(document, str):
            chunk = document
    node = field_of(chunk, "node")
    # In the user's own chunk, "node" may mean something else, such as a node of a cluster.
    return unwrapped(node if field_of(node, "metadata") is not None else chunk)


def text_of(document: object) -> str | None:
    text = first_field(document, TEXT_KEYS)
    if text is None:
        text = field_of(field_of(document, "text_resource"), "text")
    return text if isinstance(text, str) else None


def is_among(value: object, others: Collection[object]) -> bool:
    for other in others:
        if value is other:
            return True
    try:
        return value in others
    except (ValueError, RuntimeError):
        # Comparing numpy arrays, such as the embeddings of two chunks, raises an error.
        return False
