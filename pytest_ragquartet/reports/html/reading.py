"""Reads the judge's verdicts back from a page, which may be all that a reviewer has of a run."""

import json
import re
from pathlib import Path
from typing import Any

from pytest_ragquartet.codec import UNREADABLE, decode
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import Case, Context, Quartet, RagOutput, RowKey
from pytest_ragquartet.results import BaselinePlace, RowResult, RunResult, SetPlan

# The content has no "<" of its own.
_CONTENT = re.compile(r'<script id="content"[^>]*>([^<]*)</script>')
_OF_THE_CASE = ("id", "question", "line", "history", "references", "answerable")


def _row(group: dict[str, Any], row: dict[str, Any], texts: list[str]) -> RowResult:
    answer = "".join(text for text, _ in row["answer"]) if "answer" in row else None
    verdicts = {
        "claims": row["claims"],
        "reference_claims": row["referenceClaims"],
        "judged": row["judged"],
    }
    return RowResult(
        key=RowKey(group["set"], row["id"], group["variant"]),
        case=decode(Case, {name: row[name] for name in _OF_THE_CASE}),
        output=RagOutput(answer, [Context(texts[n]) for _, n in row["contexts"]]),
        quartet=decode(Quartet, verdicts),
        outcome=row["outcome"],
    )


def _plan(name: str, place: object) -> SetPlan:
    baseline = decode(BaselinePlace, place) if place else None
    return SetPlan(name=name, judge=None, gate="rows", compared=False, baseline=baseline)


def read_page(path: Path) -> RunResult:
    """It has only the judged rows, and of those only what an overrule needs."""
    try:
        found = _CONTENT.search(path.read_text("utf-8"))
        content = json.loads(found[1] if found else "")
        return RunResult(
            sets=[_plan(name, place) for name, place in content["places"].items()],
            rows=[
                _row(group, row, content["texts"])
                for group in content["groups"]
                for row in group["items"]
                if row["judged"]
            ],
        )
    except OSError as error:
        raise SetupError(
            f"{path} cannot be read: {error.strerror}. Give --report the path of the page."
        ) from None
    except UNREADABLE:
        raise SetupError(
            f"{path} is no HTML report of this version of ragquartet. "
            "Run the gate, and leave out --report."
        ) from None
