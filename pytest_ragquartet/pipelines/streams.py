"""Makes one result of a stream's events, which come from a service or from a Python generator."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.pipelines.fields import is_among
from pytest_ragquartet.pipelines.messages import ends_with_two_replies, is_conversation
from pytest_ragquartet.pipelines.output import (
    RawOutput,
    WrongShape,
    as_list,
    is_llama_async_stream,
    kind_of,
    named_parts,
    read_llama_stream,
    split_result,
    with_messages,
)
from pytest_ragquartet.pipelines.tool_results import with_searches_of
from pytest_ragquartet.redaction import without_credentials
from pytest_ragquartet.settings import DOC_ID_FIELD
from pytest_ragquartet.text import listing, shorten

UNNAMED = "message"
_MAX_PIECES = 1_000_000
_OPENAI_TEXT = "choices[0].delta.content"
# Text under these names may be the answer, or a note on progress.
_TEXT_NAMES = ("token", "delta", "text", "content", "chunk")
# Two texts rarely start with this many equal characters by chance.
_LONG_START = 12
_SIMILAR = 0.7
_PYTHON_ADVICE = (
    'Yield each new piece of text once, and {"contexts": [...]}. Or join the text in your '
    'function, and return it as "answer".'
)


class Event(NamedTuple):
    data: Any
    name: str = UNNAMED

    @property
    def fields(self) -> Mapping[str, Any]:
        """Text or a list counts as one field, which has the event's name."""
        if isinstance(self.data, Mapping):
            return self.data
        if isinstance(self.data, str) and self.name in (UNNAMED, *_TEXT_NAMES):
            return {"answer": self.data}
        if self.name != UNNAMED:
            return {self.name: self.data}
        return {"messages" if is_conversation(self.data) else "contexts": self.data}

    @property
    def kind(self) -> str:
        names = (self.fields.get("type"), self.fields.get("event"))
        own = next((name for name in names if isinstance(name, str)), UNNAMED)
        return own if self.name == UNNAMED else self.name


class StreamFailed(Exception):
    """The stream is not whole. `quote` is the sender's own text, so it may hold a secret."""

    def __init__(self, problem: str, quote: object = "") -> None:
        super().__init__(problem)
        self.quote = str(quote)


class UnclearText(WrongShape):
    """The events can be joined in more than one way."""


class Piece(NamedTuple):
    text: str
    key: str
    kind: str


def first_choice(event: Event) -> Mapping[str, Any] | None:
    """The first choice of an event in OpenAI's style, or None for any other event."""
    choices = event.fields.get("choices")
    if not isinstance(choices, list):
        return None
    ours = [each for each in choices if isinstance(each, Mapping) and "delta" in each]
    return next((each for each in ours if not each.get("index")), None)


def check_whole(events: Sequence[Event], has_end_mark: bool = False) -> None:
    """Raises if an event reports an error, or if the stream's style has an end that is missing."""
    for number, event in enumerate(events, 1):
        reason = (first_choice(event) or {}).get("finish_reason")
        kinds = (event.kind, event.fields.get("type"), reason)
        if event.fields.get("error") or "error" in kinds or "response.failed" in kinds:
            raise StreamFailed(f"reported an error in event {number}", event.data)
    if has_end_mark:
        return
    seen = {event.kind for event in events}
    reasons = [choice.get("finish_reason") for choice in filter(None, map(first_choice, events))]
    done = [event.fields["done"] for event in events if "done" in event.fields]
    is_missing = {
        'a "finish_reason"': reasons and not any(reasons),
        '"done": true': done and done[-1] is False,
        '"message_stop"': "message_start" in seen and "message_stop" not in seen,
        '"response.completed"': "response.created" in seen
        and seen.isdisjoint({"response.completed", "response.incomplete"}),
    }
    for mark, missing in is_missing.items():
        if missing:
            raise StreamFailed(f"broke off: it ended without {mark}")


