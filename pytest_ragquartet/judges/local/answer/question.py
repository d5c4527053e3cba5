"""The question, and the claim that pairs it with an answer too short to stand alone."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pytest_ragquartet.judges.local.text.sentences import plain, split
from pytest_ragquartet.judges.local.text.words import AUXILIARY, terms

YES_OR_NO = re.compile(
    r"(?:yes|no|yep|nope|true|false|correct|absolutely)(?:[,.!;:](?! ?\d) *|, | -+ |$)",
    re.IGNORECASE,
)

_POINTS_BACK = re.compile(
    r"^(?:and|but|also|what about|how about|I mean)\b"
    r"|\b(?:it|its|they|them|their|he|him|his|she|her|those|these|ones?|(?:this|that|there)\W*$)\b",
    re.IGNORECASE,
)
_WANTS_YES_OR_NO = re.compile(rf"(?:^|[.,?] ){AUXILIARY} [^.?]*\?$", re.IGNORECASE)
_SHORT_ANSWER_CLAIM = re.compile(r"Q: (.+\?) A: (.+)")


class ShortAnswer(NamedTuple):
    """A fragment with its question, since claims are checked without the question."""

    question: str
    answer: str

    @property
    def claim(self) -> str:
        return f"Q: {self.question} A: {self.answer}"

    @classmethod
    def of(cls, claim: str) -> "ShortAnswer | None":
        found = _SHORT_ANSWER_CLAIM.fullmatch(claim)
        return cls(*found.groups()) if found else None


def as_question(text: str) -> str:
    """Search-box queries get the capital and the question mark that the models were trained on."""
    line = " ".join(plain(text).split()).rstrip("?.! ")
    return f"{line[:1].upper()}{line[1:]}?"


def with_history(question: str, history: Sequence[Mapping[str, str]]) -> str:
    """Puts the user's last question before a follow-up. Any other question is unchanged."""
    asked = [part for turn in history if turn["role"] == "user" for part in split(turn["content"])]
    if asked and (_POINTS_BACK.search(question) or len(terms(question)) <= 1):
        return f"{as_question(asked[-1].text)} {question}"
    return question


def without_yes_or_no(statement: str) -> str:
    opening = YES_OR_NO.match(statement)
    return statement[opening.end() :] if opening else statement


def wants_yes_or_no(question: str) -> bool:
    return bool(_WANTS_YES_OR_NO.search(question))
