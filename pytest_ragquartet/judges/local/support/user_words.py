"""What the user said, which an answer may repeat without inventing anything."""

import re

from pytest_ragquartet.judges.local.text.sentences import pieces, split
from pytest_ragquartet.judges.local.text.words import AUXILIARY, names, numbers, terms
from pytest_ragquartet.tasks import CheckClaims

_ABOUT_THEMSELVES = re.compile(r"\b(?:I|my|we|our)\b", re.IGNORECASE)
_ASKS = re.compile(
    rf"^(?:{AUXILIARY}|wh\w+|how|tell|please)\b|\?|\b(?:whether|if|heard|told|think)\b",
    re.IGNORECASE,
)


class UserWords:
    """A question is no evidence for its own answer, so it gives only its names and numbers."""

    def __init__(self, task: CheckClaims) -> None:
        turns = [turn["content"] for turn in task.history if turn["role"] == "user"]
        self.text = "\n\n".join([*turns, task.question])
        self._facts = pieces(
            each.text
            for each in split(self.text)
            if _ABOUT_THEMSELVES.search(each.text) and not _ASKS.search(each.text)
        )
        self.numbers = numbers(self.text)
        self.terms = terms(" ".join([*self._facts, *map(str, self.numbers)])) | names(self.text)

    def fact_with(self, wanted: frozenset[str]) -> str:
        """The user's statement about themselves that has most of these terms, if one has any."""
        fact = max(self._facts, key=lambda fact: len(terms(fact) & wanted), default="")
        return fact if terms(fact) & wanted else ""
