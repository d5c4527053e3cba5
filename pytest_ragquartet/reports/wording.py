"""The words that all reports share: diagnoses, errors and what judging took."""

from collections.abc import Iterable, Iterator

from pytest_ragquartet.gate.blame import LONG_LABEL, MISS_OR_STALE, STALE_LABEL
from pytest_ragquartet.gate.diagnosis import HEALTHY, LOW, OWN_TEST
from pytest_ragquartet.model import (
    REFERENCE_CONFLICT,
    REFERENCE_NOT_FOUND,
    WRONG_ANSWER,
    Search,
)
from pytest_ragquartet.results import RowResult
from pytest_ragquartet.text import counted, shorten
from pytest_ragquartet.usage import CAUTIOUS_PRICE, Usage

_WORDS = {
    OWN_TEST: ("Your own test", "it failed in the test's own body"),
    "should_refuse": ("Should refuse", "fix the prompt, as this question has no answer"),
    "missing_text": ("Missing text", "the answer lacks a text that the row requires"),
    "forbidden_text": ("Forbidden text", "the answer has a text that the row forbids"),
    "no_search": ("No search", "the agent did not search, so fix its prompt or tools"),
    "retrieval_miss": ("Retrieval miss", "fix the search, not the prompt"),
    STALE_LABEL: ("Stale label", "the documents changed, so update the label"),
    MISS_OR_STALE: ("Miss or stale label", "check the label, then the search"),
    LONG_LABEL: ("Label longer than a chunk", "quote only the words that answer"),
    "lost_context": ("Lost context", "the retrieved text changed, so fix the search or chunking"),
    "hallucination": ("Hallucination", "fix the prompt or the model, not the search"),
    "bad_citation": ("Bad citation", "fix the prompt, or how the passages are numbered"),
    "evasive": ("Evasive answer", "the search was fine, so fix the prompt or the model"),
    "unanswered": ("Unanswered", "either half may be at fault; add labels to tell"),
    WRONG_ANSWER: ("Wrong answer", "the passage was there, so fix the prompt or the model"),
    REFERENCE_CONFLICT: ("Reference conflict", "the documents and the reference disagree; fix one"),
    REFERENCE_NOT_FOUND: ("Reference not found", "check the search, then the reference"),
    "noisy_context": ("Noisy context", "tokens are wasted; retrieve fewer or better chunks"),
}
# What a row is called when it has no fault, or has no scores.
_PLAIN = {HEALTHY: "Healthy", "error": "Not scored", "skipped": "Skipped"}


def advice(diagnosis: str) -> str:
    if diagnosis in _WORDS:
        return _WORDS[diagnosis][1]
    return "" if diagnosis in _PLAIN else "the score is under its threshold"


def title(diagnosis: str) -> str:
    if diagnosis in _WORDS:
        return _WORDS[diagnosis][0]
    return _PLAIN.get(diagnosis, f"Low {diagnosis.removeprefix(LOW)}")


def headline(diagnosis: str) -> str:
    return f"{title(diagnosis)}: {advice(diagnosis)}."


def search_line(search: Search) -> str:
    found = f"failed: {shorten(search.error, 120)}" if search.error else None
    call = f"{shorten(search.tool, 80)} {shorten(search.arguments, 200)}"
    return f"{call} -> {found or counted(search.results, 'result')}"


_MOST_KINDS = 8


def kind_of(error: str) -> str:
    """Such as "The pipeline raised KeyError", without the particulars."""
    return error.partition("\n")[0].partition(": ")[0]


def error_groups(rows: Iterable[RowResult]) -> list[tuple[str, list[str]]]:
    """A line on each kind of error, with the ids of its rows. The most common come first."""
    kinds: dict[str, list[RowResult]] = {}
    for row in rows:
        if row.error:
            kinds.setdefault(kind_of(row.error), []).append(row)
    groups = []
    for alike in sorted(kinds.values(), key=len, reverse=True):
        first, *others = dict.fromkeys((row.error or "").partition("\n")[0] for row in alike)
        example = f"{' such as' if others else ''}: {shorten(first, 160)}"
        groups.append((counted(len(alike), "error") + example, [row.key.id for row in alike]))
    return groups


def error_lines(rows: Iterable[RowResult]) -> Iterator[str]:
    groups = error_groups(rows)
    yield from (f"  {line}" for line, _ in groups[:_MOST_KINDS])
    if more := len(groups[_MOST_KINDS:]):
        yield f"  and {counted(more, 'more kind')} of error"


def _dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def estimate_line(judge: str, usage: Usage) -> str:
    misses, hits = counted(usage.misses, "miss", "misses"), counted(usage.cache_hits, "cache hit")
    return f"judge {judge}: {misses}, {hits}; estimated cost {_dollars(usage.estimated_cost)}"


def usage_lines(judge: str, usage: Usage) -> Iterator[str]:
    requests, hits = counted(usage.requests, "request"), counted(usage.cache_hits, "cache hit")
    line = f"judge {judge}: {requests}, {hits}"
    if usage.input_tokens or usage.output_tokens or usage.cost != 0:
        line += f"; {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        line += f"; cost {_dollars(usage.cost)}"
    yield line
    if usage.answers_replayed or usage.answers_generated:
        replayed = counted(usage.answers_replayed, "answer")
        yield f"rag_record: {replayed} replayed, {usage.answers_generated} generated"
    if usage.abandoned:
        yield f"{counted(usage.abandoned, 'abandoned request')} got no reply, yet may be billed."
    if usage.assumed_cost:
        yield (
            f"The judge's price is unknown, so the budget counted {_dollars(usage.assumed_cost)}: "
            f"${CAUTIOUS_PRICE[0]} for a million tokens in, and ${CAUTIOUS_PRICE[1]} out."
        )
    elif usage.cost is None:
        yield "The judge's price is unknown, so the budget did not apply."
    if usage.unofficial:
        replies = counted(usage.unofficial, "reply", "replies")
        yield f"{replies} did not come from the provider's own endpoint."
