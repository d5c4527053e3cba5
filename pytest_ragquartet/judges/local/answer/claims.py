"""Sorts an answer's sentences into statements, remarks and refusals."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from pytest_ragquartet.judges.local.answer.question import (
    YES_OR_NO,
    ShortAnswer,
    wants_yes_or_no,
    without_yes_or_no,
)
from pytest_ragquartet.judges.local.text import phrases
from pytest_ragquartet.judges.local.text.sentences import Sentence, split
from pytest_ragquartet.judges.local.text.words import AUXILIARY, names, terms

_FRAGMENT_TERMS = 4
_FRAGMENT_WORDS = 7
_IS_CLAUSE = re.compile(rf"^we |\b{AUXILIARY}\b", re.IGNORECASE)
_LACKS_SUBJECT = re.compile(r"(?:it|that|they|he|she|you|there)\b", re.IGNORECASE)
_TURN = re.compile(r"[,;]? but |; |, (?:however|although|though|so|and),? ")
_ASKS = re.compile(
    rf"(?:(?:{AUXILIARY}|wh\w+|how|any\w*|need|want)\b.*|(?:\S+ ){{0,3}}\S+)\?", re.IGNORECASE
)
_FEEL_FREE = re.compile(r"\bfeel free\b", re.IGNORECASE)
_WORD = re.compile(r"(\w+)[.!?%`)]*")
_LIST_ITEM = re.compile(r" *(?:[-*\u2022]|\d+[.)]) ")
# In the name of a source: a link, a quoted title, a path, a question or a date.
_TITLE = re.compile(
    r'\[[^][]*\]\(\S*\)|["\u201c][^"\u201d]*["\u201d]|\S*[/_]\S*\w'
    r"|\b(?:Wh\w+|How)\b[^.,?:]*|[^.?:]*\?|\bMay,? \d"
)
# What the rest of such a name seldom has: a clause, a price or a length of time.
_PROSE = re.compile(
    rf"(?<![\w.-])(?:{AUXILIARY}|[Yy]ou|[Ww]e) |[$\u20ac\u00a3]\d|\d ?[%\u20ac]"
    r"|\d (?:\w+ )?(?:(?:minute|hour|day|week|month|year|dollar|euro|pound)s|percent)\b"
)
# How many new terms make a statement say something of its own. A remark without a figure
# or an address needs one more.
_SPECIFIC_TERMS = 2
# In a statement with no more terms than this, each of them matters.
_BRIEF_TERMS = 5
_ASKS_FOR_STEPS = re.compile(r"\bhow (?:to|do|can|should)\b", re.IGNORECASE)
_CHECKABLE = re.compile(r"\d|@|\w\.\w{2,}")


@dataclass
class SortedSentences:
    """What an answer is made of. A remark is a question, a heading, a courtesy or the like."""

    statements: list[Sentence] = field(default_factory=list)
    # The statements and the remarks, in the answer's order.
    to_check: list[Sentence] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    opens_with_refusal: bool = False


def without_preamble(sentence: str) -> str:
    sentence = phrases.ATTRIBUTION.sub("", sentence)
    while opener := phrases.OPENER.match(sentence):
        sentence = sentence[opener.end() :]
    return sentence


def sort_sentences(answer: str) -> SortedSentences:
    parts = SortedSentences()
    sentences = split(_without_sources(answer))
    has_body = not all(each.is_heading for each in sentences)
    for sentence in sentences:
        lead_in = _informative_lead_in(sentence.lead_in)
        announcement = Sentence(without_preamble(sentence.lead_in))
        is_announced = announcement.text and not lead_in and announcement not in parts.to_check
        if is_announced and not phrases.REFUSAL.search(announcement.text):
            parts.to_check.append(announcement)
        for clause in _clauses(sentence.text):
            if phrases.REFUSAL.search(clause):
                parts.opens_with_refusal |= not parts.statements
                parts.refusals.append(clause)
            elif sentence.is_heading and has_body:
                parts.to_check.append(Sentence(f"# {clause}"))
            elif re.search(r"\w", clause):
                parts.to_check.append(replace(sentence, text=clause, lead_in=lead_in))
                if _states_something(clause):
                    parts.statements.append(parts.to_check[-1])
    if parts.refusals:
        # Beside a refusal, "No." means "I cannot", and "ask support" is no answer.
        parts.statements = [
            statement
            for statement in parts.statements
            if not YES_OR_NO.fullmatch(statement.text) or not parts.opens_with_refusal
            if not _is_stock(phrases.REFERRAL, statement.text)
        ]
    return parts


def _without_sources(answer: str) -> str:
    """Without the lines that only name a source. A statement among them stays."""
    kept: list[str] = []
    in_list = False
    for line in answer.splitlines():
        is_label = bool(phrases.SOURCES_LABEL.match(line))
        is_entry = (in_list and _LIST_ITEM.match(line)) or (kept and phrases.FOOTNOTE.match(line))
        in_list = is_label or bool(is_entry) or (in_list and not line.strip())
        if not (is_label or is_entry) or _is_more_than_a_source(line):
            kept.append(line)
    return "\n".join(kept)


def _is_more_than_a_source(text: str) -> bool:
    rest = _TITLE.sub("", text).rstrip()
    return bool(_PROSE.search(rest) or (rest.endswith(".") and _IS_CLAUSE.search(rest)))


def is_remark(claim: str) -> bool:
    if claim.startswith("# "):
        return not _IS_CLAUSE.search(claim)
    return not _states_something(claim) or _is_stock(phrases.REFERRAL, claim)


def is_specific(claim: str, known: frozenset[str]) -> bool:
    """Whether the claim could mislead a reader, if the `known` terms are all that is given."""
    stated = terms(_FEEL_FREE.sub("", claim)) - phrases.STOCK_TERMS
    new = stated - known
    if is_remark(claim):
        return len(new) >= _SPECIFIC_TERMS + (not _CHECKABLE.search(claim))
    is_brief = _SPECIFIC_TERMS <= len(stated) <= _BRIEF_TERMS
    return is_brief or len(new) >= _SPECIFIC_TERMS or bool(new & names(claim))


def _clauses(sentence: str) -> list[str]:
    """A sentence is cut only so that a refusal does not hide a claim beside it."""
    if label := phrases.SOURCES_LABEL.match(sentence):
        rest = sentence[label.end() :].strip()
        sentence = rest if _is_more_than_a_source(rest) else ""
    text = without_preamble(sentence)
    clauses = [without_preamble(clause) for clause in _TURN.split(text)]
    return clauses if any(map(phrases.REFUSAL.search, clauses)) else [text]


def _is_stock(phrase: re.Pattern[str], text: str) -> bool:
    """A figure or an address can be invented, however politely it is given."""
    return bool(phrase.search(text)) and not _CHECKABLE.search(text)


def _states_something(text: str) -> bool:
    if _ASKS.fullmatch(text):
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
    points_back = _LACKS_SUBJECT.match(text) and len(text.split()) <= _FRAGMENT_WORDS
    stands_alone = "`" in text or (_IS_CLAUSE.search(text) and not points_back)
    return len(terms(text)) <= _FRAGMENT_TERMS and not stands_alone


def claims_of(parts: SortedSentences, question: str) -> dict[str, str]:
    """Each claim in a form that can be judged alone, with the text that it was made from."""
    claims: dict[str, str] = {}
    for sentence in parts.to_check:
        text = sentence.in_full
        rest = without_yes_or_no(text)
        is_first = parts.statements[:1] == [sentence]
        if rest != text and not terms(rest):
            # "Yes." says something only as the reply to a question that asks for it.
            if not is_first or not (len(parts.statements) == 1 or wants_yes_or_no(question)):
                continue
            claim = ShortAnswer(question, text).claim
        elif sentence in parts.statements:
            is_step = sentence.is_item and _ASKS_FOR_STEPS.search(question)
            replies = (is_first or sentence.is_item) and not (sentence.lead_in or is_step)
            claim = ShortAnswer(question, text).claim if replies and _is_fragment(rest) else rest
        elif parts.statements or is_specific(text, terms(question)):
            claim = text
        else:
            # Where nothing was retrieved every claim fails, and a polite refusal must not.
            continue
        claims.setdefault(claim, sentence.text)
    return claims


def spans_of(texts: Iterable[str], answer: str) -> tuple[str, ...]:
    """For each text in turn, the part of the answer that it was made from, markup included."""
    found = list(_WORD.finditer(answer))
    spans = []
    for text in texts:
        matcher = SequenceMatcher(None, [word[1] for word in found], _WORD.findall(text), False)
        blocks = matcher.get_matching_blocks()[:-1]
        if not blocks:
            spans.append("")
            continue
        first, end = blocks[0].a, blocks[-1].a + blocks[-1].size
        spans.append(answer[found[first].start() : found[end - 1].end()])
        found = found[end:]
    return tuple(spans)
