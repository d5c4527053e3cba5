"""Finds the chunks in what an agent's tools returned."""

import contextlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from pytest_ragquartet.chunk_keys import CHUNK_LIST_KEYS, ID_KEYS
from pytest_ragquartet.codec import as_plain_json
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Search
from pytest_ragquartet.pipelines.fields import document_of, field_of, first_field, text_of
from pytest_ragquartet.text import well_formed

_RESULT_LIST_KEYS = (*CHUNK_LIST_KEYS, "results", "hits", "chunks", "docs", "matches", "passages")
_CHUNKS_NAME = re.compile("|".join((*_RESULT_LIST_KEYS, "sources", "nodes", "retrieved")), re.I)
_MEDIA_BLOCKS = ("image", "image_url", "input_image", "file", "input_file")
# These tools pass the question to another agent.
_HANDOFFS = ("handoff", "transfer_to_", "transfer_back_to_")


class ToolUse(NamedTuple):
    """`artifact` is what the tool gave the program, and `content` what it gave the model."""

    tool: str
    arguments: object
    content: object
    artifact: object = None
    failed: bool = False


class Retrieved(list[object]):
    """An agent's chunks, with the searches that found them."""

    def __init__(self, chunks: Iterable[object], searches: Iterable[Search]) -> None:
        super().__init__(chunks)
        self.searches = tuple(searches)


def with_searches_of(sources: Iterable[object], chunks: list[object]) -> list[object]:
    """Chunks that were made from an agent's chunks keep its searches."""
    searches = [each.searches for each in sources if isinstance(each, Retrieved)]
    return Retrieved(chunks, chain(*searches)) if searches else chunks


def retrieved_by(uses: Iterable[ToolUse]) -> Retrieved:
    chunks, searches = [], []
    for use in uses:
        if use.tool.startswith(_HANDOFFS):
            continue
        error, found = _error(use), None
        if error is None and (found := _documents(use.artifact)) is None:
            found = _chunks(use.content)
        chunks += found or []
        arguments = as_text(_parsed(use.arguments or {}))
        searches.append(Search(well_formed(use.tool), arguments, len(found or ()), error))
    return Retrieved(chunks, searches)


def has_unread_chunks(fields: Mapping[str, object]) -> bool:
    """If so, an app whose messages show no search has still retrieved something."""
    return any(
        _CHUNKS_NAME.search(str(name)) and isinstance(value, list | tuple) and value
        for name, value in fields.items()
    )


def llama_tool_uses(calls: Iterable[object]) -> list[ToolUse]:
    """From LlamaIndex's `ToolCallResult` events, or from the `ToolOutput` that each one holds."""
    uses = []
    for call in calls:
        output, name = field_of(call, "tool_output") or call, str(field_of(call, "tool_name"))
        content = field_of(output, "content")
        if content is None:
            content = RowError(
                f'The agent\'s result does not hold what its tool "{name}" returned.\n'
                "Give the agent itself as the pipeline."
            )
        raw, failed = field_of(output, "raw_output"), bool(field_of(output, "is_error"))
        arguments = first_field(call, ("tool_kwargs", "raw_input"))
        # Here `content` is only Python's way to print a dict or a list.
        content = raw if isinstance(raw, dict | list) else content
        uses.append(ToolUse(name, arguments, content, raw, failed))
    return uses


def as_text(value: object) -> str:
    is_text = isinstance(value, str)
    return well_formed(
        str(value) if is_text else json.dumps(as_plain_json(value), ensure_ascii=False)
    )


def _parsed(value: object) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _error(use: ToolUse) -> str | None:
    if use.failed:
        return " ".join(text_of(each) or as_text(each) for each in _chunks(use.content)) or "error"
    result = _parsed(use.content)
    if isinstance(result, Mapping) and result.get("error") and not _documents(result):
        return as_text(result["error"])
    return None


def _inner_list(value: object) -> Sequence[object] | None:
    """The list in a result such as `{"results": [...]}`."""
    if text_of(value) is not None and first_field(value, ID_KEYS) is not None:
        return None
    known = [field_of(value, key) for key in _RESULT_LIST_KEYS]
    lists = [each for each in known if isinstance(each, list | tuple)]
    if not lists and isinstance(value, Mapping) and text_of(value) is None:
        lists = [
            each
            for each in value.values()
            if isinstance(each, list) and each and text_of(document_of(each[0])) is not None
        ]
    return next(filter(None, lists), []) if lists else None


def _documents(value: object) -> list[object] | None:
    """None unless the value holds only documents. An artifact may hold anything."""
    items = value if isinstance(value, list | tuple) else _inner_list(value)
    items = [value] if items is None else items
    return list(items) if all(text_of(document_of(each)) is not None for each in items) else None


def _chunks(result: object) -> list[object]:
    value = _parsed(result)
    if isinstance(value, RowError):
        return [value]
    if isinstance(value, str):
        return [value] if value.strip() else []
    kind = field_of(value, "type")
    if value is None or kind in _MEDIA_BLOCKS or (isinstance(value, Mapping) and not value):
        return []
    if kind in ("text", "input_text") and _is_only_text(value):
        return _chunks(field_of(value, "text"))
    if kind == "search_result" and isinstance(blocks := field_of(value, "content"), list):
        text = "\n".join(text_of(block) or "" for block in blocks)
        return [{"text": text, "source": field_of(value, "source")}]
    if kind == "document" and field_of(source := field_of(value, "source"), "type") == "text":
        return [{"text": field_of(source, "data"), "source": field_of(value, "title")}]
    if text_of(document_of(value)) is not None and not _inner_list(value):
        return [value]
    items = value if isinstance(value, list | tuple) else _inner_list(value)
    if items is not None:
        return [chunk for item in items for chunk in _chunks(item)]
    # The model read the whole record, so that is the text. The record's ids still count.
    return [{**value, "text": as_text(value)} if isinstance(value, Mapping) else as_text(value)]


def _is_only_text(block: object) -> bool:
    """A message's block of text, and not a chunk that has the type "text"."""
    id_ = first_field(block, ID_KEYS)
    # LangChain gives each block a random id that starts with "lc_".
    has_id = id_ is not None and not str(id_).startswith("lc_")
    return not has_id and first_field(block, ("doc_id", "source", "metadata")) is None
