"""One mean over the commits, as SVG. Across, places are percentages, so it fits any width."""

from collections.abc import Iterator, Sequence
from html import escape
from math import ceil, floor

from pytest_ragquartet.reports.history.trend import Step
from pytest_ragquartet.reports.history.words import remark, shown_change
from pytest_ragquartet.reports.means import decimal
from pytest_ragquartet.text import shorten

_TOP, _BOTTOM, _HEIGHT = 8, 128, 150
# With more commits, the points would hide the line. Then each shows when it is pointed at.
_MOST_POINTS = 60


def tone(change: float) -> str:
    return "bad" if change < 0 else "good" if change > 0 else "quiet"


def _line(kind: str, x1: str, y1: float, x2: str, y2: float) -> str:
    return f'<line class="{kind}" x1="{x1}" y1="{y1:.1f}" x2="{x2}" y2="{y2:.1f}"/>'


class Chart:
    def __init__(self, name: str, steps: Sequence[Step], anchor: str) -> None:
        """The point of step N links to the element `anchor`-N."""
        self._name, self._steps, self._anchor = name, steps, anchor
        values = [step.means[name].value for step in steps if name in step.means]
        # In tenths, and two or more of them, so that a small move looks small.
        self._high = min(max(ceil(max(values) * 10), floor(min(values) * 10) + 1, 2), 10) / 10
        self._low = min(floor(min(values) * 10) / 10, self._high - 0.2)

    def _x(self, index: float) -> str:
        return f"{(index + 0.5) / len(self._steps):.3%}"

    def _y(self, value: float) -> float:
        share = (value - self._low) / (self._high - self._low)
        return _BOTTOM - min(max(share, 0), 1) * (_BOTTOM - _TOP)

    def _axes(self) -> Iterator[str]:
        for value in (self._low, (self._low + self._high) / 2, self._high):
            yield _line("trend-grid", "0", self._y(value), "100%", self._y(value))
            yield f'<text x="-8" y="{self._y(value) + 4:.1f}" text-anchor="end">{value:.2f}</text>'
        for step, x, side in ((self._steps[0], "0", "start"), (self._steps[-1], "100%", "end")):
            when = escape(step.version.date or step.version.name)
            yield f'<text x="{x}" y="{_HEIGHT - 3}" text-anchor="{side}">{when}</text>'

    def _lines(self) -> Iterator[str]:
        last: tuple[str, float] | None = None
        for index, step in enumerate(self._steps):
            if not (mean := step.means.get(self._name)):
                last = last if step.problem else None
                continue
            x, y = self._x(index), self._y(mean.value)
            if mean.has_new_judge:
                yield _line("trend-judge", self._x(index - 0.5), 0, self._x(index - 0.5), _BOTTOM)
            elif last:
                start, was = last
                reached = self._y(was + (mean.change or 0)) if mean.has_other_rows else y
                kind = "trend-rows" if mean.change is None else "trend-line"
                yield _line(kind, start, self._y(was), x, reached)
                if reached != y:
                    yield _line("trend-rows", x, reached, x, y)
            last = x, mean.value

    def _points(self) -> Iterator[str]:
        for index, step in enumerate(self._steps):
            if mean := step.means.get(self._name):
                version = step.version
                title = f"{decimal(mean.value)} {remark(mean)}\n{version.name} {version.date}"
                yield (
                    f'<a href="#{self._anchor}-{index}" tabindex="-1" '
                    f'class="{tone(shown_change(mean))}">'
                    f"<title>{escape(title)}\n{escape(shorten(version.subject, 100))}</title>"
                    f'<rect x="{self._x(index - 0.5)}" width="{1 / len(self._steps):.3%}" '
                    f'height="{_BOTTOM + _TOP}"/>'
                    f'<circle cx="{self._x(index)}" cy="{self._y(mean.value):.1f}" r="3.5"/></a>'
                )

    def svg(self) -> str:
        kind = "trend-chart dense" if len(self._steps) > _MOST_POINTS else "trend-chart"
        label = escape(f"The mean of {self._name} over the commits. The table has the figures.")
        parts = "".join([*self._axes(), *self._lines(), *self._points()])
        return (
            f'<svg class="{kind}" height="{_HEIGHT}" role="img" aria-label="{label}">{parts}</svg>'
        )
