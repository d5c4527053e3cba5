"""A row as a baseline remembers it."""

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_ragquartet.baseline_row import (
    HashedChunk,
    HashedClaim,
    HashedText,
    JudgeVersion,
    Snapshot,
)
from pytest_ragquartet.hashing import digest, portable
from pytest_ragquartet.model import Case, Context
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.results import Measurement
from pytest_ragquartet.text import shorten

_FIRST_WORDS, _LAST_WORDS = 6, 4


def _hash(value: object) -> str:
    return digest(value)[:12]


def text_hash(text: str) -> str:
    return _hash(portable(text))


def _hashed_chunk(chunk: Context, *, keep_text: bool) -> HashedChunk:
    snippet = None
    if keep_text and chunk.id is None:
        # Secrets go first: one that is cut in two is no longer recognised.
        words = redacted(chunk.text).split()
        if len(words) > _FIRST_WORDS + _LAST_WORDS:
            words[_FIRST_WORDS:-_LAST_WORDS] = ["..."]
        snippet = shorten(" ".join(words), 100)
    return HashedChunk(
        id=chunk.id, doc_id=chunk.doc_id, hash=text_hash(chunk.text), snippet=snippet
    )


def inputs_hash(case: Case) -> str:
    """A hash of the question and the labels. If they change, the row counts as new."""
    answers = sorted(set(map(portable, case.references)))
    inputs = {
        "question": portable(case.question),
        "history": [[turn["role"], portable(turn["content"])] for turn in case.history] or None,
        "relevant_ids": None if case.relevant_ids is None else sorted(set(case.relevant_ids)),
        "evidence": case.evidence and sorted(set(map(portable, case.evidence))),
        "grades": case.grades,
        "reference": answers[0] if len(answers) == 1 else answers or None,
        "answerable": case.answerable,
        **{name: sorted(set(map(portable, texts))) for name, texts in case.rules.items()},
    }
    # Absent fields are left out, so that a new kind of label does not change stored hashes.
    return _hash({name: value for name, value in inputs.items() if value is not None})


def snapshot_of(
    row: Measurement, judge: JudgeVersion | None = None, *, keep_text: bool = True
) -> Snapshot:
    assert row.output is not None
    answer = row.output.answer

    def hashed(text: str) -> tuple[str, str | None]:
        return text_hash(text), portable(text) if keep_text else None

    return Snapshot(
        key=row.key,
        inputs=inputs_hash(row.case),
        judge=judge,
        scores={name: score for name, score in row.quartet.scores.items() if score is not None},
        low=tuple(row.low),
        context_words=row.context_words,
        tokens=row.tokens,
        relevant=row.quartet.relevant,
        retrieved=tuple(_hashed_chunk(chunk, keep_text=keep_text) for chunk in row.output.contexts),
        answer=None if answer is None else HashedText(*hashed(answer)),
        claims=tuple(
            HashedClaim(*hashed(claim.text), verdict=claim.verdict, minor=claim.minor)
            for claim in row.quartet.claims
        ),
    )


@dataclass(frozen=True)
class Baseline:
    """The rows of one golden set, by id and variant."""

    rows: Mapping[tuple[str, str | None], Snapshot]
    # The judged metrics that it has from another version of the judge.
    outdated: tuple[str, ...] = ()

    def before(self, case: Case, variant: str | None) -> Snapshot | None:
        found = self.rows.get((case.id, variant)) or self.rows.get(redacted((case.id, variant)))
        return found if found and found.inputs == inputs_hash(case) else None
