"""Two runs side by side: what moved between them, or what a new judge sees otherwise."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.gate.accepting import comparable
from pytest_ragquartet.gate.blame import Change
from pytest_ragquartet.model import Component, RowKey
from pytest_ragquartet.reports.changes import change_lines, kept_text, score_moves, tally
from pytest_ragquartet.reports.means import Figures, decimal, signed
from pytest_ragquartet.results import RowResult
from pytest_ragquartet.text import counted, group_title, shorten

Rows = Mapping[RowKey, Snapshot]


def comparison_lines(
    old: Rows,
    new: Rows,
    components: Mapping[str, Component],
    results: Mapping[RowKey, RowResult],
    *,
    most: int | None,
) -> Iterator[str]:
    """`results` are the rows behind `new`, if they are known."""
    groups: dict[tuple[str, str | None], list[Change]] = {}
    for key, row in new.items():
        if before := comparable(old.get(key), row):
            pair = Change(before, row, components, results.get(key))
            groups.setdefault((key.set, key.variant), []).append(pair)
    for group, pairs in groups.items():
        yield f"{group_title(*group)}: {counted(len(pairs), 'row')} in both"
        if any(pair.after.is_by_another(pair.before.judge) for pair in pairs):
            yield from _between_judges(pairs, most)
        else:
            moved = [pair for pair in pairs if pair.has_moved]
            rewritten = sum(not (pair.has_moved or pair.same_answer) for pair in pairs)
            yield from _means(pairs)
            yield f"  {tally(moved, rewritten, unmoved=len(pairs) - len(moved) - rewritten)}"
            yield from change_lines(moved, most=most)
    shared = sum(map(len, groups.values()))
    if shared < max(len(old), len(new)):
        yield (
            f"Not compared: {counted(len(old) - shared, 'row')} of A and {len(new) - shared} of B, "
            "which the other lacks, did not score, or has with another question or labels."
        )


def _means(pairs: Sequence[Change]) -> Iterator[str]:
    names = dict.fromkeys(name for pair in pairs for name in pair.after.scores)
    for name in names:
        both = [
            (pair.before.scores[name], pair.after.scores[name])
            for pair in pairs
            if name in pair.before.scores and name in pair.after.scores
        ]
        found = Figures.of([now for _, now in both], [now - was for was, now in both])
        if found.change is not None and found.change_interval:
            low, high = map(signed, found.change_interval)
            yield (
                f"  {name:<{max(map(len, names))}}  {decimal(fmean(was for was, _ in both))} -> "
                f"{decimal(found.mean)}  {signed(found.change)} [{low}, {high}]"
                f"  on {counted(found.pairs, 'row')}"
            )


def _between_judges(pairs: Sequence[Change], most: int | None) -> Iterator[str]:
    same = [pair for pair in pairs if pair.after.has_output_of(pair.before)]
    yield f"  The judges differ. {counted(len(same), 'row')} had the same answer and contexts."
    if others := len(pairs) - len(same):
        yield f"  The other {others} are left out: judge and pipeline cannot be told apart there."
    yield from _means(same)
    flipped = [pair for pair in same if _flipped_metrics(pair) or _flipped_claims(pair)]
    flipped.sort(key=lambda pair: not _flipped_metrics(pair))
    rows = [(bool(pair.before.low), bool(pair.after.low)) for pair in same]
    claims = sum(len(_flipped_claims(pair)) for pair in flipped)
    yield (
        f"  Flipped: {counted(rows.count((False, True)), 'row')} from pass to fail, "
        f"{rows.count((True, False))} from fail to pass, and {counted(claims, 'claim')}"
    )
    for pair in flipped[:most]:
        was, now = ("fails" if row.low else "passes" for row in (pair.before, pair.after))
        verdict = f"still {now}" if was == now else f"now {now}"
        yield f"    {shorten(pair.after.key.id, 80)} {verdict}: {score_moves(pair)}".rstrip(": ")
        yield from (f"      {line}" for line in (*_flipped_claims(pair), *_own_claims(pair)))
    if rest := len(flipped) - len(flipped[:most]):
        yield f"    {rest} more (-v shows them)"


def _flipped_metrics(pair: Change) -> set[str]:
    return set(pair.before.low).symmetric_difference(pair.after.low) & pair.moved.keys()


def _flipped_claims(pair: Change) -> list[str]:
    earlier = {claim.hash: claim for claim in pair.before.claims}
    return [
        f"{was.verdict} -> {claim.verdict}: {kept_text(claim if claim.text else was)}"
        for claim in pair.after.claims
        if (was := earlier.get(claim.hash)) and was.verdict != claim.verdict
    ]


def _own_claims(pair: Change) -> Iterator[str]:
    """The failing claims that only one side has. Two judges seldom word a claim alike."""
    for side, row, other in (("A", pair.before, pair.after), ("B", pair.after, pair.before)):
        shared = {claim.hash for claim in other.claims}
        for claim in row.claims:
            if claim.fails and claim.hash not in shared:
                yield f"{claim.verdict} in {side} alone: {kept_text(claim)}"
