"""Finds what a value holds: nothing, text, an id, a grade or the turns of a chat."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pytest_ragquartet.chunk_keys import DOC_ID_KEYS, ID_KEYS, METADATA_KEYS, ORIGIN_KEYS, TEXT_KEYS
from pytest_ragquartet.golden.aliases import SOME_ANSWER, fold, role_of
from pytest_ragquartet.golden.literals import parse_literal
from pytest_ragquartet.model import canonical_id

_MORE_TEXT = ("quote", "fact", "evidence_text", "paragraph_text", "message", "value", "answer")
_TEXT = (*TEXT_KEYS, *_MORE_TEXT, "node")
_ID = (*ID_KEYS, "node")
_HOLDERS = (*METADATA_KEYS, "location", "s3_location", "web_location", "node")
_DOC_ID = (*DOC_ID_KEYS, *ORIGIN_KEYS, *_HOLDERS)
_GRADE = ("relevance", "grade", "score")
_MARKS = ("is_selected", "is_supporting", "is_relevant", "is_gold", "relevant", "supporting")
_SPEAKERS = {"human": "user", "ai": "assistant", "agent": "assistant", "bot": "assistant"}
EXTENSION = r"\.(?:pdf|md|mdx|txt|html?|docx?|pptx?|xlsx?|csv|json|rst)"
FILE_NAME = re.compile(rf"https?://\S+|s3://.+|.{{1,200}}{EXTENSION}(#\S*)?", re.IGNORECASE)
# How people and data frames write "nothing here".
EMPTY_WORDS = frozenset(
    {"nan", "n/a", "<na>", "null", "\\n", "-", "\u2013", "\u2014", "tbd", "tba", "todo"}
)
EMPTY_LIST_WORDS = EMPTY_WORDS | {"none", "na"}
_PLACEHOLDERS = EMPTY_LIST_WORDS | {"pending", "not run", "?", "...", "[]", "{}"}
_GRADE_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "relevant"), 1.0),
    **dict.fromkeys(("false", "no", "n", "irrelevant", "not relevant"), 0.0),
}


def is_blank(value: object) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def is_empty(value: object) -> bool:
    """Blank, a list with no items, or a word such as "TBD"."""
    if isinstance(value, str) and value.strip().lower() in _PLACEHOLDERS:
        return True
    return is_blank(value) or value in ([], {})


def parsed(value: object) -> Any:
    found = parse_literal(value) if isinstance(value, str) else None
    return value if found is None else found


def parse_grade(value: object) -> float | None:
    with suppress(ValueError):
        return float(str(value))
    return _GRADE_WORDS.get(str(value).strip().lower())


def _under(value: dict[str, Any], names: tuple[str, ...]) -> Iterator[Any]:
    folded = {fold(str(key)): each for key, each in value.items()}
    return (folded[name] for name in map(fold, names) if folded.get(name) is not None)


def text_of(value: object) -> str | None:
    """The value's text, or None if it has none. A list's items are joined by line breaks."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | int | float):
        return canonical_id(value) or json.dumps(value)
    if isinstance(value, dict):
        return text_of(next(_under(value, _TEXT), None))
    if isinstance(value, list):
        parts = [text_of(each) for each in value if each is not None]
        return None if None in parts else "\n".join(dict.fromkeys(filter(None, parts)))
    return None


def _id_under(value: object, names: tuple[str, ...]) -> str | None:
    if not isinstance(value, dict):
        return canonical_id(value)
    return next(filter(None, (_id_under(each, names) for each in _under(value, names))), None)


def id_of(value: object) -> str | None:
    # A document and a place in it, as in ["Returns", 2].
    if isinstance(value, list) and list(map(type, value)) == [str, int]:
        value = value[0]
    return _id_under(value, _ID) or _id_under(value, (*_DOC_ID, "title"))


def grade_of(value: object) -> object:
    return next(_under(value, _GRADE), None) if isinstance(value, dict) else None


def _mark(value: object, names: tuple[str, ...] = _MARKS) -> float | None:
    return parse_grade(next(_under(value, names), None)) if isinstance(value, dict) else None


