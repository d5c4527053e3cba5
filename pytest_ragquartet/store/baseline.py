"""The baseline file. Each line stands alone, so that branches which change other rows merge."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from pytest_ragquartet.codec import UNREADABLE, decode, encode, too_new, why_unreadable
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import Verdict
from pytest_ragquartet.results import HashedChunk, HashedText, JudgeVersion, RowKey, Snapshot
from pytest_ragquartet.store.files import write_text
from pytest_ragquartet.store.formats import (
    expect,
    expect_one_of,
    expect_positions,
    expect_scores,
    expect_texts,
)

FORMAT = 1
_CURE = "Restore it from version control, or delete it and run pytest with --rag-update-baseline."
_VERDICTS = get_args(Verdict)
_Name = str | None


def _present(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def as_json(row: Snapshot) -> dict[str, Any]:
    return {
        "format": FORMAT,
        **row.key._asdict(),
        "scores": row.scores,
        "low": row.low,
        "retrieved": [_present(**chunk._asdict()) for chunk in row.retrieved],
        "relevant": row.relevant,
        "answer": row.answer and _present(**row.answer._asdict()),
        "claims": [_present(**said._asdict(), verdict=verdict) for said, verdict in row.claims],
        "inputs": row.inputs,
        "judge": encode(row.judge),
    }


def _said(fields: Mapping[str, Any]) -> HashedText:
    return HashedText(expect(fields["hash"], str), expect(fields.get("text"), _Name))


def row_key(fields: Mapping[str, Any]) -> RowKey:
    set_name, id_ = expect_texts([fields["set"], fields["id"]])
    return RowKey(set_name, id_, expect(fields["variant"], _Name))


def judge_version(fields: Mapping[str, Any] | None) -> JudgeVersion | None:
    if fields is None:
        return None
    return decode(JudgeVersion, fields)


def from_json(fields: Mapping[str, Any]) -> Snapshot:
    """Raises one of `UNREADABLE`."""
    return Snapshot(
        key=row_key(fields),
        inputs=expect(fields["inputs"], str),
        judge=judge_version(fields["judge"]),
        scores={name: float(score) for name, score in expect_scores(fields["scores"]).items()},
        low=expect_texts(fields["low"]),
        relevant=expect_positions(fields["relevant"], len(fields["retrieved"])),
        retrieved=tuple(
            HashedChunk(
                expect(c.get("id"), _Name), expect(c.get("doc_id"), _Name), expect(c["hash"], str)
            )
            for c in fields["retrieved"]
        ),
        answer=None if fields["answer"] is None else _said(fields["answer"]),
        claims=tuple(
            (_said(claim), expect_one_of(claim["verdict"], _VERDICTS)) for claim in fields["claims"]
        ),
    )


def _parse_line(where: str, line: str) -> Snapshot:
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        raise SetupError(
            f"{where} has an unresolved merge conflict.\n"
            "Take either side, then run pytest with --rag-update-baseline."
        )
    try:
        fields = json.loads(line)
        if "question" in fields or not {"format", "scores"} & fields.keys():
            raise SetupError(f"{where} is not a line of a baseline. Is it the right file?")
        if newer := too_new(where, fields["format"], FORMAT):
            raise SetupError(newer)
        return from_json(fields)
    except UNREADABLE as error:
        raise SetupError(f"{where} is damaged: {why_unreadable(error)}.\n{_CURE}") from None


def read_baseline(path: Path, name: str) -> dict[RowKey, Snapshot]:
    """Empty if there is no such file. `name` is the path as messages show it."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise SetupError(f"The baseline {name} cannot be read: {error}.\n{_CURE}") from None
    rows: dict[RowKey, Snapshot] = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            where = f"The baseline {name}:{number}"
            row = _parse_line(where, line)
            if rows.setdefault(row.key, row) != row:
                raise SetupError(
                    f'{where} has the row "{row.key.id}" again, as after a merge.\n'
                    "Delete one of its lines, then run pytest with --rag-update-baseline."
                )
    return rows


def write_baseline(path: Path, rows: Iterable[Snapshot]) -> None:
    dumps = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    ordered = sorted(rows, key=lambda row: (row.key.set, row.key.id, row.key.variant or ""))
    write_text(path, "".join(dumps(as_json(row)) + "\n" for row in ordered))
