"""Matches a row's labels, of any kind, with the retrieved chunks."""

from collections.abc import Collection, Sequence

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case, Claim, Context
from pytest_ragquartet.protocols import Matches


def match_labels(case: Case, chunks: Sequence[Context]) -> Matches:
    """For a row with `evidence` or `relevant_ids`."""
    if case.evidence:
        # Imported late: its patterns are slow to compile, and many sets have only ids.
        from pytest_ragquartet.metrics.matching.evidence import match_evidence

        return match_evidence(case.evidence, chunks)
    labels = frozenset(case.relevant_ids or ())
    if any(chunk.id is None and chunk.doc_id is None for chunk in chunks):
        raise RowError(
            'A context has no id, so it cannot be matched with the row\'s "relevant_ids".\n'
            'Give each context an "id" or a "doc_id" that is a string or a whole number.'
        )
    by_chunk = tuple(chunk.labels_among(labels) for chunk in chunks)
    relevant = tuple(number for number, found in enumerate(by_chunk) if found)
    return Matches(case.relevant_ids or (), by_chunk, relevant)


def match_reference(claims: Sequence[Claim], useful: Collection[int], chunks: int) -> Matches:
    """The labels are the reference's claims, as the judge found them."""
    held = [claim for claim in claims if claim.verdict == "supported"]
    by_chunk = [frozenset(c.text for c in held if c.context == number) for number in range(chunks)]
    relevant = tuple(number for number in range(chunks) if number in useful or by_chunk[number])
    return Matches(tuple(dict.fromkeys(claim.text for claim in claims)), by_chunk, relevant)
