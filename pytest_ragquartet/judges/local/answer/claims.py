"""Sorts an answer's sentences into claims, refusals and the rest."""

import re
from dataclasses import dataclass, field, replace

from pytest_ragquartet.judges.local.answer.question import (
    YES_OR_NO,
    ShortAnswer,
    wants_yes_or_no,
    without_yes_or_no,
)
from pytest_ragquartet.judges.local.text import phrases
from pytest_ragquartet.judges.local.text.sentences import Sentence, split
from pytest_ragquartet.judges.local.text.words import AUXILIARY, terms

_FRAGMENT_TERMS = 4
_FRAGMENT_WORDS = 7
_IS_CLAUSE = re.compile(rf"^we |\b{AUXILIARY}\b", re.IGNORECASE)
_LACKS_SUBJECT = re.compile(r"(?:it|that|they|he|she|you|there)\b", re.IGNORECASE)
_TURN = re.compile(r"[,;]? but |; |, (?:however|although|though|so|and),? ")
_ASKS = re.compile(
    rf"(?:(?:{AUXILIARY}|wh\w+|how|any\w*|need|want)\b.*|(?:\S+ ){{0,3}}\S+)\?", re.IGNORECASE
)
_CHECKABLE = re.compile(r"\d|@|\w\.\w{2,}")


@dataclass
class SortedSentences:
    """What an answer is made of. `statements` are its claims in its own words."""

    statements: list[Sentence] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    opens_with_refusal: bool = False


def without_preamble(sentence: str) -> str:
    sentence = phrases.ATTRIBUTION.sub("", sentence)
    while opener := phrases.OPENER.match(sentence):
        sentence = sentence[opener.end() :]
    return sentence


def sort_sentences(answer: str) -> SortedSentences:
    parts = SortedSentences()
    sentences = [each for each in split(answer) if not phrases.SOURCE_LIST.match(each.in_full)]
    for sentence in [each for each in sentences if not each.is_heading] or sentences:
        lead_in = _informative_lead_in(sentence.lead_in)
        for clause in _clauses(sentence.text):
            if phrases.REFUSAL.search(clause):
                parts.opens_with_refusal |= not parts.statements
                parts.refusals.append(clause)
            elif _states_something(clause):
                parts.statements.append(replace(sentence, text=clause, lead_in=lead_in))
    if parts.refusals:
        # Beside a refusal, "No." means "I cannot", and "ask support" is no answer.
        parts.statements = [
            statement
            for statement in parts.statements
            if not YES_OR_NO.fullmatch(statement.text) or not parts.opens_with_refusal
            if not _is_stock(phrases.REFERRAL, statement.text)
        ]
    return parts


def _clauses(sentence: str) -> list[str]:
    """A sentence is cut only so that a refusal does not hide a claim beside it."""
    text = without_preamble(sentence)
    clauses = [without_preamble(clause) for clause in _TURN.split(text)]
    return clauses if any(map(phrases.REFUSAL.search, clauses)) else [text]


def _is_stock(phrase: re.Pattern[str], text: str) -> bool:
    """A figure or an address can be invented, however politely it is given."""
    return bool(phrase.search(text)) and not _CHECKABLE.search(text)


def _states_something(text: str) -> bool:
    if _ASKS.fullmatch(text) or not re.search(r"\w", text):
        return False
    if text.endswith(":"):
        return bool(_informative_lead_in(text))
    return not (_is_stock(phrases.PLEASANTRY, text) or _is_stock(phrases.DODGE, text))


def _informative_lead_in(lead_in: str) -> str:
    """The lead-in of a list, unless it only announces the list."""
    text = without_preamble(f"{lead_in} ").strip()
    announces = phrases.ANNOUNCEMENT.search(text) and not phrases.NEGATION.search(text)
    return "" if announces or phrases.REFUSAL.search(text) else text


def _is_fragment(text: str) -> bool:
    leans_back = _LACKS_SUBJECT.match(text) and len(text.split()) <= _FRAGMENT_WORDS
    stands_alone = _IS_CLAUSE.search(text) and not leans_back
    return len(terms(text)) <= _FRAGMENT_TERMS and not stands_alone


def claims_of(statements: list[Sentence], question: str) -> tuple[str, ...]:
    """The statements, each in a form that can be judged alone."""
    claims = []
    for place, statement in enumerate(statements):
        text = statement.in_full
        rest = without_yes_or_no(text)
        if rest != text and not terms(rest):
            # "Yes." says something only as the reply to a question that asks for it.
            if len(statements) == 1 or (place == 0 and wants_yes_or_no(question)):
                claims.append(ShortAnswer(question, text).claim)
            continue
        replies = (place == 0 or statement.is_item) and not statement.lead_in
        claims.append(ShortAnswer(question, text).claim if replies and _is_fragment(rest) else rest)
    return tuple(claims)
