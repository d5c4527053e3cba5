"""The words that the table and the page share."""

from collections.abc import Iterator

from pytest_ragquartet.reports.history.trend import Flips, Mean, Step
from pytest_ragquartet.reports.means import signed
from pytest_ragquartet.text import counted, quoted, shorten

CHANGES = "Each change is measured on the rows that the commit before has too."
FLIPS = "Rows that flip most often"


def shown_change(mean: Mean) -> float:
    return round(mean.change or 0, 3)


def remark(mean: Mean) -> str:
    """What stands beside a mean."""
    if mean.has_new_judge:
        return "new judge"
    if change := shown_change(mean):
        return signed(change)
    return "other rows" if mean.has_other_rows else ""


def step_notes(step: Step) -> Iterator[tuple[str, str]]:
    """Each line on a step, after its kind."""
    if step.problem:
        yield "problem", step.problem
        return
    if step.judge:
        judge = shorten(step.judge, 80)
        yield "problem", f"The judge changed (now {judge}), so its scores are not comparable."
    if tally := ", ".join(f"{count} {name}" for name, count in step.counts.items()):
        yield "tally", tally
    elif not step.judge:
        yield "tally", "no row moved"
    for reason, rows in step.reasons:
        yield "reason", f"accepted for {counted(rows, 'row')}: {quoted(reason)}"


def state(flips: Flips) -> str:
    return {True: "fails", False: "passes", None: "removed"}[flips.fails]
