"""The history as one HTML file. It has no script, and asks for no other file."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

from pytest_ragquartet.reports.history.chart import Chart, tone
from pytest_ragquartet.reports.history.trend import Mean, Step, Trend
from pytest_ragquartet.reports.history.words import (
    CHANGES,
    FLIPS,
    remark,
    shown_change,
    state,
    step_notes,
)
from pytest_ragquartet.reports.means import decimal
from pytest_ragquartet.text import counted, group_title, listing, printable, shorten

# A file that starts with this is an earlier page, and may be replaced.
START = '<!doctype html>\n<html lang="en" data-page="ragquartet history">'
_KEY = (
    ("trend-line", "change on the same rows"),
    ("trend-rows", "rows added, removed or edited"),
    ("trend-judge", "new judge"),
)


def _text(tag: str, text: str, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<{tag}{attribute}>{escape(text)}</{tag}>"


def _table(kind: str, titles: Iterable[str], rows: Iterable[str]) -> str:
    head = "".join(_text("th", title) for title in titles)
    return (
        f'<div class="trend-scroll"><table class="{kind}"><thead><tr>{head}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table></div>"
    )


def _figure(mean: Mean) -> str:
    beside = _text("span", remark(mean), tone(shown_change(mean)))
    return f"{_text('b', decimal(mean.value))} {beside}"


def _charts(trend: Trend, anchor: str) -> Iterator[str]:
    latest = next(step for step in reversed(trend.steps) if not step.problem)
    for name in trend.metrics:
        mean = latest.means.get(name)
        now = _figure(mean) if mean else _text("span", "no longer scored", "quiet")
        yield (
            f'<figure class="trend-card"><figcaption>{_text("h3", name)}<p>{now}</p></figcaption>'
            f"{Chart(name, trend.steps, anchor).svg()}</figure>"
        )


def _flips(trend: Trend) -> str:
    if not trend.flips:
        return _text("p", "No row has gone between passing and failing more than once.", "quiet")
    rows = (
        f"<tr>{_text('td', shorten(each.id, 200))}"
        f'<td><svg aria-hidden="true"><rect height="8" rx="2" '
        f'width="{each.count / trend.flips[0].count:.0%}"/></svg>{each.count}</td>'
        f"{_text('td', state(each), 'bad' if each.fails else 'quiet')}"
        f"{_text('td', listing(each.metrics))}<td>{_text('code', each.last.name)}</td></tr>"
        for each in trend.flips
    )
    return _table("trend-flips", ["Row", "Flips", "Now", "Metrics", "Last flip"], rows)


def _story(step: Step) -> Iterator[str]:
    version = step.version
    yield _text("p", shorten(version.subject, 200), "trend-subject")
    about = [version.date, "" if step.problem else counted(step.rows, "row")]
    code = _text("code", version.name) if version.commit else ""
    yield f'<p class="quiet">{" &middot; ".join(filter(None, [code, *map(escape, about)]))}</p>'
    for kind, text in step_notes(step):
        if kind == "tally" and step.moves:
            yield f"<details>{_text('summary', text)}<ul>"
            for move in step.moves:
                word = _text("span", move.direction, "bad" if move.direction == "worse" else "good")
                yield f"<li>{_text('b', shorten(move.id, 200))} {word} {escape(move.scores)}</li>"
            if step.more_moves:
                yield _text("li", f"and {step.more_moves} more", "quiet")
            yield "</ul></details>"
        else:
            yield _text("p", text, f"trend-{kind}")


def _commits(trend: Trend, anchor: str) -> str:
    metrics, rows = trend.metrics, []
    for index, step in enumerate(trend.steps):
        cells = "".join(
            f'<td data-name="{escape(name)}">{_figure(step.means[name])}</td>'
            if name in step.means
            else "<td></td>"
            for name in metrics
        )
        rows.append(f'<tr id="{anchor}-{index}"><td>{"".join(_story(step))}</td>{cells}</tr>')
    return _table("trend-commits", ["Commit", *metrics], reversed(rows))


def _section(trend: Trend, anchor: str) -> str:
    key = "".join(
        f'<li><svg width="24" height="8"><line class="{kind}" x2="24" y1="4" y2="4"/></svg>'
        f"{words}</li>"
        for kind, words in _KEY
    )
    return (
        f'<section id="{anchor}">{_text("h2", group_title(trend.set, trend.variant))}'
        f'<ul class="trend-key quiet">{key}</ul>'
        f'<div class="trend-charts">{"".join(_charts(trend, anchor))}</div>'
        f'<div class="trend-card"><h3>{FLIPS}</h3>{_flips(trend)}</div>'
        f'<div class="trend-card"><h3>Commits, the newest first</h3>{_commits(trend, anchor)}</div>'
        "</section>"
    )


def history_page(title: str, notes: Sequence[str], trends: Sequence[Trend]) -> str:
    reports = files("pytest_ragquartet.reports")
    style = "".join(
        (reports / name / "style.css").read_text("utf-8") for name in ("html", "history")
    )
    links = "".join(
        f'<a href="#set{number}">{escape(group_title(trend.set, trend.variant))}</a>'
        for number, trend in enumerate(trends)
    )
    sections = "\n".join(_section(trend, f"set{number}") for number, trend in enumerate(trends))
    return printable(f"""{START}
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
{_text("title", f"RAG history. {title}")}
<style>{style}</style>
</head>
<body class="trend">
<div class="trend-top">
<h1>RAG history</h1>
{_text("p", f"{title}. {CHANGES}", "quiet")}
{"".join(_text("p", note, "trend-problem") for note in notes)}
{f"<nav>{links}</nav>" if len(trends) > 1 else ""}
</div>
{sections}
</body>
</html>
""")
