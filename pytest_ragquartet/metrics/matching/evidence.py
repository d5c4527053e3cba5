"""Matches a row's quotes and gold passages with the retrieved chunks."""

from collections.abc import Sequence

from pytest_ragquartet.metrics.matching.passages import find_passage, is_passage
from pytest_ragquartet.metrics.matching.plain_text import Wording
from pytest_ragquartet.metrics.matching.quotes import Sighting, find_quote
from pytest_ragquartet.model import Context
from pytest_ragquartet.protocols import Matches


def _sighting(quote: Wording, chunks: Sequence[Wording]) -> Sighting:
    whole = find_quote(quote, chunks)
    if whole.found or not is_passage(quote):
        return whole
    return find_passage(quote, chunks)


def match_evidence(evidence: Sequence[str], chunks: Sequence[Context]) -> Matches:
    texts = [Wording(chunk.text, chunk.doc_id) for chunk in chunks]
    distinct = {quote.letters or quote.text: quote for quote in map(Wording, evidence)}
    seen = {quote.text: _sighting(quote, texts) for quote in distinct.values()}
    by_chunk = [
        frozenset(quote for quote, (found, where) in seen.items() if found and number in where)
        for number in range(len(chunks))
    ]
    relevant = sorted({number for sighting in seen.values() for number in sighting.chunks})
    return Matches(tuple(seen), by_chunk, tuple(relevant))
