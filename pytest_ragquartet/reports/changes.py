"""In words: how a row moved since the baseline, and the evidence."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_ragquartet.baseline_row import HashedChunk, HashedText, Snapshot
from pytest_ragquartet.gate.blame import DIRECTIONS, Change
from pytest_ragquartet.reports.word_diff import word_diff
from pytest_ragquartet.results import RowResult
from pytest_ragquartet.text import arrow, counted, listing, quoted, shorten

STAGES = {
    "retrieval": "retrieval",
    "generation": "generation",
    "either": "retrieval or generation",
    "scoring": "the judge or the metric",
    "overrule": "an overrule",
    "labels": "the labels",
    "retrieval_or_labels": "retrieval or the labels",
}
# How many rows of each direction are shown, unless all are asked for.
MOST_ROWS = 3
_MOST_CLAIMS = _MOST_CHUNKS = 5


def score_moves(change: Change) -> str:
    moves = sorted(change.moved.items(), key=lambda move: move[1][1] - move[1][0])
    return ", ".join(f"{name} {arrow(*pair)}" for name, pair in moves)


def headline(change: Change) -> str:
    return f"{change.direction}, by {STAGES[change.stage]}: {score_moves(change) or 'equal scores'}"


def evidence(change: Change, *, with_answer: bool = True) -> list[str]:
    return [*_retrieval(change), *_claims(change), *(_answer(change) if with_answer else ())]


def row_history(row: RowResult, change: Change | None) -> list[str]:
    """For a scored row of a set that has a baseline."""
    if row.before is None:
        return ["the row is new, or its question or labels changed"]
    if not change:
        return ["no score has moved"]
    old = [name for name in row.low if name in row.before.low and name not in change.worsened]
    apart = [f"not from this change: {listing(old)} was already low"] if old else []
    return [headline(change), *evidence(change), *apart]


def _names(chunks: Sequence[HashedChunk], side: Snapshot) -> str:
    wanted = [side.retrieved[position] for position in side.relevant]
    named = [chunk for chunk in chunks if _name(chunk)]
    names = {_name(chunk): chunk in wanted for chunk in named}
    shown = [f"{name} (wanted)" for name, is_wanted in names.items() if is_wanted]
    shown += [name for name, is_wanted in names.items() if not is_wanted]
    if nameless := len(chunks) - len(named):
        relevant = sum(chunk in wanted for chunk in chunks if chunk not in named)
        note = f" ({relevant} wanted)" if relevant else ""
        shown.append(f"{counted(nameless, 'chunk')} with no id{note}")
    more = f" and {len(shown) - _MOST_CHUNKS} more" if len(shown) > _MOST_CHUNKS else ""
    return ", ".join(shown[:_MOST_CHUNKS]) + more


def _name(chunk: HashedChunk) -> str:
    """Chunks of one document are told apart by their words, or else by their hashes."""
    name = shorten(str(chunk.id or chunk.doc_id or ""), 80)
    if chunk.snippet:
        return f"{name} {quoted(chunk.snippet)}".lstrip()
    return f"{name} (text {chunk.hash[:6]})" if name and chunk.id is None else name


def _retrieval(change: Change) -> Iterator[str]:
    if change.same_chunks:
        return
    findings = [
        ("{} fell out of the results", change.left, change.before),
        ("{} came into the results", change.entered, change.after),
        ("the text of {} changed", change.reworded, change.after),
    ]
    how = "under other ids" if change.same_text_retrieved else "in another order"
    lines = [words.format(_names(chunks, side)) for words, chunks, side in findings if chunks]
    yield from lines or [f"the same texts came {how}"]


def kept_text(kept: HashedText) -> str:
    return "(its text was not kept)" if kept.text is None else quoted(kept.text)


def _claims(change: Change) -> Iterator[str]:
    context = "same context, " if change.same_text_retrieved else ""
    answer = "same answer, " if change.same_answer else ""
    lines = [
        f"{context}{answer}new {claim.verdict} claim: {kept_text(claim)}"
        for claim in change.newly_unsupported
    ]
    if change.direction != "worse":
        lines += [
            f"no longer {claim.verdict}: {kept_text(claim)}"
            for claim in change.no_longer_unsupported
        ]
    yield from lines[:_MOST_CLAIMS]
    if len(lines) > _MOST_CLAIMS:
        yield f"and {counted(len(lines) - _MOST_CLAIMS, 'more claim')}"


def _answer(change: Change) -> Iterator[str]:
    was, now = change.before.answer, change.after.answer
    if change.same_answer or not was or not now:
        return
    if was.text is None or now.text is None:
        yield "the answer changed"
    else:
        yield f"answer: {word_diff(was.text, now.text)}"


def change_lines(
    changes: Sequence[Change], *, most: int | None, shown_already: Iterable[object] = ()
) -> Iterator[str]:
    """The worst first. Rows whose keys are in `shown_already` get no evidence."""
    brief = set(shown_already)
    if most is not None and len(changes) > 2 * most:
        # With many changes, only the rows that got worse show their evidence.
        brief.update(change.after.key for change in changes if change.direction != "worse")
    for direction in DIRECTIONS:
        alike = sorted((c for c in changes if c.direction == direction), key=severity, reverse=True)
        for change in alike[:most]:
            yield f"    {shorten(change.after.key.id, 80)}: {headline(change)}"
            if change.after.key not in brief:
                yield from (f"      {line}" for line in evidence(change))
        if rest := [change.after.key.id for change in alike[len(alike[:most]) :]]:
            yield f"    {len(rest)} more {direction} (-v shows them): {listing(rest, 3)}"


def severity(change: Change) -> tuple[bool, float]:
    crossed = set(change.after.low) != set(change.before.low)
    return crossed, max((abs(now - was) for was, now in change.moved.values()), default=0.0)


def tally(changes: Sequence[Change], rewritten: int, **others: int) -> str:
    """`rewritten` counts the rows that have another answer, and did not move."""
    parts = []
    for direction in DIRECTIONS:
        if stages := [STAGES[change.stage] for change in changes if change.direction == direction]:
            by_stage = [f"{stages.count(stage)} by {stage}" for stage in dict.fromkeys(stages)]
            parts.append(f"{len(stages)} {direction} ({', '.join(by_stage)})")
    if rewritten:
        parts.append(f"{counted(rewritten, 'answer')} changed, scores equal")
    parts += [f"{count} {name}" for name, count in others.items() if count]
    return ", ".join(parts)
