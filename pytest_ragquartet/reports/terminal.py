"""The summary at the end of a run."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from pytest_ragquartet.gate.blame import unmatched_ids
from pytest_ragquartet.gate.diagnosis import cause_of
from pytest_ragquartet.reports import changes
from pytest_ragquartet.reports.means import mean_lines, side_by_side
from pytest_ragquartet.reports.overrules import harmless_count, harmless_lines
from pytest_ragquartet.reports.overview import Overview, outcome_tally
from pytest_ragquartet.reports.time_and_size import size_lines
from pytest_ragquartet.reports.wording import advice, error_lines, estimate_line, usage_lines
from pytest_ragquartet.results import RowResult, RunResult, SetPlan
from pytest_ragquartet.text import counted, group_title, listing, quoted

Tone = Literal["title", "good", "bad", "warning"]
# A few chosen rows may all miss by chance.
_FEWEST_FOR_ID_ADVICE = 5
_MOST_FAILURES, _MOST_LAPSED = 5, 20


class Line(NamedTuple):
    text: str
    tone: Tone | None = None


def _toned(texts: Iterable[str], tone: Tone | None = None) -> Iterator[Line]:
    return (Line(text, tone) for text in texts)


def summary_lines(view: Overview, verbosity: int) -> Iterator[Line]:
    run = view.run
    if given_up := view.given_up:
        yield Line(given_up.headline, "warning" if given_up.sections else None)
        yield from _toned(given_up.lines(None if verbosity > 0 else _MOST_FAILURES))
    if run.dry_run:
        yield Line(f"Dry run of {counted(len(run.rows), 'row')}: nothing was checked.", "warning")
        yield from _toned(error_lines(run.rows), "bad")
        yield Line(estimate_line(run.judge, run.usage))
        return
    for plan in run.sets:
        variants = {v: rows for (name, v), rows in view.groups.items() if name == plan.name}
        for variant in variants:
            yield from _group(view, (plan.name, variant), verbosity)
        if len(variants) > 1:
            yield Line(f"{plan.name}, variants side by side:", "title")
            yield from _toned(side_by_side(run, {v or "default": r for v, r in variants.items()}))
        if plan.gate == "suite":
            yield from _suite_gate(run, plan)
        else:
            notes = (c.message for c in view.unscored_citations if c.set == plan.name)
            yield from _toned((line for note in notes for line in note.splitlines()), "warning")
    yield from _overrules(view, verbosity)
    if not view.errors:
        yield from _toned((f"{text.capitalize()}." for text in view.unchecked_halves), "warning")
    if run.shard:
        yield Line(f"This is shard {run.shard}. `ragquartet merge` gives the verdict.", "warning")
    elif not run.complete:
        yield Line("This is a partial run: not every row was selected and reached.", "warning")
    yield from _toned(_unrecorded(run, verbosity), "warning")
    yield from _toned(usage_lines(run.judge, run.usage))


def standalone_lines(view: Overview) -> Iterator[str]:
    """For a run outside pytest: the summary, after the failures that pytest would have shown."""
    for row in view.blocking_rows[:_MOST_FAILURES]:
        yield from (view.message(row), "")
    if view.errors:
        first = view.errors[0]
        yield from (f"{first.key.set}:{first.case.line}: {first.error}", "")
    yield from (line.text for line in summary_lines(view, verbosity=0))
    for check in view.failed_checks:
        if view.plans[check.set].gate != "suite":
            yield f"{check.set}::gate[{check.name}]: {check.message}"
    yield from view.run.other_failures


def _group(view: Overview, group: tuple[str, str | None], verbosity: int) -> Iterator[Line]:
    rows = view.groups[group]
    yield Line(f"{group_title(*group)}: {outcome_tally(rows)}", "title")
    yield from _toned(mean_lines(view.run, rows))
    yield from _toned(f"  {line}" for line in size_lines(view.plans[group[0]], rows))
    yield from _failures(rows)
    yield from _toned(error_lines(rows), "bad")
    yield from _toned(_fixed(rows), "good")
    yield from _toned(_id_scheme(view.run, rows), "warning")
    if since := view.since_baseline(*group):
        yield Line(f"  Since the baseline: {since}")
    if since and verbosity >= 0:
        moved = [view.changes[row.key] for row in rows if row.key in view.changes]
        failed = [row.key for row in rows if row.blocking and row.outcome == "failed"]
        most = None if verbosity > 0 else changes.MOST_ROWS
        yield from _toned(changes.change_lines(moved, most=most, shown_already=failed))


def _overrules(view: Overview, verbosity: int) -> Iterator[Line]:
    overrules = view.overrules
    if count := overrules.count:
        yield Line(count, "warning" if overrules.lapsed else None)
    lines = overrules.lines()
    named = lines if verbosity > 0 else lines[: min(len(overrules.lapsed), _MOST_LAPSED)]
    yield from _toned(f"  {line}" for line in named)
    if more := len(overrules.lapsed[len(named) :]):
        yield Line(f"  and {more} more that lapsed: see -v or a report")
    if remarks := harmless_count(view.run):
        yield Line(remarks)
        if verbosity > 0:
            yield from _toned(f"  {line}" for line in harmless_lines(view.run))


def _failures(rows: Sequence[RowResult]) -> Iterator[Line]:
    by_cause: dict[str, list[str]] = {}
    for row in rows:
        if row.outcome == "failed":
            by_cause.setdefault(cause_of(row), []).append(row.key.id)
    for cause, ids in sorted(by_cause.items(), key=lambda pair: -len(pair[1])):
        yield Line(f"  {len(ids)} {cause}: {advice(cause)}", "bad")
        yield Line(f"    {listing(ids, 5)}")


def _fixed(rows: Sequence[RowResult]) -> Iterator[str]:
    fixed = [
        f"{row.id} ({name})"
        for row in rows
        for name in row.case.known_bad
        if row.scores.get(name) is not None and name not in row.low
    ]
    if fixed:
        yield f"  Fixed, so remove known_bad from: {listing(fixed)}"


def _id_scheme(run: RunResult, rows: Sequence[RowResult]) -> Iterator[str]:
    if (run.complete or len(rows) >= _FEWEST_FOR_ID_ADVICE) and (ids := unmatched_ids(rows)):
        wanted, retrieved = map(quoted, ids)
        yield "  No golden id matches any retrieved id, so the id scheme has probably changed:"
        yield f"    golden ids look like {wanted}, and retrieved ids like {retrieved}."


def _suite_gate(run: RunResult, plan: SetPlan) -> Iterator[Line]:
    """pytest hides the message of a check that passed, but it says what the check could miss."""
    lines = {
        Line(f"  {text}", "bad" if check.outcome == "failed" else None): None
        for check in run.checks
        if check.set == plan.name and check.outcome != "error"
        for text in check.message.splitlines()
    }
    if lines:
        yield Line(f"{plan.name}, suite gate:", "title")
        yield from lines


def _unrecorded(run: RunResult, verbosity: int) -> Iterator[str]:
    if ids := list(dict.fromkeys(row.key.id for row in run.rows if row.unrecorded)):
        shown = listing(ids, len(ids) if verbosity > 0 else 20)
        yield f"{counted(len(ids), 'row')} could not be judged from the cache: {shown}"
    if ids and run.record_command:
        yield "Someone who has the key can record them with this, and commit the cache:"
        yield f"  {run.record_command}"
