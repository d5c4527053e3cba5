"""The summary at the end of a run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_ragquartet.gate.blame import changes_among, unmatched_ids
from pytest_ragquartet.gate.suite import by_group
from pytest_ragquartet.gate.verdict import Assessment
from pytest_ragquartet.model import RowResult, RunResult, SetResult
from pytest_ragquartet.reports import changes
from pytest_ragquartet.reports.advice import advice
from pytest_ragquartet.reports.means import mean_lines, side_by_side
from pytest_ragquartet.reports.usage import error_lines, estimate_line, usage_lines
from pytest_ragquartet.text import counted, group_title, listing, printable, quoted

# A few chosen rows may all miss by chance.
_FEWEST_FOR_ID_ADVICE = 5


def summary_lines(run: RunResult, *, verbose: bool = False) -> list[str]:
    if run.dry_run:
        return [printable(line) for line in _dry_run(run)]
    lines, groups = [], by_group(run.rows)
    for golden in run.sets:
        variants = {
            variant: rows for (name, variant), rows in groups.items() if name == golden.name
        }
        for variant, rows in variants.items():
            lines.append(f"{group_title(golden.name, variant)}: {_outcomes(rows)}")
            lines += [*mean_lines(run, rows), *_failures(rows), *_errors(rows), *_fixed(rows)]
            lines += [*_id_scheme(run, rows), *_since_baseline(run, golden, rows, verbose)]
        if len(variants) > 1:
            lines.append(f"{golden.name}, variants side by side:")
            lines += side_by_side(run, {name or "default": rows for name, rows in variants.items()})
        if golden.gate == "suite":
            lines += _suite_gate(run, golden)
    if not run.complete:
        lines.append("This is a partial run: not every row was selected and reached.")
    lines += [*_unrecorded(run, verbose), *usage_lines(run.judge, run.usage)]
    return [printable(line) for line in lines]


def _outcomes(rows: Sequence[RowResult]) -> str:
    tally = [
        counted(count, "error") if outcome == "error" else f"{count} {outcome}"
        for outcome, count in Counter(row.outcome for row in rows).most_common()
    ]
    return ", ".join([counted(len(rows), "row"), *tally])


def _id_scheme(run: RunResult, rows: Sequence[RowResult]) -> Iterator[str]:
    if (run.complete or len(rows) >= _FEWEST_FOR_ID_ADVICE) and (ids := unmatched_ids(rows)):
        wanted, retrieved = map(quoted, ids)
        yield "  No golden id matches any retrieved id, so the id scheme has probably changed:"
        yield f"    golden ids look like {wanted}, and retrieved ids like {retrieved}."


def _since_baseline(
    run: RunResult, golden: SetResult, rows: Sequence[RowResult], verbose: bool
) -> Iterator[str]:
    scored = [row for row in rows if row.is_scored]
    if not golden.compared or not scored:
        return
    moved = changes_among(scored, run.metrics)
    new = sum(row.before is None for row in scored)
    unmoved = len(scored) - len(moved) - new
    tally = changes.tally(moved, unmoved=unmoved, new=new, removed=len(golden.gone))
    yield f"  Since the baseline: {tally}"
    yield from changes.change_lines(
        moved,
        most=None if verbose else changes.MOST_ROWS,
        shown_already=[row.key for row in scored if row.blocking and row.outcome == "failed"],
    )


def _suite_gate(run: RunResult, golden: SetResult) -> Iterator[str]:
    """pytest shows nothing of a check that passed, though it says what it could have missed."""
    messages = {
        line: None
        for check in run.checks
        if check.set == golden.name and check.outcome != "error"
        for line in check.message.splitlines()
    }
    if messages:
        yield f"{golden.name}, suite gate:"
        yield from (f"  {message}" for message in messages)


def _unrecorded(run: RunResult, verbose: bool) -> Iterator[str]:
    if ids := list(dict.fromkeys(row.key.id for row in run.rows if row.unrecorded)):
        shown = listing(ids, len(ids) if verbose else 20)
        yield f"{counted(len(ids), 'row')} could not be judged from the cache: {shown}"
        yield "Someone who has the key can record them with this, and commit the cache:"
        yield f"  {run.record_command}"


def _failures(rows: Sequence[RowResult]) -> Iterator[str]:
    failed = [Assessment.of(row) for row in rows if row.outcome == "failed"]
    counts = Counter(found.causes[0] if found.blocking else None for found in failed)
    for diagnosis, count in counts.most_common():
        if diagnosis is None:
            yield f"  {count} failed in the test's own body"
        else:
            yield f"  {count} {diagnosis}: {advice(diagnosis)}"


def _errors(rows: Sequence[RowResult]) -> Iterator[str]:
    return error_lines(row.error for row in rows)


def _fixed(rows: Sequence[RowResult]) -> Iterator[str]:
    fixed = [
        f"{row.key.id} ({name})"
        for row in rows
        if row.case.known_bad
        for name in Assessment.of(row).fixed
    ]
    if fixed:
        yield f"  Fixed, so remove known_bad from: {listing(fixed)}"


def _dry_run(run: RunResult) -> Iterator[str]:
    yield f"Dry run of {counted(len(run.rows), 'row')}: nothing was checked."
    yield from _errors(run.rows)
    yield estimate_line(run.judge, run.usage)
