"""Keeps the verdicts of the last run, so that `ragquartet overrule` can find them by their ids."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os.path import normpath
from pathlib import Path

from msgspec import Struct

from pytest_ragquartet.codec import UNREADABLE, decode
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import Case, Claim, Context, JudgedScore, RagOutput, RowKey
from pytest_ragquartet.results import BaselinePlace, RowResult, RunResult
from pytest_ragquartet.store.writing import write_compact_lines, write_text

_FILE = ".ragquartet/last-run/verdicts.json"
_FORMAT = 1
_DEEPEST_PROJECT = 3
_ROWS_IN_A_LINE = 250


class _Claim(Struct, array_like=True, gc=False):
    """The fields of a `Claim` that an overrule needs, under the same names."""

    text: str
    verdict: str
    context: int | None
    span: str
    minor: bool
    id: str


class _Row(Struct, array_like=True, gc=False):
    key: RowKey
    question: str
    history: tuple[Mapping[str, str], ...]
    references: tuple[str, ...]
    answerable: bool
    line: int
    answer: str | None
    # Positions in the list of all chunks, since many rows retrieve the same one.
    contexts: list[int]
    claims: tuple[_Claim, ...]
    reference_claims: tuple[_Claim, ...]
    scores: list[tuple[str, str, float, str]]
    keeps_text: bool


class _Stored(Struct):
    format: int
    chunks: list[str]
    rows: list[_Row]


@dataclass(frozen=True)
class JudgedRow:
    """A row with the judge's own verdicts. Its key has the set's name as it is stored."""

    project: Path
    key: RowKey
    case: Case
    output: RagOutput
    claims: list[Claim]
    reference_claims: list[Claim]
    judged: dict[str, JudgedScore]
    keeps_text: bool


def _short(claims: Sequence[Claim]) -> tuple[_Claim, ...]:
    return tuple(
        _Claim(c.text, c.judge_verdict or c.verdict, c.context, c.span, c.minor, c.id)
        for c in claims
    )


def _by_project(run: RunResult, root: Path) -> dict[Path, list[tuple[BaselinePlace, RowResult]]]:
    projects: dict[Path, list[tuple[BaselinePlace, RowResult]]] = {}
    for plan in run.sets:
        rows = [row for row in run.rows if row.quartet.judged and row.key.set == plan.name]
        if rows and (place := plan.baseline):
            folder = Path(normpath(root / place.project))
            projects.setdefault(folder, []).extend((place, row) for row in rows)
    return projects


def _packed(rows: Sequence[tuple[BaselinePlace, RowResult]]) -> Iterator[_Stored]:
    for start in range(0, len(rows), _ROWS_IN_A_LINE):
        chunks: dict[str, int] = {}
        packed = [
            _Row(
                RowKey(place.set_name, row.key.id, row.key.variant),
                row.case.question,
                tuple(map(dict, row.case.history)),
                row.case.references,
                row.case.answerable,
                row.case.line,
                row.output.answer,
                [chunks.setdefault(chunk.text, len(chunks)) for chunk in row.output.contexts],
                _short(row.quartet.claims),
                _short(row.quartet.reference_claims),
                [(name, s.id, s.score, s.inputs) for name, s in row.quartet.judged.items()],
                place.keeps_text,
            )
            for place, row in rows[start : start + _ROWS_IN_A_LINE]
            if row.output
        ]
        yield _Stored(_FORMAT, list(chunks), packed)


def keep_last_run(run: RunResult, root: Path) -> None:
    """A run that judged nothing leaves the earlier file."""
    for folder, rows in _by_project(run, root).items():
        path = folder / _FILE
        # The gate must also work in a folder that cannot be written.
        with contextlib.suppress(OSError):
            write_text(path.with_name(".gitignore"), "*\n")
            write_compact_lines(path, _packed(rows))


def _unpacked(folder: Path, stored: _Stored) -> Iterator[JudgedRow]:
    def whole(claims: Sequence[_Claim]) -> list[Claim]:
        names = _Claim.__struct_fields__
        return [Claim(**{name: getattr(claim, name) for name in names}) for claim in claims]

    for row in stored.rows:
        case = Case(
            id=row.key.id,
            question=row.question,
            line=row.line,
            history=row.history,
            references=row.references,
            answerable=row.answerable,
        )
        yield JudgedRow(
            folder,
            row.key,
            case,
            RagOutput(row.answer, [Context(stored.chunks[n]) for n in row.contexts]),
            whole(row.claims),
            whole(row.reference_claims),
            {name: JudgedScore(*fields) for name, *fields in row.scores},  # type: ignore[arg-type]
            row.keeps_text,
        )


def judged_rows(run: RunResult, root: Path) -> list[JudgedRow]:
    parts = ((f, part) for f, rows in _by_project(run, root).items() for part in _packed(rows))
    return [row for each in parts for row in _unpacked(*each)]


def _projects_near(here: Path) -> list[Path]:
    """The nearest at or above `here`, and those below: pytest may have been given their paths."""
    found = [folder for folder in here.parents if (folder / _FILE).is_file()][:1]
    for folder, names, _ in os.walk(here):
        is_last = len(Path(folder).relative_to(here).parts) == _DEEPEST_PROJECT
        names[:] = [] if is_last else [n for n in names if n[0] != "." and n != "node_modules"]
        found += [Path(folder)] if os.path.isfile(Path(folder, _FILE)) else []  # noqa: PTH113
    return found[1:] if here in found[1:] and found[0] in here.parents else found


def read_last_run(here: Path) -> list[JudgedRow]:
    """The latest run comes first, if there are several projects."""
    cure = "Run the gate first, or name a JSON report with --report."
    rows: list[JudgedRow] = []
    for folder in sorted(_projects_near(here), key=lambda f: -(f / _FILE).stat().st_mtime):
        try:
            for line in (folder / _FILE).read_bytes().splitlines():
                stored = decode(_Stored, json.loads(line))
                if stored.format != _FORMAT:
                    raise ValueError
                rows += _unpacked(folder, stored)
        except UNREADABLE:
            raise SetupError(
                f"{folder / _FILE} is damaged, or another version wrote it. {cure}"
            ) from None
    if not rows:
        raise SetupError(f"No run in this project has used a judge yet. {cure}")
    return rows
