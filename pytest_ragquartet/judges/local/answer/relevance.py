"""Scores a text as the answer to a question: is it on the point, and does it say anything?"""

import math
import re
from collections.abc import Iterator, Sequence

from pytest_ragquartet.judges.local import fitted
from pytest_ragquartet.judges.local.answer.question import wants_quantity
from pytest_ragquartet.judges.local.models.runtime import Classifier, probability
from pytest_ragquartet.judges.local.text.sentences import windows
from pytest_ragquartet.judges.local.text.words import AUXILIARY, figures, names, numbers, terms

# The score of a text that is as likely relevant as not: the default threshold.
DIRECT = 0.7
_EVEN = math.log(DIRECT / (1 - DIRECT))
# In log-odds: a result that no further model need confirm, and about the worst that those give.
_SURE = 1.5
_WORST = {"answers": -7.5, "factual": -4.5, "opinion": 0.0}

_HYPOTHESES = {"factual": "This text states a specific fact.", "opinion": "This is an opinion."}
_OPENING = 300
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
_QUANTITY_WORD = re.compile(
    r"\b(?:free|no|none|unlimited|never|always|after|before|during|until|when|daily|weekly"
    r"|monthly|yearly|annually|lifetime|immediately)\b",
    re.IGNORECASE,
)


class Relevance:
    def __init__(self, ranking: Classifier, answering: Classifier, screening: Classifier) -> None:
        self._ranking = ranking
        self._answering = answering
        self._screening = screening

    def score(self, question: str, statements: Sequence[str]) -> float:
        """That of the part of the answer that does best."""
        best = -math.inf
        for text, opening in parts(statements):
            for signals in self.signals(question, text, opening):
                odds = fitted.ON_POINT(signals)
                if not is_phrase(text):
                    odds = min(odds, fitted.INFORMATIVE(signals))
                if odds >= _SURE:
                    break
            best = max(best, odds)
            if best >= _SURE:
                break
        # Doubling takes a sure answer to about 1, and leaves the threshold where it is.
        return round(probability(2 * best + _EVEN), 2) if statements else 0.0

    def signals(self, question: str, text: str, opening: str) -> Iterator[dict[str, float]]:
        """Ever more complete: a model that has not been asked yet counts at its worst."""
        asked, stated = terms(question), terms(text)
        new = stated - asked
        has_quantity = numbers(text) - numbers(question) or _QUANTITY_WORD.search(text)
        specifics = len(names(text) & new) + len(figures(text) - numbers(question))
        found = _WORST | {
            "ranked": self._ranking.log_odds(question, text)[0],
            "lacks_quantity": float(wants_quantity(question) and not has_quantity),
            # The ranking and answering models reward an echo of the question, which evasions are.
            "echo": len(asked & stated) / max(len(asked), 1),
            "new_terms": math.log(min(max(len(new - _VAGUE), _FEW_TERMS), _MANY_TERMS)),
            "specifics": math.log1p(specifics),
            "vague": len(new & _VAGUE) / (len(new) + 1),
        }
        yield found
        found = found | {"answers": self._answering.log_odds(question, opening)[0]}
        yield found
        if not is_phrase(text) and fitted.ON_POINT(found) > -_SURE:
            yield found | {
                name: self._screening.log_odds(text[:_OPENING], hypothesis)[0]
                for name, hypothesis in _HYPOTHESES.items()
            }


def parts(statements: Sequence[str]) -> list[tuple[str, str]]:
    """Each window of the answer, with its first sentence."""
    # Without its full stop, a bare phrase is often not taken for an answer.
    ended = [f"{each}." if each[-1].isalnum() else each for each in statements]
    return [
        (text, next((each for each in ended if text.startswith(each)), text))
        for text in dict.fromkeys(windows(ended))
    ]


def is_phrase(text: str) -> bool:
    """A name, a figure or the like, which states no fact without its question."""
    is_brief = len(text.split()) <= _PHRASE_WORDS and not _IS_SENTENCE.search(text)
    return is_brief and not terms(text) & _VAGUE
