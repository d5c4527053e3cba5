"""What judging took."""

from collections.abc import Iterator

from pytest_ragquartet.model import Usage
from pytest_ragquartet.text import counted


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
    if usage.cost is None:
        yield "The judge's price is unknown, so the budget did not apply."
    if usage.unofficial:
        replies = counted(usage.unofficial, "reply", "replies")
        yield f"{replies} did not come from the provider's own endpoint."
