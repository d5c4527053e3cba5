"""Finds the answer and the contexts in a service's JSON, or in the events of its stream."""

from collections.abc import Mapping, Sequence
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter

from pytest_ragquartet.model import RagOutput
from pytest_ragquartet.pipelines.output import (
    RawOutput,
    WrongShape,
    kind_of,
    named_parts,
    split_result,
    with_messages,
)
from pytest_ragquartet.pipelines.streams import UNNAMED, Event, Piece, merged, usual_parts
from pytest_ragquartet.pipelines.tool_results import with_searches_of
from pytest_ragquartet.settings import Endpoint, Settings
from pytest_ragquartet.text import listing

_RETRIEVER_ALONE = (
    'To score a retriever alone, set metrics = ["context_precision", "context_recall"]'
)


class _WrongKey(WrongShape):
    """An expression found a list, but not the key that it reads from the items."""


class _Search(TreeInterpreter):
    """Notes which keys it looks for, because `hits[*].misspelt` gives `[]` and no error."""

    def __init__(self) -> None:
        super().__init__()
        self.read: list[tuple[object, str]] = []
        self.missing: dict[str, object] = {}

    def visit_field(self, node: Any, value: Any) -> Any:
        result = value.get(node["value"]) if isinstance(value, dict) else None
        if result is None:
            self.missing.setdefault(node["value"], value)
        else:
            self.read.append((value, node["value"]))
        return result


def _pick(setting: str, expression: str, value: object) -> Any:
    search, tree = _Search(), jmespath.compile(expression).parsed
    try:
        result = search.visit(tree, value)
    except (JMESPathError, TypeError) as error:
        reason = getattr(error, "function_name", None)
        step = f"{reason}()" if reason else "one of its steps"
        raise WrongShape(f'a value that {setting} = "{expression}" cannot use in {step}') from None
    found = {key for _, key in search.read}
    absent = [(key, owner) for key, owner in search.missing.items() if key not in found]
    # `a || b` says that a key may be absent.
    is_wrong_key = result == [] and absent and tree["type"] != "or_expression"
    if result is None or is_wrong_key:
        key, owner = absent[0] if absent else (None, value)
        place = f'there is no "{key}" in' if key else "it is"
        fault = _WrongKey if is_wrong_key else WrongShape
        raise fault(f'nothing for {setting} = "{expression}": {place} {kind_of(owner)}')
    return result


def read_reply(reply: object, endpoint: Endpoint, settings: Settings, question: str) -> RagOutput:
    """A part that has no expression is found as in a Python pipeline's result."""
    answer, chunks, metadata = usual = split_result(reply, question)
    if endpoint.contexts:
        chunks = _pick("contexts", endpoint.contexts, reply)
    elif chunks is None:
        raise WrongShape(f'no "contexts", in {kind_of(reply)}')
    if endpoint.answer:
        answer = _pick("answer", endpoint.answer, reply)
    elif answer is None and settings.metrics is None:
        raise WrongShape(f'no "answer", in {kind_of(reply)}. {_RETRIEVER_ALONE}')
    read: set[str] = set()
    for expression, unused in ((endpoint.answer, usual.answer), (endpoint.contexts, usual.chunks)):
        if expression and isinstance(reply, dict):
            # With an expression, a key such as "result" is no longer the answer.
            metadata = {**metadata, **{k: v for k, v in reply.items() if v is unused}}
            read |= _keys_read(reply, expression)
    metadata = {key: value for key, value in metadata.items() if key not in read}
    if isinstance(chunks, list):
        chunks = _with_picked_fields(chunks, endpoint)
    return RawOutput(answer, chunks, metadata).checked(settings.doc_id_field)


def _keys_read(reply: dict[str, Any], expression: str) -> set[str]:
    """The top-level keys that a valid expression reads."""
    search = _Search()
    result = search.visit(jmespath.compile(expression).parsed, reply)
    # `*` and `values(@)` reach a top-level value without naming its key.
    reached = [owner for owner, _ in search.read] + (result if isinstance(result, list) else [])
    unnamed = {key for key, value in reply.items() if any(value is each for each in reached)}
    return unnamed | {key for owner, key in search.read if owner is reply}


def _pick_each(name: str, expression: str, chunks: list[Any]) -> list[Any]:
    """Some chunks may lack an id. If all of them do, the expression is reported as wrong."""
    found, errors = [], []
    for chunk in chunks:
        try:
            found.append(_pick(f"context_{name}", expression, chunk))
        except WrongShape as error:
            found.append(None)
            errors.append(error)
    if errors and (name == "text" or len(errors) == len(chunks)):
        raise errors[0]
    return found


