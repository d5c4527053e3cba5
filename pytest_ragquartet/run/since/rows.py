"""What a branch gives up in a set's rows, baseline and overrules."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from pytest_ragquartet.engine.registry import chosen_metrics
from pytest_ragquartet.gate.accepting import comparable, fall
from pytest_ragquartet.gate.assessment import must_pass
from pytest_ragquartet.gate.thresholds import row_thresholds
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.model import RULES, Case, meets
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.reports import changes
from pytest_ragquartet.reports.overrules import Entry
from pytest_ragquartet.reports.word_diff import word_diff
from pytest_ragquartet.results import Loss, RowKey, Snapshot
from pytest_ragquartet.run.golden_set import GoldenSet
from pytest_ragquartet.run.since.earlier import Earlier
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.text import counted, group_title, listing, quoted, shorten, tell_apart

Rows = Mapping[RowKey, Snapshot]
# A row is no harder for losing one of these, or for having another. It is for gaining one.
_DEMANDS = ("relevant_ids", "evidence", *RULES)


def arrow(was: float, now: float) -> str:
    return " -> ".join(tell_apart(was, now))


def _reason(row: Snapshot) -> str:
    return f"Reason: {row.accepted}" if row.accepted else "No reason was given."


def baseline_losses(golden: GoldenSet, old: Rows, new: Rows) -> Iterator[Loss]:
    """`new` is the baseline that the branch would merge."""
    components = {name: metric.half for name, metric in golden.known_metrics.items()}
    pairs = {key: (was, row) for key, row in new.items() if (was := comparable(old.get(key), row))}
    yield from _means(golden, list(pairs.values()))
    falls = [(key, fall(was, row, components)) for key, (was, row) in pairs.items()]
    worse = [(key, change) for key, change in falls if change]
    for key, change in sorted(worse, key=lambda each: changes.severity(each[1]), reverse=True):
        moves = (
            f"{name} {arrow(*move)}"
            for name, move in change.moved.items()
            if name in change.worsened
        )
        what = ", ".join(moves) or "the same scores"
        if change.after.is_by_another(change.before.judge):
            what += ", under another judge"
        claims = [
            f"New {c.verdict} claim: {changes.kept_text(c)}" for c in change.newly_unsupported
        ]
        text = " ".join([f"{what}.", _reason(change.after), *claims[:1]])
        yield Loss("regression", golden.name, group_title(key.id, key.variant), text)
    # Under the `rows` gate, the baseline excuses nothing.
    for key, row in new.items() if golden.settings.gate != "rows" else ():
        known = pairs[key][0].scores if key in pairs else {}
        if low := [f"{name} {row.scores[name]:.2f}" for name in row.low if name not in known]:
            text = f"accepted with {listing(low)}. {_reason(row)}"
            yield Loss("failing", golden.name, group_title(key.id, key.variant), text)
    yield from _no_longer_held(golden, old, new)


def _means(golden: GoldenSet, pairs: Sequence[tuple[Snapshot, Snapshot]]) -> Iterator[Loss]:
    scores: dict[tuple[str | None, str], list[tuple[float, float]]] = {}
    for was, now in pairs:
        for name in filter(was.scores.__contains__, now.scores):
            both = was.scores[name], now.scores[name]
            scores.setdefault((now.key.variant, name), []).append(both)
    for (variant, name), boths in scores.items():
        before, after = map(fmean, zip(*boths, strict=True))
        if not meets(after, before):
            text = f"{name} {arrow(before, after)} on {counted(len(boths), 'row')}"
            yield Loss("mean", golden.name, None, group_title(text, variant))


def _no_longer_held(golden: GoldenSet, old: Rows, new: Rows) -> Iterator[Loss]:
    """Rows and scores that left the baseline, though the row is still in the set."""
    ids, lost = {case.id for case in golden.cases}, dict[str, list[str]]()
    for key, was in old.items():
        if key not in new and key.id in ids:
            what = "the rows" if key.variant is None else f'the variant "{key.variant}" of the rows'
            lost.setdefault(what, []).append(key.id)
        elif key in new and comparable(was, new[key]):
            for name in (name for name in was.scores if name not in new[key].scores):
                lost.setdefault(f"{name} for the rows", []).append(key.id)
    for what, of_rows in lost.items():
        yield Loss("setting", golden.name, None, f"the baseline has lost {what} {listing(of_rows)}")


def overrule_losses(golden: GoldenSet, earlier: Earlier) -> Iterator[Loss]:
    """One that passes a verdict is a loss, and so is deleting one that failed a verdict."""
    now = {each.id: each for each in golden.overrules}
    for each in now.values():
        if each.passes and earlier.overrules.get(each.id) != each:
            entry = Entry(golden.name, each.row, each.use(lapsed=False))
            yield Loss("overrule", golden.name, each.row, entry.verdict)
    for each in earlier.overrules.values():
        if each.set == golden.stored_name and not each.passes and each.id not in now:
            entry = Entry(golden.name, each.row, each.use(lapsed=False))
            yield Loss("overrule", golden.name, each.row, f"removed: {entry.verdict}")


def row_losses(golden: GoldenSet, earlier: Earlier) -> Iterator[Loss]:
    old, new = {c.id: c for c in earlier.cases or ()}, {c.id: c for c in golden.cases}
    added = {case.question: case for case in golden.cases if case.id not in old}
    for was in old.values():
        if now := new.get(was.id) or added.get(was.question):
            if edits := list(_edits(was, now)):
                yield Loss("edited", golden.name, was.id, "; ".join(edits))
        else:
            yield Loss("deleted", golden.name, was.id, quoted(shorten(was.question, 100)))
    for case in golden.cases:
        for name, why in case.known_bad.items():
            if case.id not in old or name not in old[case.id].known_bad:
                yield Loss("known_bad", golden.name, case.id, f"{name}: {why}")


def _edits(was: Case, now: Case) -> Iterator[str]:
    """The changes that may make a row easier to pass."""
    if was.id != now.id:
        yield f"renamed to {now.id}"
    if portable(was.question) != portable(now.question):
        yield f"question: {word_diff(was.question, now.question)}"
    if was.history != now.history:
        yield "other history"
    if was.answerable != now.answerable:
        yield f"now {'answerable' if now.answerable else 'unanswerable'}"
    for name in (*_DEMANDS, "references"):
        before, after = (set(map(portable, getattr(case, name) or ())) for case in (was, now))
        # More references, or more relevant chunks, give more ways to be right.
        widens = bool(before) and name not in RULES
        verbs = {"lost": before - after, "gained": after - before if widens else set()}
        if moves := [
            f"{verb} {listing(sorted(texts), 3)}" for verb, texts in verbs.items() if texts
        ]:
            yield f"{name} {' and '.join(moves)}"
    if was.grades != now.grades and was.grades:
        yield "other grades"
    if must_pass(was) and not must_pass(now):
        yield "no longer must_pass"


def _held_to(case: Case, metrics: Sequence[Metric], settings: Settings) -> dict[str, float]:
    return row_thresholds(case, [m for m in metrics if m.applies(case)], settings, {}, {})


def threshold_losses(golden: GoldenSet, earlier: Earlier, settings: Settings) -> Iterator[Loss]:
    """By what each row is held to, whether a setting, a tag or the row itself has changed."""
    assert earlier.settings is not None
    new, lowered = {case.id: case for case in golden.cases}, dict[str, list[str]]()
    metrics = chosen_metrics(golden.known_metrics, settings)
    kept = [case for case in earlier.cases or () if case.id in new]
    for was in kept:
        now = _held_to(new[was.id], metrics, settings)
        for name, threshold in _held_to(was, earlier.metrics, earlier.settings).items():
            if name not in now and threshold:
                lowered.setdefault(f"{name} is no longer checked", []).append(was.id)
            elif not meets(now.get(name, 0), threshold):
                lowered.setdefault(f"{name} {arrow(threshold, now[name])}", []).append(was.id)
    for what, ids in lowered.items():
        rows = (
            "every row"
            if len(ids) == len(kept)
            else f"{counted(len(ids), 'row')}: {listing(ids, 5)}"
        )
        yield Loss("threshold", golden.name, None, f"{what} on {rows}")
