"""What `ragquartet calibrate` prints."""

from collections.abc import Iterator, Sequence
from statistics import fmean, pstdev

from pytest_ragquartet.calibration import agreement
from pytest_ragquartet.calibration.agreement import Figure, Point
from pytest_ragquartet.calibration.labelled import LABELS, Judged
from pytest_ragquartet.model import FAITHFULNESS, RELEVANCE, meets
from pytest_ragquartet.text import counted, quoted, shorten

_MOST_CLAIMS = 2


def _point(name: str, judged: Judged) -> Point | None:
    score, answer = judged.quartet.scores.get(name), judged.answer
    return None if score is None else Point(score, answer.labels[name], answer.group)


def _figure_line(label: str, measured: Figure, note: str = "") -> str:
    return f"  {label:<18} {_shown(measured)}  {note}".rstrip()


def _shown(measured: Figure) -> str:
    return "{:.2f} [{:.2f}, {:.2f}]".format(*measured)


def metric_lines(
    name: str, threshold: float, rounds: Sequence[Sequence[Judged]], worst: int
) -> Iterator[str]:
    """The figures are those of the first round, whose replies the gate would use."""
    labelled = [judged for judged in rounds[0] if name in judged.answer.labels]
    scored = [(judged, point) for judged in labelled if (point := _point(name, judged))]
    points = [point for _, point in scored]
    groups = counted(len({point.group for point in points}), "group")
    yield f"{name} at threshold {threshold:g}: scored on {len(scored)} of {len(labelled)}, {groups}"
    if len({point.group for point in points}) == 1 < len(points):
        yield "  With one group, the intervals treat its answers as independent."
    yield from _error_rates(LABELS[name], points, threshold)
    if agreement.has_both_labels(points):
        yield _figure_line("balanced accuracy", agreement.balanced_accuracy(points, threshold))
        lengths = [p._replace(score=len(judged.answer.output.answer or "")) for judged, p in scored]
        by_length = agreement.auroc(lengths).value
        note = f"answer length alone: {max(by_length, 1 - by_length):.2f}"
        yield _figure_line("AUROC", agreement.auroc(points), note)
        yield from _suggestion(points, threshold)
    elif points:
        yield "  Balanced accuracy, AUROC and a threshold need answers with each label."
    yield from _variation(name, threshold, rounds)
    yield from _disagreements(name, threshold, scored, worst)


def _error_rates(word: str, points: Sequence[Point], threshold: float) -> Iterator[str]:
    for is_good, label, what in (
        (True, "false alarms", f"{word} answers fail"),
        (False, "misses", "others pass"),
    ):
        if side := [point for point in points if point.is_good == is_good]:
            wrong = sum(agreement.disagrees(point, threshold) for point in side)
            note = f"{wrong} of {len(side)} {what}"
            yield _figure_line(label, agreement.error_rate(side, threshold), note)


def _suggestion(points: Sequence[Point], threshold: float) -> Iterator[str]:
    found = agreement.suggest(points, threshold)
    if found is None:
        yield "  No threshold is suggested: that takes two groups with each label."
        return
    picked, accuracy = counted(found.picked_on, "answer"), _shown(found.accuracy)
    yield f"  suggested threshold {found.threshold:g}, picked on {picked}"
    yield f"    on the {found.scored_on} of the other groups: balanced accuracy {accuracy}"
    if found.threshold != threshold:
        advice = ", so keep it" if found.present_accuracy.value >= found.accuracy.value else ""
        yield f"    there {threshold:g} gives {_shown(found.present_accuracy)}{advice}"


def _variation(name: str, threshold: float, rounds: Sequence[Sequence[Judged]]) -> Iterator[str]:
    by_answer = [
        [_point(name, judged) for judged in repeats] for repeats in zip(*rounds, strict=True)
    ]
    whole = [list(filter(None, points)) for points in by_answer if all(points)]
    if len(rounds) == 1 or not whole:
        return
    flips = sum(len({meets(point.score, threshold) for point in points}) > 1 for points in whole)
    spread = fmean(pstdev(point.score for point in points) for points in whole)
    yield (
        f"  over {len(rounds)} repeats: {flips} of {len(whole)} answers both pass and fail; "
        f"mean deviation {spread:.3f}"
    )
    by_round = list(zip(*whole, strict=True))
    if agreement.has_both_labels(by_round[0]):
        each = (agreement.balanced_accuracy(points, threshold).value for points in by_round)
        yield f"    balanced accuracy of each: {', '.join(f'{value:.2f}' for value in each)}"


def _disagreements(
    name: str, threshold: float, scored: Sequence[tuple[Judged, Point]], worst: int
) -> Iterator[str]:
    wrong = [pair for pair in scored if agreement.disagrees(pair[1], threshold)]
    wrong.sort(key=lambda pair: -abs(pair[1].score - pair[1].is_good))
    for is_good, title in ((True, "false alarms"), (False, "misses")):
        if side := [pair for pair in wrong if pair[1].is_good == is_good][:worst]:
            yield f"  worst {title}:"
        for judged, point in side:
            case = judged.answer.case
            yield f"    line {case.line}, {shorten(case.id, 60)}: scored {point.score:.2f}"
            yield from (f"      {line}" for line in _evidence(name, judged))


def _evidence(name: str, judged: Judged) -> Iterator[str]:
    answer, quartet = judged.answer, judged.quartet
    doubted = [claim for claim in quartet.claims if claim.fails]
    if name != FAITHFULNESS:
        yield f"question {quoted(answer.case.question)}"
    if name == FAITHFULNESS and doubted:
        for claim in doubted[:_MOST_CLAIMS]:
            yield f"{claim.verdict}: {quoted(claim.text)} {claim.reason}".rstrip()
    elif name == FAITHFULNESS and answer.unsupported:
        yield from (
            f"labelled unsupported: {quoted(span)}" for span in answer.unsupported[:_MOST_CLAIMS]
        )
    else:
        yield f"answer {quoted(answer.output.final_answer)}"
    if name == RELEVANCE and quartet.reason:
        yield f"judge: {quartet.reason}"
    elif finding := quartet.findings.get(name):
        yield from finding.evidence[:2]
