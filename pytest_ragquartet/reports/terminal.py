"""The summary at the end of a run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_ragquartet.gate.suite import by_group, mean_of
from pytest_ragquartet.gate.verdict import Assessment
from pytest_ragquartet.model import RowResult, RunResult
from pytest_ragquartet.reports.advice import advice
from pytest_ragquartet.text import counted, listing, printable, shorten


def summary_lines(run: RunResult) -> list[str]:
    if run.dry_run:
        return [printable(line) for line in _dry_run(run)]
    lines = []
    for (set_name, variant), rows in by_group(run.rows).items():
        title = set_name if variant is None else f"{set_name} [{variant}]"
        outcomes = Counter(row.outcome for row in rows)
        tally = ", ".join(
            counted(count, "error") if outcome == "error" else f"{count} {outcome}"
            for outcome, count in outcomes.most_common()
        )
        lines += [f"{title}: {counted(len(rows), 'row')}, {tally}", *_means(run, rows)]
        lines += [*_failures(rows), *_errors(rows), *_fixed(rows)]
    if not run.complete:
        lines.append("This is a partial run: not every row was selected and reached.")
    lines += _usage(run)
    return [printable(line) for line in lines]


def _means(run: RunResult, rows: Sequence[RowResult]) -> Iterator[str]:
    width = max(map(len, run.metrics))
    for name in run.metrics:
        mean, scored = mean_of(name, rows)
        shown = "n/a" if mean is None else f"{mean:.3f}"
        yield f"  {name:<{width}}  {shown:>5}  scored on {scored} of {len(rows)}"


def _assessment(row: RowResult) -> Assessment:
    return Assessment(row.case, row.quartet, row.thresholds)


def _failures(rows: Sequence[RowResult]) -> Iterator[str]:
    failed = [_assessment(row) for row in rows if row.outcome == "failed"]
    counts = Counter(found.causes[0] if found.blocking else None for found in failed)
    for diagnosis, count in counts.most_common():
        if diagnosis is None:
            yield f"  {count} failed in the test's own body"
        else:
            yield f"  {count} {diagnosis}: {advice(diagnosis)}"


def _errors(rows: Sequence[RowResult]) -> Iterator[str]:
    causes = Counter(row.error.partition("\n")[0] for row in rows if row.error)
    for cause, count in causes.most_common(5):
        yield f"  {counted(count, 'error')}: {shorten(cause, 160)}"


def _fixed(rows: Sequence[RowResult]) -> Iterator[str]:
    fixed = [
        f"{row.key.id} ({name})"
        for row in rows
        if row.case.known_bad
        for name in _assessment(row).fixed
    ]
    if fixed:
        yield f"  Fixed, so remove known_bad from: {listing(fixed)}"


def _dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def _dry_run(run: RunResult) -> Iterator[str]:
    usage = run.usage
    yield f"Dry run of {counted(len(run.rows), 'row')}: nothing was checked."
    yield from _errors(run.rows)
    misses, hits = counted(usage.misses, "miss", "misses"), counted(usage.cache_hits, "cache hit")
    yield f"judge {run.judge}: {misses}, {hits}; estimated cost {_dollars(usage.estimated_cost)}"


def _usage(run: RunResult) -> Iterator[str]:
    usage = run.usage
    requests, hits = counted(usage.requests, "request"), counted(usage.cache_hits, "cache hit")
    line = f"judge {run.judge}: {requests}, {hits}"
    if usage.input_tokens or usage.output_tokens or usage.cost != 0:
        line += f"; {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        line += f"; cost {_dollars(usage.cost)}"
    yield line
    if usage.abandoned:
        yield f"{counted(usage.abandoned, 'abandoned request')} got no reply, yet may be billed."
    if usage.cost is None:
        yield "The judge's price is unknown, so the budget did not apply."
    if usage.unofficial:
        replies = counted(usage.unofficial, "reply", "replies")
        yield f"{replies} did not come from the provider's own endpoint."
