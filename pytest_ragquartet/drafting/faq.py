"""Drafts rows with no model, from the questions that the documents ask and answer themselves."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from pytest_ragquartet.drafting.choosing import spread
from pytest_ragquartet.drafting.passages import Passage, cut_passages
from pytest_ragquartet.drafting.proposal import Proposal
from pytest_ragquartet.drafting.rows import FROM_DOCS, DraftedRow
from pytest_ragquartet.metrics.matching.plain_text import PlainText
from pytest_ragquartet.model import Context

_ASKS = "[?\uff1f\u061f]"
_LABEL = r"(?:{})\d{{0,3}}(?:[*_]{{2}})? ?(?:[:\uff1a]|\.(?=[\s*_]))[*_]{{0,2}}\s*"
_QUESTION_LABEL = _LABEL.format("Q|Question|Frage|Pregunta|\u95ee")
_ANSWER_LABEL = _LABEL.format("A|Answer|Antwort|Respuesta|\u7b54")
_IN_PARAGRAPH = rf"(?:[^\n]|\n(?![ \t]*\n|[\s>*_-]*{_QUESTION_LABEL})){{1,400}}?"
# It may be wrapped. It ends at the answer's label, or else at its question mark or line end.
_LABELLED = (
    rf"{_IN_PARAGRAPH}(?=\s[\s>*_-]{{0,12}}(?=\w+\W{{0,3}}[:\uff1a]|(?<=\n)A\.){_ANSWER_LABEL})"
    rf"|{_IN_PARAGRAPH}{_ASKS}[*_]{{0,2}}|[^\n]{{1,300}}$"
)
_MARKED_QUESTION = re.compile(
    r"^[ \t>]{0,8}(?:[-*+] |\d{1,3}[.)] )?(?:"
    rf"[*_]{{0,2}}{_QUESTION_LABEL}(?P<labelled>{_LABELLED})"
    rf"|(?:\*\*|__)(?P<bold>[^\n*]{{1,300}}?(?:{_ASKS}(?:\*\*|__)|(?:\*\*|__){_ASKS}))"
    rf"|(?:<details> ?)?<summary>(?P<folded>[^\n]{{1,300}}{_ASKS}[^\n]{{0,20}}?)</summary>)",
    re.MULTILINE,
)
# HTML and PDF lose their bold type. One such paragraph may be rhetoric, but several are an FAQ.
_BARE_QUESTION = re.compile(
    rf"(?:\A|(?<=\n\n)) ?(?P<bare>\w(?:[^\n.!]|\.\S|(?<=\d)\.){{1,150}}{_ASKS}) ?$", re.M
)
_FEWEST_BARE = 3
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_MARKUP = re.compile(
    r"\*\*|(?<!\w)__(?=\w+ )|(?<=[?.])__|</?(?:b|i|p|em|strong|code|details)>"
    r"|!?\[(?=[^\[\]]*\][(\[])|\](?:\([^()]*\)|\[[^\[\]]*\])|:\w+:(?=`)"
)
_NUMBERING = re.compile(rf"\A(?:\d[\d.]*[.)] |{_QUESTION_LABEL})+")
_NOT_PROSE = re.compile(r"\s*(?:<|!\[|\.\. |!!!|:::|\{%|\||\[[^\[\]]*\]: )")
_SENTENCE_END = re.compile(r"(?<!\b[a-z])[.!?][\"')*]*\s+(?![a-z])|[\u3002\uff01\uff1f]|\Z")
# A question of only these words means nothing away from its page, as in "How does it work?".
_NO_SUBJECT = re.compile(
    "a|about|and|any|anything|are|article|can|did|do|does|else|find|for|get|go|have|help|helpful"
    "|here|how|i|if|is|it|looking|matter|mean|more|need|next|not|now|page|problems|questions?|s"
    "|should|so|still|stuck|that|the|then|these|they|this|to|use|useful|want|was|we|what|when"
    "|where|which|who|why|works?|you|your"
)
# In English words: the least that the first sentences must reach, and where they are cut.
_QUOTE_WORDS, _REFERENCE_WORDS = (6, 40), (25, 100)
_SHORTEST_QUOTE = 3


class _Entry(NamedTuple):
    question: str
    answer: str
    source: str
    is_bare: bool = False


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())


def _entries(section: Passage) -> Iterator[_Entry]:
    text = _CODE.sub("\n", section.text.replace("\r\n", "\n"))
    marks = list(_MARKED_QUESTION.finditer(text))
    if not marks and len(bare := list(_BARE_QUESTION.finditer(text))) >= _FEWEST_BARE:
        marks = bare
    heading = _plain(section.heading)
    if re.search(rf"{_ASKS}\Z|\A{_QUESTION_LABEL}", heading):
        yield _Entry(heading, text[: marks[0].start() if marks else None], section.source)
    for mark, following in pairwise([*marks, None]):
        assert mark is not None
        answer = text[mark.end() : following.start() if following else None]
        yield _Entry(
            _plain(mark[mark.lastgroup or 0]), answer, section.source, mark.re is _BARE_QUESTION
        )


def _opening(text: str, least: int, most: int) -> str:
    """The first sentences."""
    text = " ".join(text.split()[:most])
    openings = (text[: end.end()].strip() for end in _SENTENCE_END.finditer(text))
    return next((each for each in openings if PlainText(each).size >= least), text)


def _row(entry: _Entry) -> DraftedRow | None:
    """None if no prose answers the question."""
    blocks = re.split(
        r"\n\s*\n", re.sub(rf"\A[\s>*_-]*{_ANSWER_LABEL}", "", entry.answer).lstrip(":")
    )
    paragraphs = [each for each in blocks if each.strip() and not _NOT_PROSE.match(each)]
    # Skips a bare "Yes.", which any chunk could hold.
    quoted = next((each for each in paragraphs if PlainText(each).size >= _SHORTEST_QUOTE), None)
    if quoted is None:
        return None
    quote = _opening(quoted, *_QUOTE_WORDS)
    # As in a list of questions, or a table of contents.
    if re.search(rf"{_ASKS}\Z", _plain(quote)):
        return None
    # A paragraph that ends in a colon leads into the next.
    last = paragraphs.index(quoted) + quoted.rstrip().endswith(":")
    return DraftedRow(
        question=entry.question,
        evidence=(quote,),
        reference=_opening(_plain(" ".join(paragraphs[: last + 1])), *_REFERENCE_WORDS),
        tags=(FROM_DOCS,),
        drafted_from=(entry.source,) if entry.source else (),
    )


def add_own_questions(proposal: Proposal, pages: Sequence[Context], seed: int) -> None:
    found = dict.fromkeys(
        entry._replace(question=_NUMBERING.sub("", entry.question))
        for section in cut_passages(pages, most_bytes=sys.maxsize)
        for entry in _entries(section)
    )
    # A table of contents repeats the headings as bare lines.
    marked = {entry.question for entry in found if not entry.is_bare}
    entries = [entry for entry in found if not (entry.is_bare and entry.question in marked)]
    rows = {entry: _row(entry) for entry in entries}
    # Chunks that overlap repeat a question with the same answer, which is no conflict.
    answers = {(row.question.casefold(), row.evidence) for row in rows.values() if row}
    askers = Counter(question for question, _ in answers)
    for entry in spread(entries, lambda each: (each.source, each.question), proposal.covered, seed):
        if not proposal.missing:
            break
        if all(map(_NO_SUBJECT.fullmatch, PlainText(entry.question).words)):
            proposal.left_out["the question does not name its subject"] += 1
        elif (row := rows[entry]) is None:
            proposal.left_out["no text under the question answers it"] += 1
        elif askers[row.question.casefold()] > 1:
            proposal.left_out["the documents answer the question in several ways"] += 1
        else:
            proposal.offer(row)
