"""The JSON report. It holds all that any other view shows, and all that `merge` needs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_ragquartet.codec import UNREADABLE, decode, encode, too_new, why_unreadable
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.blame import Change
from pytest_ragquartet.reports.changes import evidence
from pytest_ragquartet.reports.means import figures
from pytest_ragquartet.reports.overview import Overview
from pytest_ragquartet.reports.time_and_size import size_figures
from pytest_ragquartet.results import RowResult, RunResult
from pytest_ragquartet.store import baseline

FORMAT = 1
Json = dict[str, Any]
# The fields of a `Case` that a row of the report has: at its top, and under "labels".
_CASE_FIELDS = ("line", "question", "history", "tags", "known_bad")
_LABEL_FIELDS = ("relevant_ids", "grades", "evidence", "reference", "references", "answerable")
_ALWAYS_THERE = ("judge", "complete", "metrics", "sets", "rows", "checks", "other_failures")


def json_report(view: Overview) -> Json:
    run, overrules = view.run, view.overrules
    return {
        "format": FORMAT,
        "passed": run.passed,
        **encode(replace(run, rows=())),
        "rows": [_flat_row(run, row, view.changes.get(row.key)) for row in run.rows],
        "summary": _summary(run, run.rows),
        "overrules": {
            name: [{"set": e.set, "row": e.row, **encode(e.use)} for e in entries]
            for name, entries in (("applied", overrules.applied), ("lapsed", overrules.lapsed))
        },
        "groups": [
            {
                "set": set_name,
                "variant": variant,
                "summary": _summary(run, rows),
                "time_and_size": size_figures(rows),
            }
            for (set_name, variant), rows in view.groups.items()
        ],
    }


def _summary(run: RunResult, rows: Sequence[RowResult]) -> Json:
    return {name: encode(figures(name, rows)) for name in run.metrics}


def _flat_row(run: RunResult, row: RowResult, change: Change | None) -> Json:
    """The codec's nested form, with the parts moved up to where format 1 has them."""
    case = replace(row.case, recorded={}, metadata={})
    fields = encode(replace(row, case=case, output=row.storable_output, before=None))
    _, case_fields, output, quartet, _ = map(
        fields.pop, ("key", "case", "output", "quartet", "before")
    )
    return {
        **row.key._asdict(),
        **{name: case_fields[name] for name in _CASE_FIELDS},
        "labels": {name: case_fields[name] for name in (*_LABEL_FIELDS, *case.rules)},
        "diagnosis": row.diagnosis,
        **fields,
        "seconds": None,
        **(output or {"answer": None, "contexts": None, "metadata": {}, "searches": None}),
        **quartet,
        "scores": {name: row.scores.get(name) for name in run.metrics},
        "baseline": row.before and baseline.as_json(row.before),
        "change": change
        and {"direction": change.direction, "stage": change.stage, "evidence": evidence(change)},
    }


def _nested_row(row: Mapping[str, Any]) -> Json:
    """The reverse of `_flat_row`. The codec ignores the fields that a part does not have."""
    return {
        **baseline.with_key(row),
        "case": {name: row[name] for name in ("id", *_CASE_FIELDS)} | row["labels"],
        "output": None if row["contexts"] is None else row,
        "quartet": row,
        "before": row["baseline"] and baseline.with_key(row["baseline"]),
    }


def read_report(path: Path) -> RunResult:
    try:
        report = json.loads(path.read_bytes())
        if newer := too_new(f"The report {path}", report["format"], FORMAT):
            raise SetupError(newer)
        required = {name: report[name] for name in _ALWAYS_THERE}
        return decode(RunResult, report | {"rows": list(map(_nested_row, required["rows"]))})
    except OSError as error:
        raise SetupError(f"The report {path} cannot be read: {error.strerror}.") from None
    except UNREADABLE as error:
        raise SetupError(
            f"{path} is damaged, or is no JSON report: {why_unreadable(error)}.\n"
            "Write a new one with pytest --rag --rag-report=report.json."
        ) from None
