"""Catches a claim that affirms what a record's field denies, which the models overlook."""

import re
from collections import Counter
from collections.abc import Sequence

from pytest_ragquartet.judges.local.support.passage_index import Line
from pytest_ragquartet.judges.local.text.phrases import NEGATION
from pytest_ragquartet.judges.local.text.words import compounds, terms

_BOOLEAN_FIELD = re.compile(r"([\w ]{1,60}): (yes|no)\.?", re.IGNORECASE)
_TURN = re.compile(r"\b(?:but|although|though|while|however)\b|;", re.IGNORECASE)
_ABSENCE = re.compile(r"\b(?:lack|un|non|dis|absen|neither|out of|false|off\b)", re.IGNORECASE)
# A word in this many fields' names is the name of their group, which a claim need not repeat.
_GROUP = 3


class BooleanFields:
    def __init__(self, lines: Sequence[Line]) -> None:
        fields = [
            (line, field[1], field[2])
            for line in lines
            if (field := _BOOLEAN_FIELD.fullmatch(line.text))
        ]
        uses = Counter(term for name in {name for _, name, _ in fields} for term in terms(name))
        groups = {term for term, count in uses.items() if count >= _GROUP}
        # Where records differ, only a model can tell which of them a claim is about.
        affirmed = {name for _, name, value in fields if value.lower() == "yes"}
        self._denied = [
            (line, terms(name) - groups, compounds(name))
            for line, name, _ in fields
            if name not in affirmed
        ]

    def denying(self, claim: str) -> Line | None:
        for clause in _TURN.split(claim) if self._denied else []:
            if NEGATION.search(clause) or _ABSENCE.search(clause):
                continue
            stated = terms(clause)
            for line, name, joined in self._denied:
                if (name and name <= stated) or joined & stated:
                    return line
        return None
