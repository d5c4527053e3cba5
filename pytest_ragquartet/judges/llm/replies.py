"""Checks that a judge's evidence comes from the passages, without asking it to copy perfectly."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from jsonschema import Draft202012Validator

from pytest_ragquartet.errors import BadReply
from pytest_ragquartet.judgements import (
    HALF_RELEVANT,
    CheckClaims,
    CheckReference,
    Coverage,
    Judgement,
    Reading,
    Ruling,
    Rulings,
    Task,
)
from pytest_ragquartet.judges.llm.prompts import RELEVANCE_SCALE, SCHEMAS, STANCE_CEILINGS

# Models drop markup, links and footnote marks as they quote, and undo escapes.
_SHARE_OF_WORDS = 0.8
_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")


def _plain(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3})", "", unicodedata.normalize("NFKC", text).casefold())


def is_quote_from(quote: str, passage: str) -> bool:
    """Whether `passage` has every number of `quote`, and nearly all of its words."""
    quote, passage = _plain(quote), _plain(passage)
    words, numbers = _WORD.findall(quote), set(_NUMBER.findall(quote))
    if not words and not numbers:
        return quote.strip() == passage.strip()
    found = sum(word in passage for word in words)
    return found >= _SHARE_OF_WORDS * len(words) and numbers <= set(_NUMBER.findall(passage))


_VALIDATORS = {kind: Draft202012Validator(schema) for kind, schema in SCHEMAS.items()}


def _with_lower_case_choices(fields: dict[str, Any]) -> dict[str, Any]:
    # Constrained decoding does not promise the case of an enum.
    for name in ("stance", "relevance", "verdict"):
        if isinstance(fields.get(name), str):
            fields[name] = fields[name].lower()
    return fields


def parse_reply(task: Task, text: str) -> Judgement:
    try:
        fields = json.loads(text, object_hook=_with_lower_case_choices)
    except (ValueError, RecursionError):
        raise BadReply("the reply is not JSON") from None
    if error := next(_VALIDATORS[task.kind].iter_errors(fields), None):
        raise BadReply(f"the reply breaks the schema ({error.validator} at {error.json_path})")
    if isinstance(task, CheckClaims):
        return _rulings(task, fields["verdicts"])
    return _coverage(task, fields) if isinstance(task, CheckReference) else _reading(fields)


def _reading(fields: Mapping[str, Any]) -> Reading:
    relevance = RELEVANCE_SCALE[fields["relevance"]]
    # A refusal that is rated higher stays so, to be found at odds with itself.
    if fields["stance"] != "declined" or relevance <= HALF_RELEVANT:
        relevance = min(relevance, STANCE_CEILINGS[fields["stance"]])
    return Reading(fields["stance"], relevance, tuple(fields["claims"]), fields["explanation"])


def _one_for_each(
    noun: str, entries: Sequence[Mapping[str, Any]], count: int
) -> list[Mapping[str, Any]]:
    ordered = sorted(entries, key=lambda entry: entry[noun])
    if [entry[noun] for entry in ordered] != list(range(1, count + 1)):
        raise BadReply(f"the reply does not give exactly one verdict for each {noun}")
    return ordered


def _rulings(task: CheckClaims, verdicts: Sequence[Mapping[str, Any]]) -> Rulings:
    ordered = _one_for_each("claim", verdicts, len(task.claims))
    return Rulings(tuple(_ruling(entry, task.passages) for entry in ordered))


def _coverage(task: CheckReference, fields: Mapping[str, Any]) -> Coverage:
    claims = fields["claims"]
    if not claims and not fields["reference_declines"]:
        raise BadReply("the reference gives an answer, yet no claim is listed")
    passages = _one_for_each("passage", fields["passages"], len(task.passages))
    return Coverage(
        tuple(claim["text"] for claim in claims),
        tuple(_ruling(claim, task.passages) for claim in claims),
        tuple(index for index, entry in enumerate(passages) if entry["useful"]),
    )


def _ruling(entry: Mapping[str, Any], passages: Sequence[str]) -> Ruling:
    verdict, quote, reason = entry["verdict"], entry["quote"], entry["explanation"]
    cited = int(entry["passage"]) - 1
    if cited not in range(len(passages)):
        return Ruling(verdict, None if cited == -1 else cited, "", reason)
    # A real quote under the wrong number is still evidence, and so is one that joins passages.
    for index, text in [
        (cited, passages[cited]),
        *enumerate(passages),
        (cited, "\n".join(passages)),
    ]:
        if is_quote_from(quote, text):
            return Ruling(verdict, index, quote, reason)
    if verdict == "supported":
        raise BadReply("a claim is supported by a quote that is in no passage")
    return Ruling(verdict, cited, "", reason)
