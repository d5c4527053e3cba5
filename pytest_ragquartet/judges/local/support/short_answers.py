"""Rules on an answer too short to stand alone, such as "800." or "No."."""

from pytest_ragquartet.judges.local.answer.question import YES_OR_NO, ShortAnswer
from pytest_ragquartet.judges.local.models.runtime import Classifier
from pytest_ragquartet.judges.local.support.passage_index import PassageIndex, Premise, text_of
from pytest_ragquartet.judges.local.text.words import figures, numbers, terms

# How sure the entailment model must be, in log-odds: of a fragment found in a line that answers
# its question, of one found in some other line, and of one that no line holds.
_IN_ANSWER = -1.4
_ELSEWHERE = 1.4
_NOT_FOUND = 0.0
_LINES_ASKED = 3


class ShortAnswerChecker:
    def __init__(self, entailment: Classifier, answering: Classifier) -> None:
        self._entailment = entailment
        self._answering = answering

    def support(self, short: ShortAnswer, index: PassageIndex) -> Premise | None:
        premises, bar = self._premises(short, index)
        for premise in dict.fromkeys(premises):
            text = text_of(premise)
            has_figures = figures(short.answer) <= numbers(text)
            if has_figures and self._entailment.log_odds(text, " ".join(short))[0] >= bar:
                return premise
        return None

    def _premises(self, short: ShortAnswer, index: PassageIndex) -> tuple[list[Premise], float]:
        """Shown a whole window, the model accepts almost any fragment that occurs there."""
        fragment = terms(short.answer)
        holding = [line for line in index.lines if fragment <= line.terms]
        if not fragment or not holding or YES_OR_NO.match(short.answer):
            wanted = terms(" ".join(short))
            closest = index.ranked(wanted, index.lines)[0]
            return [(closest,), index.premise(wanted), index.around(closest)], _NOT_FOUND
        lines = index.ranked(terms(short.question), holding)[:_LINES_ASKED]
        answers = [
            line for line in lines if self._answering.log_odds(short.question, line.text)[0] >= 0
        ]
        premises = [
            premise
            for line in answers or lines
            for premise in [(line,), index.around(line, after=0)]
        ]
        return premises, _IN_ANSWER if answers else _ELSEWHERE
