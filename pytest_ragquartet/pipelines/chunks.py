"""Reads retrieved chunks: ours, and the documents and nodes of the frameworks."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from pytest_ragquartet.chunk_keys import (
    DOC_ID_KEYS,
    ID_KEYS,
    METADATA_KEYS,
    ORIGIN_KEYS,
    PATH_KEYS,
    TEXT_KEYS,
)
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Context, canonical_id
from pytest_ragquartet.pipelines.shapes import WrongShape, field_of, first_field, kind_of, unwrapped
from pytest_ragquartet.settings import DOC_ID_FIELD
from pytest_ragquartet.text import suggestion, well_formed

_OWN_KEYS = frozenset({"text", "id", "doc_id"})
# LlamaIndex's name for the relation of a node to its document.
_SOURCE_RELATION = "1"


def read_chunks(chunks: object, doc_id_field: str) -> tuple[Context, ...]:
    if isinstance(chunks, str | bytes) or not isinstance(chunks, Sequence):
        raise WrongShape(f'"contexts" that are not a list: {kind_of(chunks)}')
    contexts = tuple(_context(chunk, doc_id_field) for chunk in chunks)
    if doc_id_field != DOC_ID_FIELD and all(context.doc_id is None for context in contexts):
        # Or a misspelt key would look like a retriever that finds nothing.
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
    fields = vars(chunk) if isinstance(chunk, Context) else chunk
    if type(fields) is dict and fields.keys() <= _OWN_KEYS:
        return Context(_text(fields), as_id(fields.get("id")), as_id(fields.get("doc_id")))
    document = _document(chunk)
    metadata = _metadata(document)
    id_ = as_id(first_field(document, ID_KEYS)) or as_id(first_field(metadata, ID_KEYS))
    return Context(_text(document), id_, _doc_id(document, metadata, doc_id_field))


def _document(chunk: object) -> object:
    """Without the score around it: `(Document, score)` and `NodeWithScore`."""
    if isinstance(chunk, tuple | list) and len(chunk) == 2 and not hasattr(chunk, "_fields"):
        document, score = chunk
        if hasattr(score, "__float__") and not isinstance(document, str):
            chunk = document
    node = field_of(chunk, "node")
    # A chunk of the user's own may name a node of their cluster or graph.
    return unwrapped(node if field_of(node, "metadata") is not None else chunk)


def _metadata(document: object) -> Mapping[str, object]:
    metadata = first_field(document, METADATA_KEYS)
    return metadata if isinstance(metadata, Mapping) else {}


def _text(document: object) -> str:
    text = first_field(document, TEXT_KEYS)
    if text is None:
        text = field_of(field_of(document, "text_resource"), "text")
    if not isinstance(text, str):
        raise WrongShape(f'a context with no "text" string: {kind_of(document)}')
    return well_formed(text)


def as_id(value: object) -> str | None:
    id_ = canonical_id(value)
    if id_ is None and isinstance(value, os.PathLike):
        id_ = PurePath(value).as_posix()
    return id_ and well_formed(id_)


def _doc_id(document: object, metadata: Mapping[str, object], doc_id_field: str) -> str | None:
    def first(*keys: str) -> str | None:
        # Haystack's `to_dict` puts the metadata beside the text.
        found = (as_id(metadata.get(key)) or as_id(field_of(document, key)) for key in keys)
        return next(filter(None, found), None)

    own = as_id(first_field(document, DOC_ID_KEYS))
    parent = field_of(field_of(document, "relationships"), _SOURCE_RELATION)
    parent_id = as_id(field_of(parent, "node_id"))
    if doc_id_field == DOC_ID_FIELD:
        return own or first(*ORIGIN_KEYS, *DOC_ID_KEYS) or parent_id
    if found := first(doc_id_field):
        return found
    if doc_id_field == "file_name" and (path := first(*PATH_KEYS)):
        # A whole path differs from one checkout to the next.
        return re.split(r"[/\\]", path)[-1]
    return parent_id if doc_id_field == "ref_doc_id" else own