def usual_parts(event: Event) -> tuple[Piece | None, object, dict[str, object]]:
    """An event's text, chunks and other fields, found with no settings."""
    text, chunks, others = named_parts(event.fields)
    key = next((name for name, value in event.fields.items() if value is text), "answer")
    key = "data" if isinstance(event.data, str) else key
    metadata = {name: value for name, value in others.items() if name != "choices"}
    if choice := first_choice(event):
        delta = choice["delta"] if isinstance(choice["delta"], Mapping) else {}
        metadata["finish_reason"] = choice.get("finish_reason")
        if (content := delta.get("content") or delta.get("refusal")) or text is None:
            text, key = content or "", _OPENAI_TEXT
    if text is not None and not isinstance(text, str):
        message = RawOutput(text, [], {}).checked(DOC_ID_FIELD)
        text, metadata = message.answer, {**message.metadata, **metadata}
    return None if text is None else Piece(text, key, event.kind), chunks, metadata


def merged(
    events: Sequence[Event],
    mode: str | None = None,
    parts_of: Callable[[Event], tuple[Piece | None, object, dict[str, object]]] = usual_parts,
    *,
    is_answer_named: bool = False,
) -> RawOutput:
    """`mode` is "join" or "last". Without it, the texts must show which of the two is meant."""
    pieces: list[Piece] = []
    chunks: list[object] | None = None
    metadata: dict[str, object] = {}
    for event in events:
        piece, found, others = parts_of(event)
        pieces += [piece] if piece else []
        if found is not None:
            chunks = _gathered([] if chunks is None else chunks, found)
        metadata |= {name: value for name, value in others.items() if value is not None}
    if messages := _conversation(events, has_answer=bool(pieces)):
        metadata["messages"] = messages
    if not pieces:
        return RawOutput(None, chunks, metadata)
    texts = [piece.text for piece in pieces if piece.text] or [""]
    if mode:
        return RawOutput("".join(texts) if mode == "join" else texts[-1], chunks, metadata)
    other_texts = [
        Piece(text, key, event.kind)
        for event in ([] if is_answer_named else events)
        for key in _TEXT_NAMES
        if isinstance(text := event.fields.get(key), str)
    ]
    return RawOutput(_agreed_text(pieces, other_texts), chunks, metadata)


def _conversation(events: Sequence[Event], *, has_answer: bool) -> list[object]:
    """Each event holds the new messages, or all of them so far."""
    lists = [each for event in events if is_conversation(each := event.fields.get("messages"))]
    messages: list[object] = []
    for given in lists:
        is_all = is_among(messages, [list(given[: len(messages)])])
        messages = [*given] if is_all else [*messages, *given]
    if not has_answer and ends_with_two_replies(messages) and len(lists[-1]) == 1:
        raise UnclearText('several replies under "messages", which may be pieces of one answer')
    return messages


def _gathered(earlier: list[object], found: object) -> list[object]:
    """A chunk that a later event repeats was still retrieved only once."""
    chunks = [found] if isinstance(found, Mapping) else as_list(found)
    new = [chunk for chunk in chunks if not is_among(chunk, earlier)]
    return with_searches_of([earlier, found], earlier + new)


def _agreed_text(pieces: list[Piece], other_texts: list[Piece]) -> str:
    """Where several keys or kinds of event hold text, each must give the same answer."""
    places: dict[tuple[str, str], list[str]] = {}
    for text, key, kind in pieces + other_texts:
        if text:
            places.setdefault((key, kind), []).append(text)
    answers = [
        "".join(texts) if key == _OPENAI_TEXT else _one_text(texts)
        for (key, _), texts in places.items()
    ]
    has_only_others = answers and not any(piece.text for piece in pieces)
    if has_only_others or len({"".join(answer.split()) for answer in answers}) > 1:
        names = (f'"{key}" of "{kind}" events' for key, kind in places)
        raise UnclearText(f"text that may or may not be the answer, in {listing(names)}")
    return answers[-1] if answers else ""


