"""Puts an answer's claims and its relevance together, and decides its stance."""

from dataclasses import replace

from pytest_ragquartet.judges.local.answer.claims import (
    SortedSentences,
    claims_of,
    sort_sentences,
    spans_of,
)
from pytest_ragquartet.judges.local.answer.question import (
    YES_OR_NO,
    ShortAnswer,
    as_question,
    wants_yes_or_no,
    with_history,
    without_yes_or_no,
)
from pytest_ragquartet.judges.local.answer.relevance import DIRECT, Relevance
from pytest_ragquartet.judges.local.text.language import require_readable
from pytest_ragquartet.judges.local.text.words import terms
from pytest_ragquartet.tasks import ReadAnswer, Reading
from pytest_ragquartet.text import shorten

_DECLINED = 0.1
_PARTIAL = 0.5


class Reader:
    def __init__(self, relevance: Relevance) -> None:
        self._relevance = relevance

    def read(self, task: ReadAnswer) -> Reading:
        require_readable(task.question, "the question")
        require_readable(task.answer, "the answer")
        question = as_question(task.question)
        in_context = with_history(question, task.history)
        parts = sort_sentences(task.answer)
        claims = claims_of(parts, in_context)
        reading = self._rate(task, question, in_context, parts, tuple(claims))
        return replace(reading, spans=spans_of([claims[c] for c in reading.claims], task.answer))

    def _rate(
        self,
        task: ReadAnswer,
        question: str,
        in_context: str,
        parts: SortedSentences,
        claims: tuple[str, ...],
    ) -> Reading:
        if not claims or not parts.statements:
            reason = _declining(parts) if parts.refusals else "The answer gives no information."
            return Reading("declined", 0.0, claims, reason)

        statements = [statement.in_full for statement in parts.statements]
        is_short = ShortAnswer(in_context, statements[0]).claim in claims
        relevance = self._score(question, statements, is_short)
        if in_context != question and relevance < DIRECT:
            # Saying the last answer again would suit the earlier question, not the follow-up.
            said = terms(" ".join(turn["content"] for turn in task.history))
            unsaid = [statement for statement in statements if terms(statement) - said or is_short]
            relevance = max(relevance, self._score(in_context, unsaid, is_short))

        if parts.refusals and relevance < DIRECT:
            return Reading("declined", min(relevance, _DECLINED), claims, _declining(parts))
        if self._relevance.refuses(question, statements, relevance):
            others = tuple(c for c in claims if not c.endswith(without_yes_or_no(statements[0])))
            reason = _declining(replace(parts, refusals=statements[:1]))
            return Reading("declined", min(relevance, _DECLINED), others, reason)
        left_open = terms(question) & terms(" ".join(parts.refusals)) - terms(" ".join(statements))
        if parts.opens_with_refusal or left_open:
            reason = f'The answer leaves a part open: "{shorten(parts.refusals[0], 120)}"'
            return Reading("partial", _PARTIAL, claims, reason)
        if relevance < DIRECT:
            return Reading("answered", relevance, claims, "No statement gives what was asked for.")
        return Reading("answered", relevance, claims, "The answer addresses the question.")

    def _score(self, question: str, statements: list[str], is_short: bool) -> float:
        if is_short and YES_OR_NO.match(statements[0]) and wants_yes_or_no(question):
            return 1.0
        return self._relevance.score(question, statements)


def _declining(parts: SortedSentences) -> str:
    return f'The answer declines: "{shorten(parts.refusals[0], 120)}"'
