"""The few lines that say why a row failed and what to fix."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_ragquartet.gate.assessment import KNOWN_BAD, Assessment
from pytest_ragquartet.model import (
    FAITHFULNESS,
    PRECISION,
    RECALL,
    RELEVANCE,
    Component,
    Context,
    RagOutput,
)
from pytest_ragquartet.reports.wording import headline
from pytest_ragquartet.text import listing, printable, quoted, shorten, tell_apart

_HEADLINE_WIDTH = 60
_MOST_QUOTES = 3

Line = tuple[str, str]


def failure_message(
    place: str,
    found: Assessment,
    output: RagOutput,
    halves: Mapping[str, Component],
    history: Sequence[str],
) -> str:
    """`history` is what there is to say about the row and the baseline."""
    main, *others = (
        headline(name)
        + (f" ({excuse})" if found.blocking and (excuse := found.excuse(name)) else "")
        for name in found.causes
    )
    lines = [
        f"{main:<{_HEADLINE_WIDTH}} {place}",
        *_score_lines(found, halves),
        *(f"  {label:<8} {text}" for label, text in _evidence(found, output)),
        *(f"  also     {other}" for other in others),
        *(f"  {'' if number else 'baseline':<8} {text}" for number, text in enumerate(history)),
    ]
    return printable("\n".join(lines))


def xfail_reason(found: Assessment) -> str:
    by_excuse: dict[str, list[str]] = {}
    for name, excuse in found.excuses.items():
        if excuse != KNOWN_BAD:
            by_excuse.setdefault(f"{excuse}:", []).append(
                " ".join(_score_cell(found, name).split())
            )
        elif reason := found.case.known_bad.get(name):
            by_excuse.setdefault(excuse, []).append(f"{name}: {shorten(reason, 200)}")
    return printable("; ".join(f"{why} {'; '.join(what)}" for why, what in by_excuse.items()))


def _score_lines(found: Assessment, halves: Mapping[str, Component]) -> Iterator[str]:
    for half in ("retriever", "generator"):
        names = [name for name in halves if halves[name] == half]
        names.sort(key=lambda name: name not in found.low)
        cells = [_score_cell(found, name) for name in names]
        for first, *second in (cells[at : at + 2] for at in range(0, len(cells), 2)):
            # Two low scores just fit 80 columns.
            width = 35 if second and "<" in second[0] else 36
            yield f"  {half}   {first + ' ':<{width}}{''.join(second)}".rstrip()


def _score_cell(found: Assessment, name: str) -> str:
    score = found.quartet.scores.get(name)
    if score is None:
        return f"{name:<18} n/a"
    if name not in found.low:
        return f"{name:<18} {score:.2f}"
    shown, threshold = tell_apart(score, found.thresholds[name])
    return f"{name:<18} {shown}  < {threshold}"


def chunk_name(chunks: Sequence[Context], index: int) -> str:
    chunk = chunks[index]
    if chunk.id is not None and chunk.doc_id not in (None, chunk.id):
        return f"{chunk.id} (of {chunk.doc_id})"
    return str(chunk.id or chunk.doc_id or f"context {index + 1}")


def _evidence(found: Assessment, output: RagOutput) -> Iterator[Line]:
    yield "question", quoted(found.case.question)
    yield from _retrieval_evidence(found, output.contexts)
    if output.answer is not None:
        refused = found.quartet.stance == "declined" and output.answer.strip()
        honest = refused and RECALL in found.low and FAITHFULNESS not in found.low
        note = "  (an honest refusal)" if honest else "  (a refusal)" if refused else ""
        yield "answer", quoted(output.answer) + note
        if RELEVANCE in found.low and found.quartet.reason and not honest:
            yield "judge", found.quartet.reason
    if found.must_pass:
        yield "note", "The row is tagged must_pass, so nothing excuses it."
    elif set(found.fallen) & set(found.case.known_bad):
        yield "note", "known_bad does not excuse a fall below the baseline."
    elif found.excuse(found.causes[0]) == KNOWN_BAD and RELEVANCE not in found.fallen:
        yield "note", "known_bad excuses low relevance only where the answer is a refusal."
    if FAITHFULNESS in found.low:
        yield from _claim_evidence(found, output.contexts)


def _retrieval_evidence(found: Assessment, chunks: Sequence[Context]) -> Iterator[Line]:
    case, quartet = found.case, found.quartet
    names = [chunk_name(chunks, index) for index in range(len(chunks))]
    if RECALL in found.low:
        by_id = case.labels is not None and not case.evidence
        if by_id:
            yield "wanted", listing(case.relevant_ids or ())
        else:
            yield from (("wanted", quoted(text)) for text in quartet.missing[:_MOST_QUOTES])
            if more := len(quartet.missing[_MOST_QUOTES:]):
                yield "", f"and {more} more"
        yield "got", listing(names) or "nothing"
        if by_id and quartet.relevant:
            yield "missing", listing(quartet.missing)
    if PRECISION in found.low:
        junk = [name for index, name in enumerate(names) if index not in quartet.relevant]
        yield ("junk", listing(junk)) if junk else ("junk", "none, but nothing was retrieved")


def _claim_evidence(found: Assessment, chunks: Sequence[Context]) -> Iterator[Line]:
    for claim in found.quartet.claims:
        if claim.verdict == "supported":
            continue
        yield "claim", f"{claim.verdict}: {quoted(claim.text)}"
        if claim.verdict == "contradicted" and claim.context is not None and claim.quote:
            yield (
                "",
                f"{shorten(chunk_name(chunks, claim.context), 80)} says {quoted(claim.quote)}",
            )
        elif claim.reason:
            yield "", claim.reason
