"""Scores an answer's citations."""

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_ragquartet.hashing import portable
from pytest_ragquartet.metrics.citations.marks import Statement, citations_in
from pytest_ragquartet.metrics.citations.numbering import (
    FROM_ONE,
    Numbering,
    by_position,
    numberings,
)
from pytest_ragquartet.metrics.citations.sources import Mark
from pytest_ragquartet.metrics.citations.support import Question, Support, claims_of
from pytest_ragquartet.model import CITATIONS, Claim, Finding
from pytest_ragquartet.protocols import Metric, Sample
from pytest_ragquartet.tasks import parts
from pytest_ragquartet.tasks.check_claims import CheckClaims
from pytest_ragquartet.text import counted, listing, quoted, shorten

BAD_CITATION = "bad_citation"
STOPPED_CITING = (
    "The answer cited its sources in the baseline, and now cites none. "
    "If that is meant, update the baseline."
)
MAY_BE_FROM_ZERO = "The citations are right only if the app numbers its passages from 0."
NOT_MATCHED = "Not checked, since no chunk has such an id or source:"
_MOST_FAULTS = 5


@dataclass(frozen=True)
class _Citations:
    """An answer's citations, read by one numbering."""

    sample: Sample
    sentences: list[tuple[Statement, list[Claim]]]
    numbering: Numbering

    def supports(self) -> Iterator[tuple[Statement, Support]]:
        for statement, claims in self.sentences:
            targets = [self.numbering.target_of(mark) for mark in statement.marks]
            # A source that we cannot find may be the one that supports the rest of the sentence.
            needs_all = statement.is_cited_whole and None not in targets
            yield statement, Support(self.sample, claims, list(filter(None, targets)), needs_all)

    def plain_fits(self) -> list[bool]:
        """For each number, whether it is right by the claim check alone."""
        return [
            target is None or bool(target and (support.is_plain(target) or not support.claims))
            for statement, support in self.supports()
            for mark in statement.marks
            if mark.number is not None
            for target in [self.numbering.target_of(mark)]
        ]

    def questions(self) -> list[Question]:
        return list(dict.fromkeys(q for _, each in self.supports() for q in each.questions()))


def _read(sample: Sample) -> _Citations | None:
    if (cited := citations_in(sample.output)) is None:
        return None
    sentences = list(claims_of(cited, sample))
    ways = [_Citations(sample, sentences, n) for n in numberings(cited, sample.output.contexts)]
    # One numbering holds for the whole answer, so that swapped numbers fit none.
    return max(ways, key=lambda way: sum(way.plain_fits()))


def _open_questions(sample: Sample) -> list[CheckClaims] | None:
    if (citations := _read(sample)) is None:
        return None
    asked = portable(sample.case.question), parts.history_of(sample.case)
    return [CheckClaims(*question, *asked) for question in citations.questions()]


def _without_citations(sample: Sample) -> Finding:
    if sample.citing == "checked":
        return Finding(None)
    assert sample.reading is not None
    if sample.reading.stance == "declined" or all(claim.minor for claim in sample.claims):
        return Finding(None)
    required = 'The answer cites no source, and the setting is citations = "required".'
    return Finding(
        0.0, (required if sample.citing == "required" else STOPPED_CITING,), BAD_CITATION
    )


def _unsupported(mark: Mark, claim: Claim, sample: Sample) -> str:
    line = f"{shorten(mark.shown, 80)} does not support {quoted(claim.text)}"
    if claim.fails or claim.context is None:
        return line
    chunk = sample.output.contexts[claim.context]
    name = f" ({shorten(str(chunk.id or chunk.doc_id), 80)})" if chunk.id or chunk.doc_id else ""
    return f"{line}, which is in passage {claim.context + 1}{name}"


def citation_accuracy(sample: Sample) -> Finding:
    """Citations that point at a retrieved passage which supports their sentence / citations."""
    if (citations := _read(sample)) is None:
        return _without_citations(sample)
    contexts, numbering = sample.output.contexts, citations.numbering
    replies = dict(zip(citations.questions(), sample.results, strict=True))
    faults, unknown, right = [], [], 0
    for statement, support in citations.supports():
        for mark in statement.marks:
            if (target := numbering.target_of(mark)) is None:
                unknown.append(shorten(mark.shown, 80))
            elif not target:
                retrieved = counted(len(contexts), "passage")
                faults.append(f"{shorten(mark.shown, 80)} points at none of {retrieved} retrieved")
            elif claim := support.lacking(target, replies):
                faults.append(_unsupported(mark, claim, sample))
            else:
                right += 1
    fits = citations.plain_fits()
    if faults and numbering.description == FROM_ONE and not all(fits):
        from_zero = _Citations(sample, citations.sentences, by_position(contexts, 0))
        if all(from_zero.plain_fits()) and len(faults) <= fits.count(False):
            return Finding(None, (MAY_BE_FROM_ZERO, *faults[:_MOST_FAULTS]))
    notes = [numbering.description] if fits else []
    if unknown:
        names = listing(dict.fromkeys(unknown))
        notes.insert(0, f"{NOT_MATCHED} {names}.")
    if not (right or faults):
        return Finding(None, tuple(notes))
    more = [f"and {len(faults) - _MOST_FAULTS} more"] if faults[_MOST_FAULTS:] else []
    evidence = (*faults[:_MOST_FAULTS], *more, *notes)
    return Finding(right / (right + len(faults)), evidence, BAD_CITATION)


METRIC = Metric(
    name=CITATIONS,
    half="generator",
    threshold=1.0,
    score=citation_accuracy,
    needs="claims",
    task=CheckClaims,
    asks=_open_questions,
    hidden_if_unused=True,
    applies_by_output=True,
)
