"""A row that `draft` proposes, and how it is written in the golden file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_ragquartet.golden.ids import row_ids
from pytest_ragquartet.model import Case

# Every drafted row has this tag, and one more that says who wrote it.
DRAFTED = "drafted"
# A language model wrote the question and the reference, and chose the quote.
MODEL_WRITTEN = "model-written"
# The question, the quote and the reference are the documents' own words.
FROM_DOCS = "from-docs"
# The row may hold personal data.
PERSONAL = "personal-data"


@dataclass(frozen=True, kw_only=True)
class DraftedRow:
    question: str
    history: tuple[Mapping[str, str], ...] = ()
    evidence: tuple[str, ...] = ()
    reference: str | None = None
    answerable: bool = True
    # Without `DRAFTED`, which is added when the row is written.
    tags: tuple[str, ...] = ()
    # For the person who reviews the row. The gate reads neither.
    drafted_from: tuple[str, ...] = ()
    note: str | None = None
    # How often the log has the question.
    times_asked: int | None = None


def question_key(row: DraftedRow | Case) -> tuple[str, ...]:
    """Equal for rows that ask the same, whatever the case, spacing and punctuation."""
    said = (*(turn["content"] for turn in row.history), row.question)
    # "C#" and "C++" are two subjects.
    return tuple("".join(c for c in text.casefold() if c.isalnum() or c in "#+") for text in said)


def as_json(rows: Sequence[DraftedRow], taken_ids: Collection[str] = ()) -> list[dict[str, Any]]:
    """Each row gets an id that is not taken. It is made from the question, so it is stable."""
    taken, written = set(taken_ids), []
    for row in rows:
        fields = {
            "question": row.question,
            "history": [dict(turn) for turn in row.history] or None,
            "evidence": list(row.evidence) or None,
            "reference": row.reference,
            "answerable": None if row.answerable else False,
            "tags": list(dict.fromkeys((DRAFTED, *row.tags))),
            "drafted_from": list(row.drafted_from) or None,
            "note": row.note,
            "times_asked": row.times_asked,
        }
        [base], _ = row_ids([fields], [0], from_labels=False)
        if PERSONAL in row.tags:
            # The words of an id would stay when a reviewer takes them out of the question.
            base = f"row-{base.rpartition('-')[2]}"
        id_, count = base, 1
        while id_ in taken:
            count += 1
            id_ = f"{base}-{count}"
        taken.add(id_)
        written.append({"id": id_} | {k: v for k, v in fields.items() if v is not None})
    return written
