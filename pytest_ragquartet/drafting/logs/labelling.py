"""Turns a log's chosen questions into rows, each with the quote that the judge finds for it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tqdm import tqdm

from pytest_ragquartet.drafting.asking import ask_all
from pytest_ragquartet.drafting.logs.candidates import Candidates, candidates_for
from pytest_ragquartet.drafting.logs.choosing import choose
from pytest_ragquartet.drafting.logs.grouping import Grouped, group_questions
from pytest_ragquartet.drafting.logs.privacy import looks_personal, without_keys
from pytest_ragquartet.drafting.logs.reading import Asked, Log
from pytest_ragquartet.drafting.passages import Passage
from pytest_ragquartet.drafting.proposal import Proposal
from pytest_ragquartet.drafting.rows import DraftedRow
from pytest_ragquartet.drafting.search import Index
from pytest_ragquartet.engine.judge_service import TaskRunner
from pytest_ragquartet.errors import RowError, SetupError
from pytest_ragquartet.tasks.find_quote import Quote
from pytest_ragquartet.text import counted, listing

# A user wrote the question.
FROM_LOGS = "from-logs"
# A model chose the quote. A language model also wrote the reference, unless the log has one.
MODEL_LABELLED = "model-labelled"
UNLABELLED = "unlabelled"
PERSONAL = "personal-data"


def draft_from_logs(
    log: Log, proposal: Proposal, passages: Sequence[Passage], runner: TaskRunner, seed: int
) -> list[str]:
    """Adds rows to the proposal, with one request each at most. Returns lines for the user."""
    messages = tqdm(log, "Reading the log", unit=" messages", delay=2, leave=False, disable=None)
    known = (Asked(case.question, case.history) for case in proposal.known)
    grouped = group_questions(messages, known)
    if grouped.small_talk + grouped.too_long == grouped.messages:
        raise SetupError(f"{log.path}: this log has only small talk or very long texts.")
    index = Index(passages)
    chosen = choose(grouped.groups, proposal.missing, index.stems, seed)
    questions = [without_keys(group.usual) for group in chosen]
    searching = tqdm(questions, "Searching", unit="row", delay=2, leave=False, disable=None)
    candidates = [candidates_for(asked, index) for asked in searching]
    replies = ask_all(runner, [each.task for each in candidates if each.passages])
    proposal.faults += [each for each in replies if isinstance(each, RowError)]
    if replies and len(proposal.faults) == len(replies):
        return list(_about_log(log, grouped))
    results = iter(replies)
    for group, asked, found in zip(chosen, questions, candidates, strict=True):
        if isinstance(result := next(results) if found.passages else Quote(), Quote):
            proposal.offer(_row(asked, group.times, found, result))
    refusals = [each.refusal for each in replies if isinstance(each, Quote) and each.refusal]
    return [*_about_log(log, grouped), *_about_rows(proposal.rows, refusals)]


def _row(asked: Asked, times: int, found: Candidates, quote: Quote) -> DraftedRow:
    label = UNLABELLED if quote.passage is None else MODEL_LABELLED
    row = DraftedRow(
        question=asked.question,
        history=asked.history,
        reference=asked.reference or quote.reference or None,
        tags=(FROM_LOGS, label, *([PERSONAL] if looks_personal(asked) else [])),
        times_asked=times,
    )
    if quote.passage is None:
        return replace(row, note='Add "evidence", or "answerable": false if no document answers.')
    words = found.task.passages[quote.passage][quote.start : quote.end]
    source = found.passages[quote.passage].source
    return replace(row, evidence=(words,), drafted_from=(source,) if source else ())


def _about_log(log: Log, grouped: Grouped) -> Iterator[str]:
    kinds = {
        "small talk": grouped.small_talk,
        "repeated": grouped.repeats,
        "too long": grouped.too_long,
        "in the set already": grouped.known,
    }
    dropped = ", ".join(f"{count} {kind}" for kind, count in kinds.items() if count)
    yield (
        f"{log.path.name} has {counted(grouped.messages, 'message')} from users, and "
        f"{counted(len(grouped.groups), 'new question')}{f' ({dropped})' if dropped else ''}."
    )
    if log.faults:
        lines = listing(str(fault.line) for fault in log.faults)
        yield f"These lines of it were not read: {lines}. The first: {log.faults[0].message}"


def _about_rows(rows: Sequence[DraftedRow], refusals: Sequence[str]) -> Iterator[str]:
    if unlabelled := sum(UNLABELLED in row.tags for row in rows):
        yield (
            f"No passage clearly answers {unlabelled} of {counted(len(rows), 'row')}. Look for the "
            f'tag "{UNLABELLED}", and add "evidence", or "answerable": false.'
        )
    if refusals:
        yield f"The judge could not read {len(refusals)} of them: {refusals[0]}"
    if chats := sum(bool(row.history) for row in rows):
        yield f'Earlier turns were kept in {counted(chats, "row")}. Your pipeline needs "history".'
    if personal := sum(PERSONAL in row.tags for row in rows):
        yield f'{counted(personal, "row")} may hold personal data. Look for the tag "{PERSONAL}".'