def has_marks(value: object) -> bool:
    """Whether the value lists candidate passages, and marks the gold ones."""
    if isinstance(value, str) and not (value.startswith(("[", "{")) and "{" in value):
        return False
    return any(_mark(each) is not None and text_of(each) for each in members(parsed(value)))


def without_distractors(candidates: list[Any]) -> list[Any]:
    if any(map(_mark, candidates)):
        return list(filter(_mark, candidates))
    return [each for each in candidates if _mark(each, (*_MARKS, "relevance")) != 0]


def context_of(value: object) -> object:
    """Convert to a string or our context object. Other values stay, for the schema to reject."""
    if (text := text_of(value)) is None:
        return value
    if not isinstance(value, dict):
        return text
    ids = {"id": _id_under(value, _ID), "doc_id": _id_under(value, _DOC_ID)}
    return {"text": text, **{name: id_ for name, id_ in ids.items() if id_}}


def _are_parallel(value: dict[str, Any]) -> bool:
    lengths = {len(each) if isinstance(each, list) else None for each in value.values()}
    return len(lengths) == 1 and None not in lengths


def members(value: object) -> list[Any]:
    """The items of a list, of an object that wraps a list, or of parallel lists. Else `[value]`."""
    if isinstance(value, dict) and len(value) == 1:
        [inner] = value.values()
        value = inner if isinstance(inner, list) else value
    elif isinstance(value, dict) and _are_parallel(value):
        value = [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return [each for each in value if each is not None] if isinstance(value, list) else [value]


def _turn(speaker: str, content: object) -> dict[str, Any]:
    """Content that has no text stays as it is, for the schema's message to quote."""
    role, text = _SPEAKERS.get(speaker.lower(), speaker.lower()), text_of(content)
    if text is None and isinstance(content, dict):
        # As in {"query": "...", "top_k": 3}. Take the text with a known name, or the only text.
        texts = {key: each for key, each in content.items() if isinstance(each, str)}
        named = _asked(texts) if role == "user" else _replied(texts)
        text = next(iter(named or (texts.values() if len(texts) == 1 else ())), None)
    return {"role": role, "content": content if text is None else text}


def _with_role(value: dict[str, Any], *roles: str) -> list[Any]:
    found = {role.name: each for key, each in value.items() if (role := role_of(key))}
    return [found[name] for name in roles if found.get(name)]


def _asked(value: dict[str, Any]) -> list[Any]:
    return [*_under(value, ("user", "human")), *_with_role(value, "question")]


def _replied(value: dict[str, Any]) -> list[Any]:
    answers = _with_role(value, "answer", SOME_ANSWER, "reference")
    return [*answers, *_under(value, ("assistant", "ai", "bot", "reply"))]


def _exchange(value: dict[str, Any]) -> list[Any]:
    """The turns in an object that holds a question and its answer."""
    if not (asked := _asked(value)):
        return [value]
    return [_turn("user", asked[0]), *(_turn("assistant", each) for each in _replied(value)[:1])]


def alternating(value: object) -> Any:
    """Read an even number of strings as turns of the user and the assistant."""
    if not isinstance(value, list) or len(value) % 2 or not all(type(v) is str for v in value):
        return value
    return [_turn(("user", "assistant")[at % 2], text) for at, text in enumerate(value)]


def turns_of(value: object) -> Any:
    if not isinstance(value := alternating(value), list):
        return value
    turns: list[Any] = []
    for each in value:
        if isinstance(each, dict):
            speaker = next(_under(each, ("role", "speaker", "from", "type")), None)
            is_turn = isinstance(speaker, str) and text_of(each) is not None
            turns += [_turn(str(speaker), each)] if is_turn else _exchange(each)
        elif isinstance(each, list) and len(each) == 2:
            is_named = each[0] in ("user", "assistant", "system", *_SPEAKERS)
            turns += [_turn(*each)] if is_named else alternating(each)
        else:
            turns.append(each)
    return turns
