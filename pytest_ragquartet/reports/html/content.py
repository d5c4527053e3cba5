"""What the page shows, as JSON values. Its scripts only filter, sort and draw.

`reading.py` reads some of these values back.
"""

from collections.abc import Sequence
from typing import Any

from pytest_ragquartet.codec import encode
from pytest_ragquartet.gate.blame import Change, has_another_answer
from pytest_ragquartet.gate.diagnosis import HEALTHY, cause_of
from pytest_ragquartet.reports import changes
from pytest_ragquartet.reports.failure import chunk_name
from pytest_ragquartet.reports.html.highlight import marked, places_of
from pytest_ragquartet.reports.means import figures
from pytest_ragquartet.reports.overrules import harmless_count, harmless_lines
from pytest_ragquartet.reports.overview import Overview, outcome_tally
from pytest_ragquartet.reports.time_and_size import size_lines
from pytest_ragquartet.reports.word_diff import short_edits
from pytest_ragquartet.reports.wording import advice, error_groups, search_line, title, usage_lines
from pytest_ragquartet.results import TIME_AND_SIZE, RowResult, RunResult
from pytest_ragquartet.text import group_title, tell_apart

Json = dict[str, Any]
_WORDS_AROUND = 30
# A generator may reword every answer. Past this many, the old answer is shown whole.
_MOST_COMPARED = 500


def _slice(run: RunResult, name: str, rows: Sequence[RowResult]) -> Json:
    return {
        "name": name,
        "rows": len(rows),
        "blocking": sum(row.outcome in ("failed", "error") for row in rows),
        "figures": {metric: vars(figures(metric, rows)) for metric in run.metrics},
    }


def _change(change: Change, *, with_answer: bool) -> Json:
    return {
        "stage": changes.STAGES[change.stage],
        "size": sum(after - before for before, after in change.moved.values()),
        "evidence": changes.evidence(change, with_answer=with_answer),
    }


def _direction(row: RowResult, change: Change | None) -> str:
    """The row's part in `Overview.since_baseline`."""
    if not row.is_scored:
        return "not scored"
    if change:
        return change.direction
    if row.before is None:
        return "new"
    return "answer changed" if has_another_answer(row) else "unmoved"


def _answer(row: RowResult) -> Json:
    """In pieces, with the positions of the failed claims that no piece marks."""
    claims, output = row.quartet.claims, row.output
    if output is None or output.answer is None:
        return {}
    if not any(claim.fails for claim in claims):
        return {"answer": [[output.answer, None]]}
    places = places_of(claims, output)
    return {
        "answer": marked(output.answer, claims, places),
        "unmarked": [n for n, claim in enumerate(claims) if claim.fails and not places[n]],
    }


class Content:
    def __init__(self, view: Overview) -> None:
        self._view = view
        # Many rows retrieve the same chunk.
        self._texts: dict[str, int] = {}
        self._kinds: dict[str, None] = {}
        self._compared = 0

    def _edits(self, row: RowResult) -> list[tuple[str, str]] | None:
        old = row.before.answer.text if row.before and row.before.answer else None
        if old is None or row.output is None or not has_another_answer(row):
            return None
        new = row.output.answer or ""
        if row.key not in self._view.changes:
            self._compared += 1
            if self._compared > _MOST_COMPARED:
                return [("-", old), ("+", new)]
        return list(short_edits(old, new, _WORDS_AROUND))

    def _row(self, row: RowResult) -> Json:
        case, quartet, output = row.case, row.quartet, row.output
        change, edits, kind = self._view.changes.get(row.key), self._edits(row), cause_of(row)
        self._kinds.update(dict.fromkeys((kind, *row.diagnoses)))
        return {
            "id": case.id,
            "line": case.line,
            "question": case.question,
            "history": case.history,
            "tags": case.tags,
            "outcome": row.outcome,
            "kind": kind,
            "also": [other for other in row.diagnoses if other not in (kind, HEALTHY)],
            "scores": quartet.scores,
            "thresholds": row.thresholds,
            "low": {
                name: tell_apart(quartet.scores[name] or 0.0, row.thresholds[name])
                for name in row.low
            },
            "findings": {name: each.evidence for name, each in quartet.findings.items()},
            "blocking": row.blocking,
            "excuses": row.excuses,
            "judged": {name: encode(each) for name, each in quartet.judged.items()},
            "rules": case.rules,
            "size": [getattr(row, name) for name in TIME_AND_SIZE],
            "knownBad": case.known_bad,
            "error": row.error or row.failure,
            **_answer(row),
            "reason": quartet.reason,
            "claims": [vars(claim) for claim in quartet.claims],
            "referenceClaims": [vars(claim) for claim in quartet.reference_claims],
            "overrules": [vars(use) for use in quartet.overrules],
            "references": case.references,
            "answerable": case.answerable,
            "wanted": quartet.missing if case.labels is None else case.labels,
            "missing": quartet.missing,
            "relevant": quartet.relevant if case.labels is not None or case.reference else None,
            "contexts": output
            and [
                [
                    chunk_name(output.contexts, n),
                    self._texts.setdefault(chunk.text, len(self._texts)),
                ]
                for n, chunk in enumerate(output.contexts)
            ],
            "searches": output and output.searches and list(map(search_line, output.searches)),
            "before": row.before and row.before.scores,
            "direction": _direction(row, change),
            "change": change and _change(change, with_answer=not edits),
            "edits": edits,
        }

    def _group(self, group: tuple[str, str | None], rows: Sequence[RowResult]) -> Json:
        run, by_tag = self._view.run, dict[str, list[RowResult]]()
        plan = self._view.plans[group[0]]
        for row in rows:
            for tag in row.case.tags:
                by_tag.setdefault(tag, []).append(row)
        return {
            **_slice(run, group_title(*group), rows),
            "set": group[0],
            "variant": group[1],
            "compared": plan.compared,
            "removed": plan.gone,
            "tally": outcome_tally(rows),
            "since": self._view.since_baseline(*group),
            "timeAndSize": size_lines(plan, rows),
            "tags": [_slice(run, tag, tagged) for tag, tagged in sorted(by_tag.items())],
            "items": [self._row(row) for row in rows],
        }

    def as_json(self) -> Json:
        view, run = self._view, self._view.run
        groups = [self._group(group, rows) for group, rows in view.groups.items()]
        harmless, given_up = harmless_count(run), view.given_up
        return {
            "state": view.state,
            "verdict": view.verdict,
            "commit": run.commit,
            "time": run.time,
            "places": {plan.name: encode(plan.baseline) for plan in run.sets},
            "givenUp": given_up and {"headline": given_up.headline, "sections": given_up.sections},
            "partial": not run.complete,
            "metrics": run.metrics,
            "groups": groups,
            "kinds": {kind: {"title": title(kind), "advice": advice(kind)} for kind in self._kinds},
            "checks": [vars(check) for check in run.checks],
            "causes": view.causes,
            "errors": [line for line, _ in error_groups(view.errors)],
            "overrules": view.overrules.count and [view.overrules.count, *view.overrules.lines()],
            "harmless": harmless and [harmless, *harmless_lines(run)],
            "otherFailures": run.other_failures,
            "recordCommand": run.record_command,
            "usage": list(usage_lines(run.judge, run.usage)),
            "texts": list(self._texts),
        }
