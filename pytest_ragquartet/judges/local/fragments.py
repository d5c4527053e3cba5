"""Rules on an answer too terse to stand alone, such as "800." or "No."."""

from pytest_ragquartet.judges.local.evidence import Evidence, Premise, text_of
from pytest_ragquartet.judges.local.question import YES_OR_NO, Terse
from pytest_ragquartet.judges.local.runtime import Classifier
from pytest_ragquartet.judges.local.words import figures, numbers, terms

# How sure the entailment model must be, in log-odds: of a fragment found in a line that answers
# its question, of one found in some other line, and of one that no line holds.
_IN_ANSWER = -1.4
_ELSEWHERE = 1.4
_NOT_FOUND = 0.0
_LINES_ASKED = 3


class Fragments:
    def __init__(self, entailment: Classifier, answering: Classifier) -> None:
        self._entailment = entailment
        self._answering = answering

    def support(self, terse: Terse, evidence: Evidence) -> Premise | None:
        premises, bar = self._premises(terse, evidence)
        for premise in dict.fromkeys(premises):
            text = text_of(premise)
            has_figures = figures(terse.answer) <= numbers(text)
            if has_figures and self._entailment.log_odds(text, " ".join(terse))[0] >= bar:
                return premise
        return None

    def _premises(self, terse: Terse, evidence: Evidence) -> tuple[list[Premise], float]:
        """Shown a whole window, the model accepts almost any fragment that occurs there."""
        fragment = terms(terse.answer)
        holding = [line for line in evidence.lines if fragment <= line.terms]
        if not fragment or not holding or YES_OR_NO.match(terse.answer):
            wanted = terms(" ".join(terse))
            closest = evidence.ranked(wanted, evidence.lines)[0]
            return [(closest,), evidence.premise(wanted), evidence.around(closest)], _NOT_FOUND
        lines = evidence.ranked(terms(terse.question), holding)[:_LINES_ASKED]
        answers = [
            line for line in lines if self._answering.log_odds(terse.question, line.text)[0] >= 0
        ]
        premises = [
            premise
            for line in answers or lines
            for premise in [(line,), evidence.around(line, after=0)]
        ]
        return premises, _IN_ANSWER if answers else _ELSEWHERE
