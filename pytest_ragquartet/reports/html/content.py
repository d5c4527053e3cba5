"""What the page shows, as JSON values. Its scripts only filter, sort and draw."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pytest_ragquartet.gate.blame import Change
from pytest_ragquartet.gate.diagnosis import cause_of
from pytest_ragquartet.reports import changes
from pytest_ragquartet.reports.failure import chunk_name
from pytest_ragquartet.reports.html.highlight import marked
from pytest_ragquartet.reports.means import figures
from pytest_ragquartet.reports.overrules import harmless_count
from pytest_ragquartet.reports.overview import Overview, outcome_tally
from pytest_ragquartet.reports.time_and_size import size_lines
from pytest_ragquartet.reports.wording import advice, error_groups, search_line, title, usage_lines
from pytest_ragquartet.results import RowResult, RunResult
from pytest_ragquartet.text import group_title, tell_apart

Json = dict[str, Any]


def _slice(run: RunResult, name: str, rows: Sequence[RowResult]) -> Json:
    return {
        "name": name,
        "rows": len(rows),
        "blocking": sum(row.outcome in ("failed", "error") for row in rows),
        "figures": {metric: vars(figures(metric, rows)) for metric in run.metrics},
    }


def _usual_threshold(metric: str, rows: Sequence[RowResult]) -> float | None:
    counts = Counter(row.thresholds[metric] for row in rows if metric in row.thresholds)
    return counts.most_common(1)[0][0] if counts else None


def _change(change: Change) -> Json:
    was, now = change.before.answer, change.after.answer
    edits = None
    if was and now and was.text is not None and now.text is not None and not change.same_answer:
        edits = [[mark, " ".join(words)] for mark, words in changes.word_edits(was.text, now.text)]
    return {
        "direction": change.direction,
        "stage": changes.STAGES[change.stage],
        "size": sum(after - before for before, after in change.moved.values()),
        "evidence": changes.evidence(change, with_answer=not edits),
        "edits": edits,
    }


class Content:
    def __init__(self, view: Overview) -> None:
        self._view = view
        # Many rows retrieve the same chunk.
        self._texts: dict[str, int] = {}
        self._kinds: dict[str, None] = {}

    def _kind(self, row: RowResult) -> str:
        kind = cause_of(row)
        self._kinds[kind] = None
        return kind

    def _row(self, row: RowResult) -> Json:
        case, quartet, output = row.case, row.quartet, row.output
        answer, change = output and output.answer, self._view.changes.get(row.key)
        is_doubted = any(claim.fails for claim in quartet.claims)
        return {
            "id": case.id,
            "line": case.line,
            "question": case.question,
            "history": case.history,
            "tags": case.tags,
            "outcome": row.outcome,
            "kind": self._kind(row),
            "scores": quartet.scores,
            "thresholds": row.thresholds,
            "low": {
                name: tell_apart(quartet.scores[name] or 0.0, row.thresholds[name])
                for name in row.low
            },
            "findings": {name: each.evidence for name, each in quartet.findings.items()},
            "knownBad": case.known_bad,
            "error": row.error or row.failure,
            "answer": answer
            and (marked(answer, quartet.claims) if is_doubted else [[answer, None]]),
            "reason": quartet.reason,
            "claims": [vars(claim) for claim in quartet.claims],
            "referenceClaims": [vars(claim) for claim in quartet.reference_claims],
            "overrules": [vars(use) for use in quartet.overrules],
            "reference": "\nor: ".join(case.references) or None,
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
            "change": change and _change(change),
        }

    def _group(self, group: tuple[str, str | None], rows: Sequence[RowResult]) -> Json:
        run, by_tag = self._view.run, dict[str, list[RowResult]]()
        for row in rows:
            for tag in row.case.tags:
                by_tag.setdefault(tag, []).append(row)
        return {
            **_slice(run, group_title(*group), rows),
            "set": group[0],
            "tally": outcome_tally(rows),
            "since": self._view.since_baseline(*group),
            "timeAndSize": size_lines(self._view.plans[group[0]], rows),
            "thresholds": {metric: _usual_threshold(metric, rows) for metric in run.metrics},
            "tags": [_slice(run, tag, tagged) for tag, tagged in sorted(by_tag.items())],
            "items": [self._row(row) for row in rows],
        }

    def as_json(self) -> Json:
        view, run = self._view, self._view.run
        groups = [self._group(group, rows) for group, rows in view.groups.items()]
        return {
            "state": view.state,
            "verdict": view.verdict,
            "partial": not run.complete,
            "metrics": run.metrics,
            "groups": groups,
            "kinds": {kind: {"title": title(kind), "advice": advice(kind)} for kind in self._kinds},
            "checks": [vars(check) for check in run.checks],
            "causes": view.causes,
            "errors": [line for line, _ in error_groups(view.errors)],
            "overrules": view.overrules.count and [view.overrules.count, *view.overrules.lines()],
            "harmless": harmless_count(run),
            "otherFailures": run.other_failures,
            "recordCommand": run.record_command,
            "usage": list(usage_lines(run.judge, run.usage)),
            "texts": list(self._texts),
        }
