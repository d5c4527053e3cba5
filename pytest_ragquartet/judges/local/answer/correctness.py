"""Compares an answer with its references, one statement of a reference at a time."""

import re
from collections.abc import Iterable
from itertools import takewhile

from pytest_ragquartet.judges.local.answer.claims import sort_sentences
from pytest_ragquartet.judges.local.answer.question import (
    YES_OR_NO,
    as_question,
    wants_yes_or_no,
    with_history,
)
from pytest_ragquartet.judges.local.models.entailment import Entailment, Inference
from pytest_ragquartet.judges.local.text.language import require_readable
from pytest_ragquartet.judges.local.text.sentences import pieces, plain, windows
from pytest_ragquartet.judges.local.text.words import figures, numbers, terms
from pytest_ragquartet.tasks.check_correctness import SCALE, Agreement, CheckCorrectness
from pytest_ragquartet.text import shorten

_SAME, _MOST, _PART, _ABSENT, _CONTRADICTS = (
    SCALE[level] for level in ("same", "most", "part", "absent", "contradicts")
)

# Probabilities, chosen on the fitting half of the labelled answers.
_ENTAILED = 0.5
_CONTRADICTED = 0.5
# Where the model is undecided, an answer with this share of a fact's terms gives that fact.
_SHARED = 0.7
# The model also calls unrelated texts contradictory, so the two must share this many terms.
_SAME_SUBJECT = 2
_LEADING_WORDS = 4
_SERIES = re.compile(r"(?:[\w'-]+ ){0,2}[\w'-]+(?:, (?:[\w'-]+ ){0,2}[\w'-]+)+,? and [^,.]+")
_NUMBER_AND_WORD = re.compile(r"(\d[\d,.]*)(?<=\d)[ -]?([a-z%]+)", re.IGNORECASE)
_BETWEEN_ITEMS = re.compile(r",? and |, ")


def compare(entailment: Entailment, task: CheckCorrectness) -> Agreement:
    """The agreement with the first reference that the answer fits, or else with the nearest."""
    require_readable(task.question, "the question")
    require_readable(task.answer, "the answer")
    question = with_history(as_question(task.question), task.history)
    answer, said = _Text(task.answer), terms(task.answer)
    found = []
    for reference in sorted(task.references, key=lambda each: -_share(terms(each), said)):
        require_readable(reference, "a reference")
        found.append(_Comparison(entailment, question, answer, _Text(reference)).rate())
        if found[-1].score >= _MOST:
            break
    return max(found, key=lambda agreement: agreement.score)


class _Text:
    """What an answer or a reference states, without its courtesies and refusals."""

    def __init__(self, text: str) -> None:
        parts = sort_sentences(text)
        stated = [sentence.in_full for sentence in parts.statements]
        self.refusal = parts.refusals[0] if parts.opens_with_refusal else ""
        # A title such as "Thank You" looks like a courtesy.
        self.statements = pieces(stated if stated or parts.refusals else [plain(text)])
        self.items = pieces(each.in_full for each in parts.statements if each.is_item)
        self.whole = " ".join(self.statements)

    def about(self, statement: str) -> str:
        """As much of the text as the model reads at once."""
        return _nearest(statement, windows(self.statements))


