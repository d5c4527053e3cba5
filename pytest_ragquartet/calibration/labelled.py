"""Reads answers that carry `faithful`, `relevant` or `correct` labels, to measure a judge on."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.contents import alternating, text_of
from pytest_ragquartet.golden.raw import Fault, Unreadable, setup_error
from pytest_ragquartet.golden.readers.json_files import read_jsonl
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.model import (
    CORRECTNESS,
    FAITHFULNESS,
    RELEVANCE,
    Case,
    Context,
    Quartet,
    RagOutput,
)

# The field of a labelled answer that says whether it should pass each metric.
LABELS = {FAITHFULNESS: "faithful", RELEVANCE: "relevant", CORRECTNESS: "correct"}


@dataclass(frozen=True)
class LabelledAnswer:
    """An answer to measure a judge on. `labels` say, by metric, whether it should pass."""

    case: Case
    output: RagOutput
    labels: Mapping[str, bool]
    group: str
    # The parts of the answer that were labelled as unsupported.
    unsupported: tuple[str, ...]


class Judged(NamedTuple):
    answer: LabelledAnswer
    quartet: Quartet
    error: str | None


# Used as the question of a row that has none.
SUMMARISE = "Summarise the passages."
_EXAMPLE = '{"question": "...", "contexts": ["..."], "answer": "...", "faithful": true}'


def _field(row: Mapping[str, Any], name: str, kind: type, wanted: str) -> Any:
    if row.get(name) is not None and not isinstance(row[name], kind):
        raise Unreadable(f'"{name}" must be {wanted}, as in {_EXAMPLE}')
    return row.get(name)


def _history(row: Mapping[str, Any]) -> tuple[Mapping[str, str], ...]:
    meta = row.get("meta") if isinstance(row.get("meta"), dict) else {}
    turns = alternating(_field({**(meta or {}), **row}, "history", list, "a list of turns") or [])
    parts = ("role", "content")
    if not all(isinstance(t, dict) and all(type(t.get(p)) is str for p in parts) for t in turns):
        raise Unreadable('"history" must be a list of {"role": "...", "content": "..."}.')
    return tuple({part: turn[part] for part in parts} for turn in turns)


def _references(row: Mapping[str, Any]) -> tuple[str, ...]:
    given = row.get("reference") or row.get("references") or []
    texts = given if isinstance(given, list) else [given]
    if not all(isinstance(text, str) and text.strip() for text in texts):
        raise Unreadable('"reference" must be a string or a list of strings.')
    return tuple(texts)


def _answer(line: int, row: Mapping[str, Any]) -> LabelledAnswer:
    given = {metric: _field(row, word, bool, "true or false") for metric, word in LABELS.items()}
    labels = {metric: label for metric, label in given.items() if label is not None}
    question, answer = (_field(row, name, str, "a string") for name in ("question", "answer"))
    contexts = _field(row, "contexts", list, "a list of passages")
    texts = [text_of(chunk) for chunk in contexts or ()]
    references = _references(row) if CORRECTNESS in labels else ()
    needed: dict[str, object] = {"answer": answer} if labels else {}
    needed |= {"question": question or None} if labels.keys() - {FAITHFULNESS} else {}
    needed |= {"contexts": contexts} if FAITHFULNESS in labels else {}
    needed |= {"reference": references or None} if CORRECTNESS in labels else {}
    if missing := [name for name, value in needed.items() if value is None]:
        raise Unreadable(f'the row has no "{missing[0]}". Add it, as in {_EXAMPLE}')
    if None in texts:
        raise Unreadable('each of "contexts" must be a string, or have a "text".')
    spans = _field(row, "unsupported", list, "a list of strings") or ()
    case = Case(
        id="no id" if row.get("id") is None else str(row["id"]),
        question=question or SUMMARISE,
        line=line,
        references=references,
        history=_history(row),
        answerable=_field(row, "answerable", bool, "true or false") is not False,
    )
    return LabelledAnswer(
        case=case,
        output=RagOutput(answer, tuple(Context(text or "") for text in texts)),
        labels=labels,
        group=digest(question or texts) if row.get("group") is None else str(row["group"]),
        unsupported=tuple(map(str, spans)),
    )


def read_labelled(path: Path) -> tuple[list[LabelledAnswer], int]:
    """The answers that have a label, and how many have none."""
    answers, faults = [], []
    try:
        for entry in read_jsonl(path, FieldMapping.of({})):
            try:
                if isinstance(entry, Fault):
                    raise Unreadable(entry.message)
                answers.append(_answer(*entry))
            except Unreadable as fault:
                faults.append(Fault(entry.line, str(fault)))
    except Unreadable as fault:
        faults.append(Fault(fault.line or 1, str(fault)))
    except OSError as error:
        raise SetupError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    if faults:
        raise setup_error(str(path), faults)
    if not (labelled := [answer for answer in answers if answer.labels]):
        raise SetupError(
            f'{path}: no row is labelled "faithful", "relevant" or "correct", as in {_EXAMPLE}'
        )
    return labelled, len(answers) - len(labelled)
