"""Has an LLM write rows from passages, and checks what it wrote."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import cycle, islice
from math import ceil
from typing import NamedTuple

from pytest_ragquartet.drafting.asking import ask_all
from pytest_ragquartet.drafting.choosing import spread, worth_asking
from pytest_ragquartet.drafting.passages import Passage
from pytest_ragquartet.drafting.proposal import NOT_IN_THE_DOCUMENTS, Proposal
from pytest_ragquartet.drafting.rows import MODEL_WRITTEN, DraftedRow
from pytest_ragquartet.drafting.search import Index
from pytest_ragquartet.engine.judge_service import TaskRunner
from pytest_ragquartet.errors import CacheMiss, JudgeUnavailable, NotAsked, RowError
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.metrics.matching.evidence import match_evidence
from pytest_ragquartet.metrics.matching.plain_text import PlainText, words_of
from pytest_ragquartet.model import Context
from pytest_ragquartet.tasks.check_unanswerable import CheckUnanswerable
from pytest_ragquartet.tasks.write_questions import Item, Kind, WriteQuestions, Written
from pytest_ragquartet.text import well_formed

# The kinds repeat in this order, so a small set has each kind too.
_KINDS: tuple[Kind, ...] = (
    *("plain", "plain", "two_passages", "plain"),
    *("follow_up", "plain", "unanswerable", "plain"),
)
# Questions share a request, which leaves requests for checks and for replacing weak rows.
PER_REQUEST = 3
# How many passages besides its own are shown with a question of each kind.
_OTHERS: dict[Kind, int] = {"two_passages": 1, "unanswerable": 2}
# How many of the search's best passages must fail to answer an unanswerable question.
_CHECKED_PASSAGES = 6
# In English words. A shorter quote is found by chance, and a longer one spans several chunks.
_SHORTEST_QUOTE, _LONGEST_QUOTE = 3, 80
_COPIED_RUN = 7
_NAMES_THE_PASSAGE = re.compile(r"(?i)\b(the|this) (passage|excerpt)\b(?! of)|to the text\b")
_NOT_CHECKED = "The check of this row got no reply. Make sure that no document answers it."
# After one of these, a request on other passages would fail too.
_FINAL = (JudgeUnavailable, NotAsked, CacheMiss)


class Job(NamedTuple):
    kind: Kind
    passages: tuple[Passage, ...]


class _Weak(Exception):
    """Its message says why a row is left out."""


def _shown(passage: Passage) -> str:
    """A file's name often says what the page is about, where no heading does."""
    place = " > ".join(filter(None, (str(passage.page.doc_id or ""), passage.title)))
    return well_formed(portable(f"[{place}]\n{passage.text}" if place else passage.text))


def _holds(passage: Passage, quote: PlainText) -> bool:
    """The gate needs only most of a long quote. A new one must be there in full."""
    return (
        quote.letters in PlainText(passage.text).letters
        and not match_evidence([quote.text], [Context(passage.text)]).missing
    )


def _copies(question: str, passage: Passage) -> bool:
    words = words_of(question)
    run = SequenceMatcher(None, words, words_of(passage.text), autojunk=False).find_longest_match()
    return PlainText(" ".join(words[run.a : run.a + run.size])).size >= _COPIED_RUN


def _sources(quotes: Sequence[str], passages: Sequence[Passage]) -> list[Passage]:
    """The passages that the quotes come from."""
    holders = []
    for quote in map(PlainText, quotes):
        if not _SHORTEST_QUOTE <= quote.size <= _LONGEST_QUOTE:
            raise _Weak("the quote is too short or too long")
        if not (holder := next((each for each in passages if _holds(each, quote)), None)):
            raise _Weak(NOT_IN_THE_DOCUMENTS)
        holders += [] if holder in holders else [holder]
    return holders


