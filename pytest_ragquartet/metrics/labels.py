"""Matches a row's labels, of any kind, with the retrieved chunks."""

from collections.abc import Collection, Sequence

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.metrics.passages import find_passage, is_passage
from pytest_ragquartet.metrics.quotes import Sighting, find_quote
from pytest_ragquartet.metrics.wording import Wording
from pytest_ragquartet.model import Case, Claim, Context
from pytest_ragquartet.protocols import Matches


def match_labels(case: Case, chunks: Sequence[Context]) -> Matches:
    """For a row with `evidence` or `relevant_ids`."""
    if case.evidence:
        return _by_evidence(case.evidence, chunks)
    labels = frozenset(case.relevant_ids or ())
    if labels and any(chunk.id is None and chunk.doc_id is None for chunk in chunks):
        raise RowError(
            'A context has no id, so it cannot be matched with the row\'s "relevant_ids".\n'
            'Give each context an "id" or a "doc_id" that is a string or a whole number.'
        )
    by_chunk = [chunk.labels_among(labels) for chunk in chunks]
    relevant = tuple(number for number, found in enumerate(by_chunk) if found)
    return Matches(case.relevant_ids or (), by_chunk, relevant)


def _sighting(quote: Wording, chunks: Sequence[Wording]) -> Sighting:
    whole = find_quote(quote, chunks)
    if whole.found or not is_passage(quote):
        return whole
    return find_passage(quote, chunks)


def _by_evidence(evidence: Sequence[str], chunks: Sequence[Context]) -> Matches:
    texts = [Wording(chunk.text, chunk.doc_id) for chunk in chunks]
    distinct = {quote.letters or quote.text: quote for quote in map(Wording, evidence)}
    seen = {quote.text: _sighting(quote, texts) for quote in distinct.values()}
    by_chunk = [
        frozenset(quote for quote, (found, where) in seen.items() if found and number in where)
        for number in range(len(chunks))
    ]
    relevant = sorted({number for sighting in seen.values() for number in sighting.chunks})
    return Matches(tuple(seen), by_chunk, tuple(relevant))


def match_reference(claims: Sequence[Claim], useful: Collection[int], chunks: int) -> Matches:
    """The labels are the reference's claims, as the judge found them."""
    held = [claim for claim in claims if claim.verdict == "supported"]
    by_chunk = [frozenset(c.text for c in held if c.context == number) for number in range(chunks)]
    relevant = tuple(number for number in range(chunks) if number in useful or by_chunk[number])
    return Matches(tuple(dict.fromkeys(claim.text for claim in claims)), by_chunk, relevant)
