"""Reads an answer: its stance, its relevance and its claims."""

import re

from pytest_ragquartet.judgements import ReadAnswer, Reading
from pytest_ragquartet.judges.local.claims import Parts, claims_of, take_apart
from pytest_ragquartet.judges.local.language import require_readable
from pytest_ragquartet.judges.local.question import (
    YES_OR_NO,
    Terse,
    as_question,
    wants_quantity,
    wants_yes_or_no,
    with_history,
)
from pytest_ragquartet.judges.local.runtime import Classifier
from pytest_ragquartet.judges.local.sentences import windows
from pytest_ragquartet.judges.local.words import numbers, terms
from pytest_ragquartet.text import shorten

_DECLINED = 0.1
_PARTIAL = 0.5
_DIRECT = 0.7

# The ranking model's logit at which a text is as likely as not to be a hit for the question.
_HIT = -2.0
# That model also rewards an echo of the question, so it only vouches for a text that adds terms.
_NEW_TERMS = 5
_VAGUE = terms(
    "important great good best popular common complex interesting serious various several "
    "different thing something topic question factor aspect matter people user customer ask take "
    "make sure work hard care proud value experience consider depend vary always every all one"
)
_QUANTITY_WORD = re.compile(
    r"\b(?:free|no|none|unlimited|never|always|after|before|during|until|when|daily|weekly"
    r"|monthly|yearly|annually|lifetime|immediately)\b",
    re.IGNORECASE,
)


class Reader:
    def __init__(self, answering: Classifier, ranking: Classifier) -> None:
        self._answering = answering
        self._ranking = ranking

    def read(self, task: ReadAnswer) -> Reading:
        require_readable(task.question, "the question")
        require_readable(task.answer, "the answer")
        question = as_question(task.question)
        in_context = with_history(question, task.history)
        parts = take_apart(task.answer)
        claims = claims_of(parts.statements, in_context)
        if not claims:
            reason = _declining(parts) if parts.refusals else "The answer gives no information."
            return Reading("declined", 0.0, (), reason)

        statements = [statement.in_full for statement in parts.statements]
        is_terse = Terse.of(claims[0]) is not None
        relevance = self._relevance(question, statements, is_terse)
        if in_context != question:
            # Saying the last answer again would suit the earlier question, not the follow-up.
            said = terms(" ".join(turn["content"] for turn in task.history))
            news = [statement for statement in statements if terms(statement) - said or is_terse]
            relevance = max(relevance, self._relevance(in_context, news, is_terse))

        if parts.refusals and relevance < _DIRECT:
            return Reading("declined", min(relevance, _DECLINED), claims, _declining(parts))
        left_open = terms(question) & terms(" ".join(parts.refusals)) - terms(" ".join(statements))
        if parts.opens_with_refusal or left_open:
            reason = f'The answer leaves a part open: "{shorten(parts.refusals[0], 120)}"'
            return Reading("partial", _PARTIAL, claims, reason)
        if relevance < _DIRECT:
            return Reading("answered", relevance, claims, "No statement gives what was asked for.")
        return Reading("answered", relevance, claims, "The answer addresses the question.")

    def _relevance(self, question: str, statements: list[str], is_terse: bool) -> float:
        """The score of the part of the answer that does best."""
        if is_terse and YES_OR_NO.match(statements[0]) and wants_yes_or_no(question):
            return 1.0
        # Without its full stop, a bare phrase is often not taken for an answer.
        statements = [f"{each}." if each[-1].isalnum() else each for each in statements]
        best = 0.0
        # The opening sentence is often the answer, and what follows can drown it.
        for text in dict.fromkeys([*windows(statements[:1]), *windows(statements)]):
            best = max(best, self._search_score(question, text))
            if best < 1:
                # This model knows whether a text holds the fact asked for, but not a how-to.
                best = max(best, self._answering.probability(question, text))
            if best == 1:
                break
        return best

    def _search_score(self, question: str, text: str) -> float:
        """Whether the text is informative and on the question's subject."""
        if len(terms(text) - terms(question) - _VAGUE) < _NEW_TERMS:
            return 0.0
        has_quantity = numbers(text) - numbers(question) or _QUANTITY_WORD.search(text)
        if wants_quantity(question) and not has_quantity:
            return 0.0
        return self._ranking.probability(question, text, _HIT)


def _declining(parts: Parts) -> str:
    return f'The answer declines: "{shorten(parts.refusals[0], 120)}"'