def _one_text(texts: list[str]) -> str:
    """The texts are new pieces, or each is all the text so far, or the last repeats the rest."""
    *earlier, last = texts
    before, whole = "".join(earlier).strip(), last.strip()
    if not before:
        return "".join(texts)
    pairs = [(a.strip(), b.strip()) for a, b in pairwise(texts)]
    if whole == before or all(b.startswith(a) for a, b in pairs):
        # "1" and "10" may be the pieces of "110".
        is_plain = len(whole) >= _LONG_START or (len(texts) > 2 and any(map(str.isalpha, whole)))
        if is_plain or " " in whole:
            return last
    elif not (
        any(len(a) >= _LONG_START and b.startswith(a) for a, b in pairs)
        or _is_reworded(before, whole)
    ):
        return "".join(texts)
    raise UnclearText("events that partly repeat the text of earlier ones")


def _is_reworded(before: str, last: str) -> bool:
    """Whether the last text looks like the whole answer again, as with citations added."""
    if len(before) < _LONG_START:
        return False
    words = SequenceMatcher(None, before.split(), last.split())
    return last.startswith(before[: 2 * _LONG_START]) or words.quick_ratio() > _SIMILAR


def _stream_in(returned: object) -> Any:
    """The result itself, or its answer, where a generator may be."""
    if isinstance(returned, Mapping):
        return returned.get("answer")
    is_stream = isinstance(returned, Iterator | AsyncIterator)
    return returned if is_stream else getattr(returned, "answer", None)


def needs_a_loop(returned: object) -> bool:
    return is_llama_async_stream(returned) or isinstance(_stream_in(returned), AsyncIterator)


def read_generator(returned: object) -> object:
    """A result that holds no sync generator is returned as it is."""
    if not isinstance(stream := _stream_in(returned), Iterator):
        return returned
    events: list[Event] = []
    for item in stream:
        _add(events, item)
    return _result(returned, stream, events)


async def read_async_generator(returned: object) -> object:
    if is_llama_async_stream(returned):
        return await read_llama_stream(returned)
    stream = _stream_in(returned)
    events: list[Event] = []
    async for item in stream:
        _add(events, item)
    return _result(returned, stream, events)


def _add(events: list[Event], item: Any) -> None:
    if len(events) == _MAX_PIECES:
        raise RowError(f"The pipeline's generator did not end after {_MAX_PIECES:,} pieces.")
    if isinstance(item, Mapping):
        # A copy, because a generator may change one dict and yield it again.
        item = dict(item)
    elif hasattr(item, "choices") and hasattr(item, "model_dump"):
        item = item.model_dump()
    elif not isinstance(item, str | list):
        raw = split_result(item)
        item = {"answer": item} if raw.chunks is None else raw.as_dict()
    events.append(Event(item))


def _result(returned: object, stream: object, events: list[Event]) -> dict[str, object]:
    try:
        check_whole(events)
        raw = merged(events)
        if stream is not returned:
            # Only now, because the generator may have filled the contexts.
            _, chunks, metadata = named_parts(returned)
            if raw.answer is None and any(event.fields.get("answer", 1) for event in events):
                raise WrongShape(f"no text, in {kind_of(events[0].data)}")
            is_beside = raw.chunks is None or (chunks is not None and chunks != [])
            chunks = chunks if is_beside else raw.chunks
            raw = RawOutput(raw.answer or "", chunks, {**raw.metadata, **metadata})
        if with_messages(raw, None).chunks is None:
            raise WrongShape('no "contexts"')
    except StreamFailed as fault:
        said = shorten(without_credentials(f"{fault}: {fault.quote}"), 300).rstrip(": ")
        raise RowError(f"The pipeline's generator {said}") from None
    except WrongShape as problem:
        raise RowError(f"The pipeline's generator gave {problem}.\n{_PYTHON_ADVICE}") from None
    return raw.as_dict()
