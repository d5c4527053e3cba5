"""Reads a JSON report back into the result that it was written from."""

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from pytest_ragquartet.codec import UNREADABLE, too_new, why_unreadable
from pytest_ragquartet.errors import RowError, SetupError
from pytest_ragquartet.model import Case, Claim, Component, Quartet, Stance, Verdict
from pytest_ragquartet.pipelines.output import as_output
from pytest_ragquartet.reports.json_report import FORMAT
from pytest_ragquartet.results import Check, Outcome, RowResult, RunResult, SetResult
from pytest_ragquartet.store import baseline
from pytest_ragquartet.store.formats import (
    expect,
    expect_one_of,
    expect_positions,
    expect_scores,
    expect_texts,
)
from pytest_ragquartet.usage import Usage

Json = Mapping[str, Any]
_Text = str | None


def read_report(path: Path) -> RunResult:
    try:
        report = json.loads(path.read_bytes())
        if newer := too_new(f"The report {path}", report["format"], FORMAT):
            raise SetupError(newer)
        return _run(report)
    except OSError as error:
        raise SetupError(f"The report {path} cannot be read: {error.strerror}.") from None
    except (RowError, *UNREADABLE) as error:
        raise SetupError(
            f"{path} is damaged, or is no JSON report: {why_unreadable(error)}.\n"
            "Write a new one with pytest --rag --rag-report=report.json."
        ) from None


def _run(report: Json) -> RunResult:
    counts = {each.name: report["usage"][each.name] for each in fields(Usage)}
    return RunResult(
        judge=expect(report["judge"], str),
        complete=expect(report["complete"], bool),
        dry_run=expect(report["dry_run"], bool),
        metrics={
            n: expect_one_of(half, get_args(Component)) for n, half in report["metrics"].items()
        },
        sets=[_set(each) for each in report["sets"]],
        rows=[_row(row) for row in report["rows"]],
        checks=[_check(check) for check in report["checks"]],
        usage=Usage(
            **{n: expect(v, int | float | None if "cost" in n else int) for n, v in counts.items()}
        ),
        other_failures=expect_texts(report["other_failures"]),
        record_command=expect(report["record_command"], _Text),
    )


def _set(found: Json) -> SetResult:
    return SetResult(
        name=expect(found["name"], str),
        judge=baseline.judge_version(found["judge"]),
        gate=expect(found["gate"], str),
        compared=expect(found["compared"], bool),
        gone=expect_texts(found["gone"]),
    )


def _check(check: Json) -> Check:
    set_name, name, message = expect_texts([check["set"], check["name"], check["message"]])
    return Check(set_name, name, expect_one_of(check["outcome"], get_args(Outcome)), message)


def _case(row: Json) -> Case:
    labels = row["labels"]
    ids, grades = labels["relevant_ids"], labels["grades"]
    return Case(
        id=row["id"],
        question=expect(row["question"], str),
        line=expect(row["line"], int),
        relevant_ids=None if ids is None else expect_texts(ids),
        grades=grades and {id_: expect(grade, int | float) for id_, grade in grades.items()},
        evidence=labels["evidence"] and expect_texts(labels["evidence"]),
        reference=expect(labels["reference"], _Text),
        answerable=expect(labels["answerable"], bool),
        history=tuple(
            {part: expect(turn[part], str) for part in ("role", "content")}
            for turn in row["history"]
        ),
        tags=expect_texts(row["tags"]),
        known_bad={name: expect(reason, str) for name, reason in row["known_bad"].items()},
    )


def _claim(claim: Json, contexts: int) -> Claim:
    text, quote, reason = expect_texts([claim["text"], claim["quote"], claim["reason"]])
    verdict = expect_one_of(claim["verdict"], get_args(Verdict))
    context = expect_one_of(claim["context"], (None, *range(contexts)))
    return Claim(text, verdict, context, quote, reason)


def _row(row: Json) -> RowResult:
    returned = {"answer": row.get("answer"), "contexts": row["contexts"]}
    output = None if row["contexts"] is None else as_output(returned)
    return RowResult(
        key=baseline.row_key(row),
        case=_case(row),
        outcome=expect_one_of(row["outcome"], get_args(Outcome)),
        output=output,
        quartet=Quartet(
            scores=expect_scores(row["scores"]),
            claims=tuple(_claim(claim, len(row["contexts"])) for claim in row["claims"]),
            stance=expect_one_of(row["stance"], (None, *get_args(Stance))),
            reason=expect(row["reason"], str),
            relevant=expect_positions(row["relevant"], len(row["contexts"] or ())),
            missing=expect_texts(row["missing"]),
        ),
        thresholds={name: float(value) for name, value in expect_scores(row["thresholds"]).items()},
        diagnoses=expect_texts(row["diagnoses"]),
        blocking=expect_texts(row["blocking"]),
        error=expect(row["error"], _Text),
        failure=expect(row["failure"], _Text),
        unrecorded=expect(row["unrecorded"], bool),
        before=row["baseline"] and baseline.from_json(row["baseline"]),
    )
