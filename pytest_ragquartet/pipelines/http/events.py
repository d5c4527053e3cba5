"""Splits a streamed reply into its events. The body is whole by now, so no character is cut."""

import json
import re

import httpx2

from pytest_ragquartet.pipelines.streams import Event, StreamFailed, check_whole, first_choice

_SERVER_SENT = "text/event-stream"
_JSON_LINES = re.compile(r"application/(x-)?(ndjson|jsonl|json-?lines|stream\+json)")
_END_MARK = "[DONE]"
_LINE_END = re.compile(r"\r\n?")
_EVENT_LINE = re.compile(r"$|:|(data|event|id|retry)(:|$)")
_OBJECT_START = re.compile(r"\s*\[?\{\s*[\"']")


def read_events(content_type: str, body: bytes) -> list[Event] | None:
    """None if the content type is not that of a stream."""
    kind = content_type.partition(";")[0].strip().lower()
    if kind != _SERVER_SENT and not _JSON_LINES.fullmatch(kind):
        return None
    try:
        text = _LINE_END.sub("\n", body.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        is_cut = error.reason == "unexpected end of data"
        raise StreamFailed("broke off in a character" if is_cut else "is not in UTF-8") from None
    events = _server_sent(text) if kind == _SERVER_SENT else _json_lines(text)
    if not events:
        raise StreamFailed("ended before its first event")
    return events


def _json(text: str) -> object:
    """None if the text is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _json_lines(text: str) -> list[Event]:
    # Not `splitlines`, which also splits at characters that a JSON string may hold.
    lines, events = text.split("\n"), []
    for number, line in enumerate(lines, 1):
        if isinstance(value := _json(line), dict | list | str):
            events.append(Event(value))
        elif line.strip() not in ("", _END_MARK):
            check_whole(events, has_end_mark=True)
            fault = "broke off in" if number == len(lines) else "has no JSON object or text in"
            raise StreamFailed(f"{fault} line {number}", line)
    check_whole(events, has_end_mark=_END_MARK in lines)
    return events


def _server_sent(text: str) -> list[Event]:
    reply = httpx2.Response(
        200, headers={"content-type": _SERVER_SENT}, text=text, request=httpx2.Request("GET", "/")
    )
    sent = list(httpx2.EventSource(reply, max_event_size=None))
    has_end_mark = any(each.data.strip() == _END_MARK for each in sent)
    events = _decoded([each for each in sent if each.data.strip() != _END_MARK])
    check_whole(events, has_end_mark=True)
    # The library drops a line that it does not know, and an event that has not ended.
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if not _EVENT_LINE.match(line) and not (1 < number == len(lines)):
            problem = f'must have "data:" before each line of text, but line {number} has none'
            raise StreamFailed(problem)
    if any(line and line[0] != ":" for line in text.rpartition("\n\n")[2].split("\n")):
        raise StreamFailed("broke off: no empty line follows its last event")
    if not has_end_mark and any(map(first_choice, events)):
        raise StreamFailed(f'broke off: it ended without "data: {_END_MARK}"')
    check_whole(events, has_end_mark)
    return events


def _decoded(sent: list[httpx2.ServerSentEvent]) -> list[Event]:
    """Plain text such as `30`, `[1]` or `"so"` is also JSON, and must stay as it is."""
    parsed = [(each, _json(each.data)) for each in sent if each.data or each.event == "error"]
    plain = {each.event for each, value in parsed if not isinstance(value, str | list | dict)}
    events = []
    for number, (each, value) in enumerate(parsed, 1):
        if value is None and each.event != "error" and _OBJECT_START.match(each.data):
            raise StreamFailed(f"has JSON that is not valid in event {number}", each.data)
        is_json = _has_fields(value) or each.event not in plain
        events.append(Event(value if is_json else each.data, each.event))
    return events


def _has_fields(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and bool(first)
