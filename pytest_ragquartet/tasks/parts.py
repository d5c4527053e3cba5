"""What several tasks share: pieces of schemas, inputs and results."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pytest_ragquartet.errors import BadReply
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.tasks.base import Blocks
from pytest_ragquartet.text import shorten, well_formed

# Each turn has a "role" and a "content", and may have other fields.
History = tuple[Mapping[str, Any], ...]
BYTES_PER_TOKEN = 3.5
# Results are committed with the cache, so they hold only this much of a passage.
_EXCERPT_LIMIT = 240

TEXT, NUMBER, BOOLEAN = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


def object_of(**properties: object) -> dict[str, Any]:
    """Models write the properties in this order, so put an explanation before its verdict."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def one_of(*options: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(options)}


def list_of(item: object) -> dict[str, Any]:
    return {"type": "array", "items": item}


def history_of(case: Case) -> History:
    return tuple({**turn, "content": portable(turn["content"])} for turn in case.history)


def passages_of(output: RagOutput) -> dict[int, str]:
    """The texts that are not blank, by their position among the contexts."""
    chunks = enumerate(output.contexts)
    return {position: portable(chunk.text) for position, chunk in chunks if chunk.text.strip()}


def conversation(history: History, question: str) -> Blocks:
    turns = [("history", f"{turn['role']}: {turn['content']}") for turn in history]
    return [*turns, ("question", question)]


def numbered(name: str, texts: Iterable[str]) -> Blocks:
    return [(f"{name}{number}", text) for number, text in enumerate(texts, 1)]


def byte_count(text: str) -> int:
    return len(text.encode("utf-8", "replace"))


def one_for_each(noun: str, entries: Sequence[Any], count: int) -> list[Any]:
    """Sort a reply's entries by their field `noun`, which must count from 1 to `count`."""
    ordered = sorted(entries, key=lambda entry: entry[noun])
    if [entry[noun] for entry in ordered] != list(range(1, count + 1)):
        raise BadReply(f"the reply does not give exactly one verdict for each {noun}")
    return ordered


def statements(claims: Iterable[str]) -> tuple[str, ...]:
    if isinstance(claims, str) or not all(claim.strip() for claim in claims):
        raise BadReply("the claims are not a list of statements")
    return tuple(well_formed(claim.strip()) for claim in claims)


def excerpt(text: str) -> str:
    return well_formed(shorten(text, _EXCERPT_LIMIT))
