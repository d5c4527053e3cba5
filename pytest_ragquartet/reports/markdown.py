"""The report for a pull request's comment or a job's summary.

Users' text appears only as code: elsewhere GitHub would act on a mention or a link, escaped or not.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_ragquartet.gate.blame import Change
from pytest_ragquartet.gate.diagnosis import LOW, OWN_TEST, cause_of
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.reports import changes, wording
from pytest_ragquartet.reports.means import decimal, figures, signed
from pytest_ragquartet.reports.overrules import harmless_count, harmless_lines
from pytest_ragquartet.reports.overview import Overview, outcome_tally
from pytest_ragquartet.reports.time_and_size import size_lines
from pytest_ragquartet.reports.wording import error_groups, usage_lines
from pytest_ragquartet.results import RowResult
from pytest_ragquartet.text import counted, group_title, listing, printable, shorten

_SIGNS = {"passed": "\u2705", "blocked": "\u274c", "unchecked": "\u26a0\ufe0f"}
# In bytes. With the headings they stay well under the 65,536 characters of a comment.
_ROOM_FOR_ROWS, _ROOM_FOR_MEANS, _ROOM_FOR_LOSSES, _ROOM = 18_000, 8_000, 10_000, 3_000
_ROWS_IN_FULL, _ROWS_LISTED = 10, 25


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str, limit: int = 120) -> str:
    line = printable(shorten(text, limit)) or " "
    padding = " " if "`" in line else ""
    return f"{_fence(line, 1)}{padding}{line}{padding}{_fence(line, 1)}"


def _block(text: str, limit: int = 2_500) -> str:
    shown = printable(text)
    shown = shown if len(shown) <= limit else f"{shown[:limit]}..."
    return f"{_fence(shown, 3)}text\n{shown}\n{_fence(shown, 3)}\n"


def _table_row(cells: Iterable[str]) -> str:
    return "| {} |".format(" | ".join(cell.replace("|", r"\|") for cell in cells))


def _within(room: int, parts: Iterable[str], count: int, noun: str) -> Iterator[str]:
    """As many whole parts as fit, then how many of `count` are left out."""
    for part in parts:
        room -= len(part.encode())
        if room < 0:
            break
        count -= 1
        yield part
    if count:
        yield f"\nAnd {counted(count, f'more {noun}')}: see the HTML or JSON report."


def _bullets(lines: Sequence[str], noun: str) -> Iterator[str]:
    return _within(_ROOM, (f"- {_code(line, 400)}" for line in lines), len(lines), noun)


def _title(view: Overview, key: RowKey) -> str:
    where = f" in {_code(group_title(key.set, key.variant))}" if len(view.groups) > 1 else ""
    return _code(key.id) + where


def _failed_row(view: Overview, row: RowResult) -> str:
    title = f"**{_title(view, row.key)}** {_code(row.case.question)}"
    cause, block = cause_of(row), _block(view.message(row))
    if cause == OWN_TEST or row is view.blocking_rows[0]:
        return f"{title}\n\n{block}"
    # This line is raw HTML, so the user's text must stay out of it.
    what = "Low score" if cause.startswith(LOW) else wording.title(cause)
    return f"{title}\n\n<details><summary>{what}</summary>\n\n{block}\n</details>\n"


def _given_up(view: Overview) -> Iterator[str]:
    if not (given_up := view.given_up):
        return
    if not given_up.sections:
        yield f"This branch gives up nothing since {_code(given_up.base)}."
        return
    yield f"### {_SIGNS['unchecked']} What this branch gives up since {_code(given_up.base)}"
    room = _ROOM_FOR_LOSSES // len(given_up.sections)
    for title, lines in given_up.sections:
        yield f"\n**{title}**\n"
        items = (f"- {_code(line, 400)}" for line in lines[:_ROWS_IN_FULL])
        yield from _within(room, items, len(lines), "line")


def _failures(view: Overview) -> Iterator[str]:
    if not view.blocking_rows:
        return
    is_compared = any(each.compared for each in view.run.sets)
    yield f"### {'Regressions' if is_compared else 'Failing rows'}\n"
    lines = (f"- **{count}** {_advice(cause)}" for cause, count in view.causes)
    yield from _within(_ROOM, lines, len(view.causes), "cause")
    yield ""
    rows = (_failed_row(view, row) for row in view.blocking_rows[:_ROWS_IN_FULL])
    yield from _within(_ROOM_FOR_ROWS, rows, len(view.blocking_rows), "failing row")


def _advice(cause: str) -> str:
    # The user may have named the metric, so the name is escaped.
    return _code(wording.headline(cause)) if cause.startswith(LOW) else wording.headline(cause)


def _checks(view: Overview) -> Iterator[str]:
    if checks := view.failed_checks:
        yield "### Suite checks\n"
        blocks = (_block(f"{c.set}::gate[{c.name}]\n{c.message}", 600) for c in checks)
        yield from _within(_ROOM, blocks, len(checks), "check")


def _other_failures(view: Overview) -> Iterator[str]:
    if others := view.run.other_failures:
        yield "### Other failures\n"
        yield from _within(_ROOM, (_block(line, 1000) for line in others), len(others), "failure")


def _errors(view: Overview) -> Iterator[str]:
    if not view.errors:
        return
    yield "### Could not be scored\n"
    groups = error_groups(view.errors)
    lines = (f"- {_code(line, 200)} in {_code(listing(ids), 300)}" for line, ids in groups)
    yield from _within(_ROOM, lines, len(groups), "kind")
    if view.run.record_command:
        yield "\nSomeone who has the key can record them with this, and commit the cache:\n"
        yield _block(view.run.record_command, 600)


def _overrules(view: Overview) -> Iterator[str]:
    if count := view.overrules.count:
        yield f"### Overrules\n\n{count.removeprefix('Overrules: ')}\n"
        yield from _bullets(view.overrules.lines(), "overrule")


def _harmless(view: Overview) -> Iterator[str]:
    if lines := harmless_lines(view.run):
        yield f"{harmless_count(view.run)}\n"
        yield from _bullets(lines, "remark")


def _group_means(view: Overview, group: tuple[str, str | None]) -> str:
    rows, since = view.groups[group], view.since_baseline(*group)
    lines = [f"{_code(group_title(*group))}: {outcome_tally(rows)}."]
    lines += [f"Since the baseline: {since}."] if since else []
    heads = ["Metric", "Mean", "95% interval", *(["Change"] if since else []), "Rows"]
    lines += ["", _table_row(heads), _table_row(["---", *["---:"] * (len(heads) - 1)])]
    for name in view.run.metrics:
        found = figures(name, rows)
        interval = "{:.2f} to {:.2f}".format(*found.interval) if found.interval else ""
        change = ["" if found.change is None else signed(found.change)] if since else []
        cells = [_code(name), decimal(found.mean), interval, *change, str(found.scored)]
        lines.append(_table_row(cells))
    lines += (f"\n{line}." for line in size_lines(view.plans[group[0]], rows))
    return "\n".join(lines) + "\n"


def _moved(view: Overview, title: str, moved: Sequence[Change]) -> Iterator[str]:
    if moved:
        yield f"\n<details><summary>{title} ({len(moved)})</summary>\n"
        ordered = sorted(moved, key=changes.severity, reverse=True)[:_ROWS_LISTED]
        lines = (
            f"- {_title(view, c.after.key)}: {_code(changes.headline(c), 200)}" for c in ordered
        )
        yield from _within(_ROOM, lines, len(moved), "row")
        yield "\n</details>"


def markdown_report(view: Overview) -> str:
    run = view.run
    failed = {row.key for row in view.blocking_rows}
    others = [change for key, change in view.changes.items() if key not in failed]
    means = (_group_means(view, group) for group in view.groups)
    sections = [
        [f"## {_SIGNS[view.state]} RAG gate. {view.verdict}"],
        _given_up(view),
        _failures(view),
        _checks(view),
        _errors(view),
        _other_failures(view),
        _overrules(view),
        ["### Means\n", *_within(_ROOM_FOR_MEANS, means, len(view.groups), "group")]
        if view.groups
        else [],
        _harmless(view),
        _moved(view, "Worse, but not blocking", [c for c in others if c.direction == "worse"]),
        _moved(view, "Fixed", [change for change in others if change.direction == "fixed"]),
        [] if run.complete or run.dry_run else ["This is a partial run: some rows did not run."],
        [_block("\n".join(usage_lines(run.judge, run.usage)), 600)],
    ]
    texts = ("\n".join(section).strip() for section in sections)
    return "\n\n".join(filter(None, texts)) + "\n"
