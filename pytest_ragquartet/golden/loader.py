"""Turns a golden file into cases, or reports all its faults at once."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.ids import row_ids
from pytest_ragquartet.golden.jsonl import Fault, RawRow, read_jsonl
from pytest_ragquartet.golden.labels import grades_of, labels_of
from pytest_ragquartet.golden.validation import FIELDS, row_faults
from pytest_ragquartet.model import Case, canonical_id

MOST_FAULTS_SHOWN = 100


def load_cases(path: Path, name: str, metrics: Collection[str]) -> list[Case]:
    """`name` is how messages refer to the file, and `metrics` are the names that rows may use."""
    rows, faults = [], []
    for entry in read_jsonl(path, name):
        if isinstance(entry, Fault):
            faults.append(entry)
        else:
            rows.append(entry)
            faults += [Fault(entry.line, fault) for fault in row_faults(entry.fields, metrics)]
    faults += _repeated_ids(rows)
    if faults:
        lines = [f"{name}:{line}: {message}" for line, message in sorted(faults)]
        if hidden := lines[MOST_FAULTS_SHOWN:]:
            lines[MOST_FAULTS_SHOWN:] = [f"{name}: and {len(hidden)} more faults."]
        raise SetupError("\n".join(lines))
    ids = row_ids([row.fields for row in rows])
    return [_case(id_, row) for id_, row in zip(ids, rows, strict=True)]


def _repeated_ids(rows: Sequence[RawRow]) -> Iterator[Fault]:
    first_lines: dict[str, int] = {}
    for line, fields in rows:
        id_ = canonical_id(fields.get("id"))
        if id_ is not None and (first := first_lines.setdefault(id_, line)) != line:
            yield Fault(line, f'duplicate id "{id_}", first used on line {first}. Rename one.')


def _case(id_: str, row: RawRow) -> Case:
    given = {name: value for name, value in row.fields.items() if value is not None}
    turns = given.get("history", ())
    return Case(
        id=id_,
        line=row.line,
        question=given["question"],
        relevant_ids=labels_of(given),
        grades=grades_of(given),
        evidence=tuple(given.get("evidence", ())) or None,
        reference=given["reference"] if given.get("reference", "").strip() else None,
        answerable=given.get("answerable", True),
        history=tuple({"role": turn["role"], "content": turn["content"]} for turn in turns),
        tags=tuple(dict.fromkeys(given.get("tags", ()))),
        thresholds={name: float(value) for name, value in given.get("thresholds", {}).items()},
        known_bad=given.get("known_bad", {}),
        recorded={name: given[name] for name in ("answer", "contexts") if name in given},
        metadata={name: value for name, value in row.fields.items() if name not in FIELDS},
    )