def _with_picked_fields(chunks: list[Any], endpoint: Endpoint) -> list[Any]:
    expressions = {
        "text": endpoint.context_text,
        "id": endpoint.context_id,
        "doc_id": endpoint.context_doc_id,
    }
    picked = {name: _pick_each(name, path, chunks) for name, path in expressions.items() if path}
    if not picked:
        return chunks
    changed: list[object] = [
        {
            **(chunk if isinstance(chunk, Mapping) else {"text": chunk}),
            **{name: values[at] for name, values in picked.items()},
        }
        for at, chunk in enumerate(chunks)
    ]
    return with_searches_of([chunks], changed)


def read_stream(
    events: Sequence[Event], endpoint: Endpoint, settings: Settings, question: str
) -> RagOutput:
    reader = _EventReader(endpoint)
    raw = merged(
        events, endpoint.stream_answer, reader.parts_of, is_answer_named=bool(endpoint.answer)
    )
    answer, chunks, metadata = with_messages(raw, question)
    # The messages never stand in for an expression.
    answer = raw.answer if endpoint.answer else answer
    chunks = raw.chunks if endpoint.contexts else chunks
    if not chunks and "contexts" in reader.wrong_keys:
        raise reader.wrong_keys["contexts"]
    if chunks is None:
        raise _in_no_event("contexts", endpoint.contexts, events)
    if answer is None and endpoint.answer:
        raise _in_no_event("answer", endpoint.answer, events)
    if answer is None and settings.metrics is None:
        raise WrongShape(f"{_in_no_event('answer', None, events)}. {_RETRIEVER_ALONE}")
    assert isinstance(chunks, list)
    chunks = _with_picked_fields(chunks, endpoint)
    return RawOutput(answer, chunks, metadata).checked(settings.doc_id_field)


def _in_no_event(setting: str, expression: str | None, events: Sequence[Event]) -> WrongShape:
    missing = f'nothing for {setting} = "{expression}"' if expression else f'no "{setting}"'
    names = dict.fromkeys(event.name for event in events if event.name != UNNAMED)
    keys = dict.fromkeys(key for e in events if isinstance(e.data, dict) for key in e.data)
    named = f" and the names [{listing(names, 12)}]" if names else ""
    return WrongShape(
        f"{missing}, in a stream of events with the keys [{listing(keys, 12)}]{named}"
    )


class _EventReader:
    """Applies the expressions to one event. Most events have nothing for one of them."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.wrong_keys: dict[str, WrongShape] = {}

    def parts_of(self, event: Event) -> tuple[Piece | None, object, dict[str, object]]:
        answer, contexts = self._endpoint.answer, self._endpoint.contexts
        text, text_keys = self._find("answer", answer, event)
        found, chunk_keys = self._find("contexts", contexts, event)
        # With an expression, a key such as "result" is no longer the answer, whatever it holds.
        usual = named_parts(event.fields)
        unused = [part for part, path in zip(usual, (answer, contexts), strict=False) if path]
        aside = {k: v for k, v in event.fields.items() if any(v is part for part in unused)}
        rest = {key: value for key, value in event.fields.items() if key not in aside}
        piece, chunks, metadata = usual_parts(Event(rest, event.name) if aside else event)
        if isinstance(text, list) and all(isinstance(part, str) for part in text):
            text = "".join(text)
        if text is not None and not isinstance(text, str):
            raise WrongShape(f'an event where answer = "{answer}" is not text: {kind_of(text)}')
        if answer:
            piece = None if text is None else Piece(text, answer, event.kind)
        if contexts:
            chunks = [found] if isinstance(found, str) else found
        read = text_keys | chunk_keys
        return piece, chunks, {k: v for k, v in (metadata | aside).items() if k not in read}

    def _find(self, setting: str, expression: str | None, event: Event) -> tuple[Any, set[str]]:
        """The value, and the keys that it was read from. A path may start with the event's name."""
        empty: tuple[Any, set[str]] = None, set()
        if expression is None:
            return empty
        for view in (event.data, {event.name: event.data}):
            try:
                value = _pick(setting, expression, view)
            except WrongShape as problem:
                if isinstance(problem, _WrongKey):
                    self.wrong_keys.setdefault(setting, problem)
                continue
            is_own = view is event.data and isinstance(view, dict)
            if value:
                return value, _keys_read(view, expression) if is_own else set(event.fields)
            # `type == 'token' && text` gives false for the other events.
            if value is not False:
                empty = value, _keys_read(view, expression) if is_own else set()
        return empty
