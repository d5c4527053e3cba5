"""Scores a text as the answer to a question: is it on the point, and does it say anything?"""

import math
import re
from collections.abc import Sequence

from pytest_ragquartet.judges.local.models.runtime import Classifier, probability
from pytest_ragquartet.judges.local.text.sentences import windows
from pytest_ragquartet.judges.local.text.words import AUXILIARY, names, terms

# The score of a text that is as likely relevant as not: the default threshold.
DIRECT = 0.7
_EVEN = math.log(DIRECT / (1 - DIRECT))
# A text is on the point when the models' log-odds add up to this. The entailment model counts
# half, and is asked only when the other two leave the sum within `_DOUBT` of it.
_ON_POINT = -8.0
_DOUBT = 4.0
# The models reward an echo of the question, which evasions are. This scale tells the two apart.
# tools/local_judge/fit_relevance.py prints it.
INFORMATIVE = {
    "bias": -6.04,
    "answers": 0.41,
    "factual": 0.64,
    "echo": -3.33,
    "new": 3.01,
    "specific": 2.55,
    "vague": -1.16,
}

_FACT = "This text states a specific fact."
_SURE = 4.0
_OPENING = 300
_REFUSALS = ("I cannot answer your question.", "No answer was found.")
_REFUSAL_SENTENCES = 2
_PHRASE_WORDS = 8
# Fewer new terms than the first are no sign of evasion, and more than the second earn nothing.
_FEW_TERMS, _MANY_TERMS = 8, 24
_IS_SENTENCE = re.compile(rf"\b(?:{AUXILIARY}|I|we|you|it|that)\b|[.!?] ", re.IGNORECASE)
_VAGUE = terms(
    "important great good best popular common complex interesting serious various several "
    "different thing something topic question factor aspect matter people user customer ask take "
    "make sure work hard care proud value experience consider depend vary always every all one "
    "answer information detail source context resource documentation subject issue discuss talk "
    "understand explain know think say tell wonder wonderful love enjoy lot really simple specific"
)


class Relevance:
    def __init__(self, ranking: Classifier, answering: Classifier, entailment: Classifier) -> None:
        self._ranking = ranking
        self._answering = answering
        self._entailment = entailment

    def score(self, question: str, statements: Sequence[str]) -> float:
        if not statements:
            return 0.0
        text, answers, odds = self.read(question, statements)
        if not is_phrase(text):
            found = self.signals(question, text, answers)
            odds = min(odds, 2 * sum(INFORMATIVE[name] * found[name] for name in found))
        return round(probability(odds + _EVEN), 2)

    def read(self, question: str, statements: Sequence[str]) -> tuple[str, float, float]:
        """The part nearest the subject, and the log-odds that it answers and is on the point."""
        # Without its full stop, a bare phrase is often not taken for an answer.
        ended = [f"{each}." if each[-1].isalnum() else each for each in statements]
        ranks = {part: self._ranking.log_odds(question, part)[0] for part in set(windows(ended))}
        text = max(sorted(ranks), key=ranks.__getitem__)
        # A phrase names no subject, so a low rank says nothing about it.
        ranked = max(ranks[text], _ON_POINT) if is_phrase(text) else ranks[text]
        answers = self._answering.log_odds(question, text)[0]
        if -2 * _DOUBT < ranked + answers - _ON_POINT < _DOUBT and text.startswith(f"{ended[0]} "):
            # The model can lose a direct reply among the details that follow it.
            answers = max(answers, self._answering.log_odds(question, ended[0])[0])
        lead = ranked + answers - _ON_POINT
        if abs(lead) < _DOUBT:
            hypothesis = f"This text answers the question: {question}"
            lead += self._entailment.log_odds(text, hypothesis)[0] / 2
        # Halving leaves room for scores between 0 and 1.
        return text, answers, lead / 2

    def refuses(self, question: str, statements: Sequence[str], score: float) -> bool:
        """Whether a brief answer opens by declining, in any words."""
        # A new name or figure must stay a claim, so that it is checked.
        if len(statements) > _REFUSAL_SENTENCES or _specifics(question, statements[0]):
            return False
        # "We cannot ship there" may be the answer. With "I", the assistant speaks of itself.
        if score >= DIRECT and not re.match(r"I\b", statements[0]):
            return False
        text = next(windows(statements[:1]))
        return any(self._entailment.log_odds(text, refusal)[0] > 0 for refusal in _REFUSALS)

    def signals(self, question: str, text: str, answers: float) -> dict[str, float]:
        """What `INFORMATIVE` weighs."""
        asked, stated = terms(question), terms(text)
        new = stated - asked
        specifics = _specifics(question, text)
        return {
            "bias": 1.0,
            "answers": answers,
            # A new name or figure is a fact, and needs no model to say so.
            "factual": _SURE if specifics else self._entailment.log_odds(text[:_OPENING], _FACT)[0],
            "echo": len(asked & stated) / max(len(asked), 1),
            "new": math.log(min(max(len(new - _VAGUE), _FEW_TERMS), _MANY_TERMS)),
            "specific": math.log1p(specifics),
            "vague": len(new & _VAGUE) / (len(new) + 1),
        }


def _specifics(question: str, text: str) -> int:
    """How many names and numbers the text adds. The word "one" is seldom a count."""
    numbers = {term for term in terms(re.sub(r"(?i)\bone\b", "", text)) if term[0].isdigit()}
    return len((names(text) | numbers) - terms(question))


def is_phrase(text: str) -> bool:
    """A name, a figure or the like, which states no fact without its question."""
    is_brief = len(text.split()) <= _PHRASE_WORDS and not _IS_SENTENCE.search(text)
    return is_brief and not terms(text) & _VAGUE