def _row(job: Job, written: Written) -> DraftedRow:
    """Its tags say what was written, which may be plainer than what was asked for."""
    question, reference = written.question.strip(), written.reference.strip()
    quotes = tuple(dict.fromkeys(" ".join(quote.split()) for quote in written.quotes))
    if not written.usable or not words_of(question):
        raise _Weak("the model found nothing to ask in the passage")
    if _NAMES_THE_PASSAGE.search(question):
        raise _Weak("the question speaks of the passage, which no user has seen")
    if any(_copies(question, passage) for passage in job.passages):
        raise _Weak("the question copies the passage")
    if job.kind == "unanswerable":
        return DraftedRow(
            question=question,
            answerable=False,
            tags=(MODEL_WRITTEN, "unanswerable"),
            drafted_from=_names(job.passages[:1]),
        )
    if not (quotes and reference):
        raise _Weak("the model gave no quote or no reference")
    sources = _sources(quotes, job.passages)
    turns = {"user": written.earlier_question.strip(), "assistant": written.earlier_answer.strip()}
    if any(turns.values()) != all(turns.values()):
        raise _Weak("the follow-up lacks an earlier turn")
    history = tuple({"role": role, "content": text} for role, text in turns.items() if text)
    kinds = {"two-passages": len(sources) > 1, "follow-up": bool(history)}
    return DraftedRow(
        question=question,
        history=history,
        evidence=quotes,
        reference=reference,
        tags=(MODEL_WRITTEN, *(tag for tag, applies in kinds.items() if applies)),
        drafted_from=_names(sources),
    )


def _names(passages: Sequence[Passage]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(passage.source for passage in passages if passage.source))


class Writer:
    """Adds rows to a proposal. Each passage is the subject of one question at most."""

    def __init__(
        self, proposal: Proposal, passages: Sequence[Passage], runner: TaskRunner, seed: int
    ) -> None:
        self._proposal = proposal
        self._runner = runner
        self._index = Index(passages)
        useful = worth_asking(passages)
        self.boilerplate = len(passages) - len(useful)
        self._useful = {passage.text for passage in useful}
        ordered = spread(useful, lambda each: (each.source, each.text), proposal.covered, seed)
        unused = (each for each in ordered if not proposal.is_quoted(each.text))
        self._jobs = map(self._job, cycle(_KINDS), unused)
        self._requests_left = proposal.wanted
        self.ran_out_of_passages = False

    def write_all(self) -> None:
        """Replaces weak rows too, but sends no more requests than rows are wanted."""
        while self._proposal.missing and self.write_round():
            if any(isinstance(fault, _FINAL) for fault in self._proposal.faults):
                break

    def write_round(self) -> bool:
        """Asks for the rows that are missing. Returns whether anything could be asked."""
        batches = list(islice(self._batches(), ceil(self._proposal.missing / PER_REQUEST)))
        tasks = [
            WriteQuestions(tuple(Item(job.kind, tuple(map(_shown, job.passages))) for job in jobs))
            for jobs in batches
        ]
        rows = []
        for jobs, result in zip(batches, ask_all(self._runner, tasks, "request"), strict=True):
            if isinstance(result, RowError):
                self._proposal.faults.append(result)
                continue
            for job, written in zip(jobs, result.entries, strict=True):
                try:
                    rows.append(_row(job, written))
                except _Weak as reason:
                    self._proposal.left_out[str(reason)] += 1
        for row in self._without_answered(rows):
            self._proposal.offer(row)
        return bool(batches)

    def _job(self, kind: Kind, passage: Passage) -> Job:
        if kind not in _OTHERS:
            return Job(kind, (passage,))
        alike = self._index.search(f"{passage.title} {passage.text}")
        others = [each for each in alike if each.text in self._useful and each.text != passage.text]
        if kind == "two_passages" and not others:
            kind = "plain"
        return Job(kind, (passage, *others[: _OTHERS.get(kind, 0)]))

    def _batches(self) -> Iterator[list[Job]]:
        """Always full ones, so that asking for more rows repeats the requests in the cache."""
        while jobs := list(islice(self._jobs, PER_REQUEST)):
            self._requests_left -= 1 + sum(job.kind == "unanswerable" for job in jobs)
            if self._requests_left < 0:
                return
            yield jobs
        self.ran_out_of_passages = True

    def _without_answered(self, rows: Sequence[DraftedRow]) -> Iterator[DraftedRow]:
        """The model saw few passages, so the rest are searched for each unanswerable question."""
        questions = [row.question for row in rows if not row.answerable]
        tasks = [
            CheckUnanswerable(each, tuple(map(_shown, self._index.search(each, _CHECKED_PASSAGES))))
            for each in questions
        ]
        checks = dict(zip(questions, ask_all(self._runner, tasks, "request"), strict=True))
        for row in rows:
            if row.answerable:
                yield row
            elif isinstance(check := checks[row.question], RowError):
                self._proposal.faults.append(check)
                yield replace(row, tags=(*row.tags, "not-checked"), note=_NOT_CHECKED)
            elif check.answered:
                self._proposal.left_out["a passage answers a question meant to have no answer"] += 1
            else:
                yield row
