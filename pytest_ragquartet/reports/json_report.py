"""The JSON report. It holds all that any other view of the run shows."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pytest_ragquartet.gate.blame import Change
from pytest_ragquartet.reports.changes import evidence
from pytest_ragquartet.reports.means import figures
from pytest_ragquartet.reports.overview import Overview
from pytest_ragquartet.results import RowResult, RunResult
from pytest_ragquartet.store import baseline

FORMAT = 1


def json_report(run: RunResult) -> dict[str, Any]:
    view = Overview(run)
    groups = [
        {"set": set_name, "variant": variant, "summary": _summary(run, rows)}
        for (set_name, variant), rows in view.groups.items()
    ]
    return {
        "format": FORMAT,
        "judge": run.judge,
        "complete": run.complete,
        "dry_run": run.dry_run,
        "metrics": run.metrics,
        "sets": [asdict(each) for each in run.sets],
        "rows": [_row(run, row, view.changes.get(row.key)) for row in run.rows],
        "summary": _summary(run, run.rows),
        "groups": groups,
        "checks": [asdict(check) for check in run.checks],
        "other_failures": run.other_failures,
        "usage": asdict(run.usage),
        "record_command": run.record_command,
    }


def _summary(run: RunResult, rows: Sequence[RowResult]) -> dict[str, Any]:
    return {name: vars(figures(name, rows)) for name in run.metrics}


def _row(run: RunResult, row: RowResult, change: Change | None) -> dict[str, Any]:
    case, quartet, output = row.case, row.quartet, row.output
    return {
        **row.key._asdict(),
        "line": case.line,
        "question": case.question,
        "history": case.history,
        "tags": case.tags,
        "labels": {
            "relevant_ids": case.relevant_ids,
            "grades": case.grades,
            "evidence": case.evidence,
            "reference": case.reference,
            "answerable": case.answerable,
        },
        "known_bad": case.known_bad,
        "outcome": row.outcome,
        "diagnosis": row.diagnosis,
        "diagnoses": row.diagnoses,
        "blocking": row.blocking,
        "scores": {name: quartet.scores.get(name) for name in run.metrics},
        "thresholds": row.thresholds,
        "answer": output.answer if output else None,
        "contexts": [vars(chunk) for chunk in output.contexts] if output else None,
        "relevant": quartet.relevant,
        "missing": quartet.missing,
        "stance": quartet.stance,
        "reason": quartet.reason,
        "claims": [vars(claim) for claim in quartet.claims],
        "error": row.error,
        "failure": row.failure,
        "unrecorded": row.unrecorded,
        "baseline": row.before and baseline.as_json(row.before),
        "change": change
        and {"direction": change.direction, "stage": change.stage, "evidence": evidence(change)},
    }
