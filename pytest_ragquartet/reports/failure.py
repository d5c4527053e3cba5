"""The few lines that say why a row failed and what to fix."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_ragquartet.gate.assessment import KNOWN_BAD, must_pass
from pytest_ragquartet.gate.blame import Change
from pytest_ragquartet.gate.diagnosis import causes
from pytest_ragquartet.model import (
    CORRECTNESS,
    FAITHFULNESS,
    PRECISION,
    RECALL,
    RELEVANCE,
    Claim,
    Component,
    Context,
    JudgedScore,
    RagOutput,
    Search,
)
from pytest_ragquartet.reports.changes import row_history
from pytest_ragquartet.reports.overrules import command
from pytest_ragquartet.reports.wording import headline, search_line
from pytest_ragquartet.results import RowResult, SetPlan
from pytest_ragquartet.text import listing, printable, quoted, shorten, tell_apart

_HEADLINE_WIDTH = 60
_MOST_QUOTES = 3
_MOST_SEARCHES = 5

# A label, such as "question", and its text.
Evidence = tuple[str, str]


def failure_message(row: RowResult, plan: SetPlan, change: Change | None) -> str:
    """For a row with a low score. `change` is how it moved since the baseline."""
    assert row.output is not None
    main, *others = (
        headline(cause) + (f" ({why})" if row.blocking and (why := row.excuses.get(name)) else "")
        for cause, name in causes(row)
    )
    history = row_history(row, change) if plan.compared else []
    held_to = row.before.held_to if row.before else {}
    history += [
        f"{name} is held to {held_to[name]:.2f}, its score before earlier small falls"
        for name in row.blocking
        if name in held_to
    ]
    lines = [
        f"{main:<{_HEADLINE_WIDTH}} {plan.name}:{row.case.line}",
        *_score_lines(row, plan.metrics),
        *(f"  {label:<8} {text}" for label, text in _evidence(row, row.output)),
        *(f"  also     {other}" for other in others),
        *(f"  {'' if number else 'baseline':<8} {text}" for number, text in enumerate(history)),
    ]
    return printable("\n".join(lines))


def xfail_reason(row: RowResult) -> str:
    by_excuse: dict[str, list[str]] = {}
    for name, excuse in row.excuses.items():
        if name not in row.low:
            continue
        if excuse != KNOWN_BAD:
            by_excuse.setdefault(f"{excuse}:", []).append(" ".join(_score_cell(row, name).split()))
        elif reason := row.case.known_bad.get(name):
            by_excuse.setdefault(excuse, []).append(f"{name}: {shorten(reason, 200)}")
    return printable("; ".join(f"{why} {'; '.join(what)}" for why, what in by_excuse.items()))


def _score_lines(row: RowResult, components: Mapping[str, Component]) -> Iterator[str]:
    for half in ("retriever", "generator"):
        names = [name for name in components if components[name] == half and name in row.thresholds]
        names.sort(key=lambda name: name not in row.low)
        cells = [_score_cell(row, name) for name in names]
        for first, *second in (cells[at : at + 2] for at in range(0, len(cells), 2)):
            # Two low scores just fit 80 columns.
            width = 35 if second and "<" in second[0] else 36
            yield f"  {half}   {first + ' ':<{width}}{''.join(second)}".rstrip()


def _score_cell(row: RowResult, name: str) -> str:
    score = row.quartet.scores.get(name)
    if score is None:
        return f"{name:<18} n/a"
    if name not in row.low:
        return f"{name:<18} {score:.2f}"
    shown, threshold = tell_apart(score, row.thresholds[name])
    return f"{name:<18} {shown}  < {threshold}"


def chunk_name(chunks: Sequence[Context], index: int) -> str:
    chunk = chunks[index]
    if chunk.id is not None and chunk.doc_id not in (None, chunk.id):
        return f"{chunk.id} (of {chunk.doc_id})"
    return str(chunk.id or chunk.doc_id or f"context {index + 1}")


def _evidence(row: RowResult, output: RagOutput) -> Iterator[Evidence]:
    yield "question", quoted(row.case.question)
    if output.searches is not None:
        yield from _search_evidence(output.searches)
    yield from _retrieval_evidence(row, output.contexts)
    refused = row.quartet.stance == "declined" and bool(output.final_answer.strip())
    honest = refused and RECALL in row.low and FAITHFULNESS not in row.low
    # An honest refusal follows from the search, so these scores need no evidence of their own.
    explained = (RELEVANCE, CORRECTNESS) if honest else ()
    if output.answer is not None:
        note = "  (an honest refusal)" if honest else "  (a refusal)" if refused else ""
        if output.final_answer != output.answer:
            note += "  (without its reasoning block)"
        yield "answer", quoted(output.final_answer) + note
        if RELEVANCE in row.low and row.quartet.reason and not honest:
            # The judge is not asked about an empty answer.
            yield "judge" if output.final_answer.strip() else "note", row.quartet.reason
    if must_pass(row.case) and row.low:
        yield "note", "The row is tagged must_pass, so nothing excuses it."
    elif set(row.fallen) & set(row.case.known_bad):
        yield "note", "known_bad does not excuse a fall below the baseline."
    elif row.excuses.get(causes(row)[0][1]) == KNOWN_BAD and RELEVANCE not in row.fallen:
        yield "note", "known_bad on recall excuses the answer only where it is a refusal."
    if FAITHFULNESS in row.blocking and FAITHFULNESS not in row.low:
        yield "note", "A new unsupported claim blocks whatever the score."
    if FAITHFULNESS in row.failing:
        yield from _claim_evidence(row, output.contexts)
    for name in row.failing:
        if name not in (RECALL, *explained) and (finding := row.quartet.findings.get(name)):
            yield from (("found", line) for line in finding.evidence)
    # These two are overruled claim by claim.
    yield from _score_overruling(row, (FAITHFULNESS, RECALL, *explained))


def _search_evidence(searches: Sequence[Search]) -> Iterator[Evidence]:
    if not searches:
        yield "search", "none: the agent called no tool"
    yield from (("search", search_line(search)) for search in searches[:_MOST_SEARCHES])
    if more := len(searches[_MOST_SEARCHES:]):
        yield "", f"and {more} more"


def _retrieval_evidence(row: RowResult, chunks: Sequence[Context]) -> Iterator[Evidence]:
    case, quartet = row.case, row.quartet
    names = [chunk_name(chunks, index) for index in range(len(chunks))]
    if RECALL in row.low:
        by_id = case.labels is not None and not case.evidence
        if by_id:
            yield "wanted", listing(case.relevant_ids or ())
        else:
            judged = {claim.text: claim for claim in quartet.reference_claims}
            # Each claim of a reference is shown, since each has its own command.
            shown = quartet.missing if judged else quartet.missing[:_MOST_QUOTES]
            for text in shown:
                yield "wanted", quoted(text)
                yield from _overruling(row, judged[text], "supported") if text in judged else ()
            if more := len(quartet.missing) - len(shown):
                yield "", f"and {more} more"
        yield "got", listing(names) or "nothing"
        if by_id and quartet.relevant:
            yield "missing", listing(quartet.missing)
        if finding := quartet.findings.get(RECALL):
            yield from (("label", line) for line in finding.evidence)
    if PRECISION in row.low:
        junk = [name for index, name in enumerate(names) if index not in quartet.relevant]
        yield ("junk", listing(junk)) if junk else ("junk", "none, but nothing was retrieved")


def _grounds(claim: Claim, chunks: Sequence[Context]) -> str:
    if claim.verdict == "contradicted" and claim.context is not None and claim.quote:
        return f"{shorten(chunk_name(chunks, claim.context), 80)} says {quoted(claim.quote)}"
    return claim.reason


def _claim_evidence(row: RowResult, chunks: Sequence[Context]) -> Iterator[Evidence]:
    for claim in (each for each in row.quartet.claims if each.fails):
        yield "claim", f"{claim.verdict}: {quoted(claim.text)}"
        if not claim.overrule and (grounds := _grounds(claim, chunks)):
            yield "", grounds
        yield from _overruling(row, claim, "supported")
    yield from (("remark", f"harmless: {quoted(c.text)}") for c in row.quartet.claims if c.minor)


def _overruling(row: RowResult, judged: Claim | JudgedScore, verdict: str) -> Iterator[Evidence]:
    """Why a person failed it, or else the command that passes it."""
    if use := next((each for each in row.quartet.overrules if each.id == judged.overrule), None):
        yield "overrule", f"failed by a person: {shorten(use.why, 200)}"
    elif judged.id:
        yield "if wrong", command(judged.id, verdict)


def _score_overruling(row: RowResult, explained: Sequence[str]) -> Iterator[Evidence]:
    for name in row.failing:
        if (judged := row.quartet.judged.get(name)) and (judged.overrule or name not in explained):
            # Not "the judge gave": a rule may have decided, as for a citation of no passage.
            yield "score", f"{name} was scored {judged.score:.2f}"
            yield from _overruling(row, judged, "pass")
    for use in row.quartet.overrules:
        if use.lapsed and use.metric in row.failing:
            yield "note", f"The overrule {use.id} has lapsed: what it was about has changed."
