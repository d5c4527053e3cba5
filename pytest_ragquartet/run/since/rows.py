"""What a branch gives up in a set's rows, baseline and overrules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from msgspec import structs

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.engine.registry import chosen_metrics
from pytest_ragquartet.gate.accepting import comparable, fall
from pytest_ragquartet.gate.assessment import must_pass
from pytest_ragquartet.gate.snapshots import inputs_hash
from pytest_ragquartet.gate.thresholds import row_thresholds
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.model import RULES, Case, RowKey, meets
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.reports import changes
from pytest_ragquartet.reports.overrules import Entry
from pytest_ragquartet.reports.word_diff import word_diff
from pytest_ragquartet.results import Loss, RunResult
from pytest_ragquartet.run.golden_set import GoldenSet
from pytest_ragquartet.run.since.earlier import Earlier
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.overrules import Overrule
from pytest_ragquartet.text import arrow, counted, group_title, listing, quoted, shorten

Rows = Mapping[RowKey, Snapshot]
# A row is no harder for losing one of these, or for having another. It is for gaining one.
_DEMANDS = ("relevant_ids", "evidence", *RULES)


def _reason(row: Snapshot) -> str:
    return f"Reason: {row.accepted}" if row.accepted else "No reason was given."


def _paired(golden: GoldenSet, earlier: Earlier) -> Iterator[tuple[Case, Case | None]]:
    """Each earlier row, and what it is now. Its question finds a row that has another id."""
    old, new = {c.id: c for c in earlier.cases or ()}, {c.id: c for c in golden.cases}
    added = {portable(case.question): case for case in golden.cases if case.id not in old}
    for was in old.values():
        yield was, new.get(was.id) or added.pop(portable(was.question), None)


def _earlier_baseline(golden: GoldenSet, earlier: Earlier, new: Rows) -> Rows:
    """A row that has only got another id, or more demands, can still be compared with `new`."""
    same = {
        (was.id, inputs_hash(was)): (now.id, inputs_hash(now))
        for was, now in _paired(golden, earlier)
        if now and not any(_edits(was, now))
    }
    rows = {}
    for key, row in earlier.baseline.items():
        id_, inputs = same.get((key.id, row.inputs), (key.id, row.inputs))
        now = new.get(key._replace(id=id_))
        if now and now.inputs == inputs:
            rows[now.key] = replace(row, key=now.key, inputs=inputs)
        else:
            rows.setdefault(key, row)
    return rows


def baseline_losses(
    golden: GoldenSet, earlier: Earlier, stored: Rows, run: RunResult
) -> Iterator[Loss]:
    """`stored` is the baseline that the branch would merge."""
    ids = set(redacted([case.id for case in golden.cases]))
    new = {key: row for key, row in stored.items() if key.id in ids}
    old = _earlier_baseline(golden, earlier, new)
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
    # A baseline that was edited by hand may not say which of its scores are low.
    thresholds = {row.key[1:]: row.thresholds for row in run.rows if row.key.set == golden.name}
    # Under the `rows` gate, the baseline excuses nothing.
    for key, row in new.items() if golden.settings.gate != "rows" else ():
        known, least = pairs[key][0].scores if key in pairs else {}, thresholds.get(key[1:], {})
        if low := [
            f"{name} {score:.2f}"
            for name, score in row.held_scores.items()
            if name not in known and (name in row.low or not meets(score, least.get(name, 0)))
        ]:
            text = f"accepted with {listing(low)}. {_reason(row)}"
            yield Loss("failing", golden.name, group_title(key.id, key.variant), text)
    yield from _no_longer_held(golden, old, new)


def _means(golden: GoldenSet, pairs: Sequence[tuple[Snapshot, Snapshot]]) -> Iterator[Loss]:
    scores: dict[tuple[str | None, str], list[tuple[float, float]]] = {}
    for was, now in pairs:
        for name in filter(was.scores.__contains__, now.scores):
            both = was.scores[name], now.scores[name]
            scores.setdefault((now.key.variant, name), []).append(both)
    for (variant, name), of_rows in scores.items():
        before, after = map(fmean, zip(*of_rows, strict=True))
        if not meets(after, before):
            text = f"{name} {arrow(before, after)} on {counted(len(of_rows), 'row')}"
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


def unchecked_losses(golden: GoldenSet, baseline: Rows, run: RunResult) -> Iterator[Loss]:
    """Whatever deselects a row, be it `-k`, a tag or a hook, lets that row get worse."""
    plan = next(each for each in run.sets if each.name == golden.name)
    ids, variants = {key.id for key in plan.expected}, {key.variant for key in plan.expected}
    stored = dict.fromkeys(key.variant for key in baseline if key.variant)
    if rows := [case.id for case in golden.cases if case.id not in ids]:
        what = f"{len(rows)} of {counted(len(golden.cases), 'row')}: {listing(rows)}"
    elif names := [name for name in stored if name not in redacted(list(variants))]:
        what = f"{counted(len(names), 'variant')}: {listing(names)}"
    elif not plan.is_whole:
        what = "rows of some variants"
    else:
        return
    yield Loss("unchecked", golden.name, None, f"this run leaves out {what}")


def overrule_losses(golden: GoldenSet, earlier: Earlier) -> Iterator[Loss]:
    """One that passes a verdict is a loss, and so is the end of one that failed a verdict."""

    def lacks(others: Mapping[str, Overrule], each: Overrule) -> bool:
        other = others.get(each.id)
        return not other or structs.replace(other, why=each.why, row=each.row) != each

    def loss(each: Overrule, start: str = "") -> Loss:
        verdict = Entry(golden.name, each.row, each.use(lapsed=False)).verdict
        return Loss("overrule", golden.name, group_title(each.row, each.variant), start + verdict)

    yield from (loss(e) for e in golden.overrules if e.passes and lacks(earlier.overrules, e))
    current = {each.id: each for each in golden.overrules}
    ids = {was.id: now.id for was, now in _paired(golden, earlier) if now}
    for each in earlier.overrules.values():
        # An overrule that names a row's old id no longer holds.
        is_kept = not lacks(current, each) and current[each.id].row == ids.get(each.row)
        if each.row in ids and not (each.passes or is_kept):
            yield loss(each, "removed: ")


def row_losses(golden: GoldenSet, earlier: Earlier) -> Iterator[Loss]:
    excused = {}
    for was, now in _paired(golden, earlier):
        if now is None:
            yield Loss("deleted", golden.name, was.id, quoted(shorten(was.question, 100)))
            continue
        excused[now.id] = was.known_bad
        if edits := list(_edits(was, now)):
            yield Loss("edited", golden.name, now.id, "; ".join(edits))
    for case in golden.cases:
        for name, why in case.known_bad.items():
            if name not in excused.get(case.id, ()):
                yield Loss("known_bad", golden.name, case.id, f"{name}: {why}")


def _labelled_by(case: Case) -> str | None:
    """The field that the retriever is scored on."""
    return next((f for f in ("evidence", "relevant_ids", "reference") if getattr(case, f)), None)


def _turns(case: Case) -> list[tuple[str, str]]:
    return [(turn["role"], portable(turn["content"])) for turn in case.history]


def _edits(was: Case, now: Case) -> Iterator[str]:
    """The changes that may make a row easier to pass."""
    if portable(was.question) != portable(now.question):
        yield f"question: {word_diff(was.question, now.question)}"
    if _turns(was) != _turns(now):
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
    if (field := _labelled_by(was)) and getattr(now, field) and _labelled_by(now) != field:
        yield f"the search is scored on {_labelled_by(now)} in place of {field}"
    if was.grades != now.grades and was.relevant_ids:
        yield "other grades"
    if must_pass(was) and not must_pass(now):
        yield "no longer must_pass"


def held_to(case: Case, metrics: Sequence[Metric], settings: Settings) -> dict[str, float]:
    return row_thresholds(case, [m for m in metrics if m.applies(case)], settings, {}, {})


def threshold_losses(golden: GoldenSet, earlier: Earlier, settings: Settings) -> Iterator[Loss]:
    """By what each row is held to, whether a setting, a tag or the row itself has changed."""
    assert earlier.settings is not None
    lowered = dict[str, list[str]]()
    metrics = chosen_metrics(golden.known_metrics, settings)
    kept = [(was, case) for was, case in _paired(golden, earlier) if case]
    for was, case in kept:
        now = held_to(case, metrics, settings)
        for name, threshold in held_to(was, earlier.metrics, earlier.settings).items():
            if name not in now and threshold:
                lowered.setdefault(f"{name} is no longer checked", []).append(case.id)
            elif not meets(now.get(name, 0), threshold):
                lowered.setdefault(f"{name} {arrow(threshold, now[name])}", []).append(case.id)
    for what, ids in lowered.items():
        some = f"{counted(len(ids), 'row')}: {listing(ids, 5)}"
        rows = "every row" if len(ids) == len(kept) else some
        yield Loss("threshold", golden.name, None, f"{what} on {rows}")