class _Comparison:
    """One answer and one reference. A fact is a statement of the reference."""

    def __init__(
        self, entailment: Entailment, question: str, answer: _Text, reference: _Text
    ) -> None:
        self._entailment = entailment
        self._question = question
        self._answer = answer
        self._reference = reference

    def rate(self) -> Agreement:
        answer, reference = self._answer, self._reference
        if reference.refusal and answer.refusal:
            return Agreement(_SAME, "The answer declines, as the reference does.")
        if not reference.statements:
            return Agreement(_ABSENT, f"The reference declines: {_quoted(reference.refusal)}")
        # A reference opens with its main fact, or gives it in the question's words.
        main = [reference.statements[0], _nearest(self._question, reference.statements)]
        if not answer.statements:
            return Agreement(_ABSENT, f"The answer does not give {_quoted(main[0])}")

        missing, is_exact = [], True
        for fact in reference.statements:
            if fact in answer.statements:
                continue
            found = self._read(answer, fact)
            said = _nearest(fact, answer.statements)
            if self._swaps_a_number(fact, said) or self._conflicts(fact, said, found):
                return Agreement(_CONTRADICTS, _difference(fact, said))
            if found.entailed < _ENTAILED:
                is_exact = False
                if not self._gives_in_short(fact, said, found):
                    missing.append(fact)

        if is_exact:
            return Agreement(_SAME, "The answer gives what the reference gives.")
        if not missing:
            return Agreement(_MOST, "The answer agrees with the reference, with less detail.")
        reason = f"The answer does not give {_quoted(missing[0])}"
        given = frozenset(reference.statements) - frozenset(missing)
        has_most = _share(frozenset(reference.items or reference.statements), given) > 1 / 2
        if has_most or (given.intersection(main) - set(reference.items)):
            return Agreement(_MOST, reason)
        has_some = given or any(self._new_terms(fact) & terms(answer.whole) for fact in main)
        return Agreement(_PART if has_some else _ABSENT, reason)

    def _read(self, text: _Text, statement: str) -> Inference:
        """Whether the statement follows from the text, both as replies to the question."""
        premise = f"{self._question} {text.about(statement)}"
        if YES_OR_NO.fullmatch(statement) and wants_yes_or_no(self._question):
            return self._entailment.infer_yes_or_no(premise, self._question, statement)
        return self._entailment.infer(premise, f"{self._question} {statement.rstrip('.')}.")

    def _swaps_a_number(self, fact: str, said: str) -> bool:
        """The model takes "within 60 days" to follow from "within 30 days"."""
        return bool(_counted(fact, self._answer.whole) & _counted(said, self._reference.whole))

    def _conflicts(self, fact: str, said: str, found: Inference) -> bool:
        if found.contradicted < _CONTRADICTED:
            return False
        first, *others = self._reference.statements
        if not others:
            return True
        needed = _SAME_SUBJECT if len(terms(fact)) > _SAME_SUBJECT else 1
        if fact != first and len(terms(fact) & terms(said)) < needed:
            return False
        # Leaving a fact out can look like a denial, but not in both directions.
        return self._read(self._reference, said).contradicted >= _CONTRADICTED

    def _gives_in_short(self, fact: str, said: str, found: Inference) -> bool:
        """Whether the answer has the fact without all of its details."""
        new, stated = self._new_terms(fact), terms(self._answer.whole)
        if found.contradicted >= _CONTRADICTED:
            return False
        if series := _SERIES.search(fact):
            items = [self._new_terms(item) for item in _BETWEEN_ITEMS.split(series[0])]
            if 0 < sum(bool(item & stated) for item in items) <= len(items) / 2:
                return False
        if _share(new, stated) >= _SHARED:
            return True
        is_related = new & terms(said) or YES_OR_NO.fullmatch(said)
        return bool(is_related) and self._read(self._reference, said).entailed >= _ENTAILED

    def _new_terms(self, fact: str) -> frozenset[str]:
        return terms(fact) - terms(self._question)


def _share(wanted: frozenset[str], present: frozenset[str]) -> float:
    return len(wanted & present) / max(len(wanted), 1)


def _nearest(text: str, candidates: Iterable[str]) -> str:
    """The first of the candidates that share most terms with the text."""
    wanted = terms(text)
    return max(candidates, key=lambda candidate: len(wanted & terms(candidate)))


def _counted(statement: str, other: str) -> frozenset[str]:
    """The words that follow those numbers of the statement which the other text lacks."""
    lacking = figures(statement) - numbers(other)
    found = _NUMBER_AND_WORD.findall(statement)
    return frozenset(word.lower() for number, word in found if numbers(number) & lacking)


def _difference(fact: str, said: str) -> str:
    """A long opening that both share is cut, so that the quotes reach the words that differ."""
    both = fact.split(), said.split()
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*both, strict=False))))
    if shared > 2 * _LEADING_WORDS:
        fact, said = (" ".join(["...", *words[shared - _LEADING_WORDS :]]) for words in both)
    return f"The reference says {_quoted(fact)}, but the answer says {_quoted(said)}"


def _quoted(text: str) -> str:
    return f'"{shorten(text, 90)}"'
