"""Rules on whether the passages support each claim."""

import re

from pytest_ragquartet.judges.local.answer.claims import is_remark, is_specific
from pytest_ragquartet.judges.local.answer.question import YES_OR_NO, ShortAnswer
from pytest_ragquartet.judges.local.models.entailment import Entailment
from pytest_ragquartet.judges.local.support.passage_index import (
    PassageIndex,
    Premise,
    terms_of,
    text_of,
)
from pytest_ragquartet.judges.local.support.user_words import UserWords
from pytest_ragquartet.judges.local.support.verbatim import VerbatimIndex
from pytest_ragquartet.judges.local.text.language import require_readable
from pytest_ragquartet.judges.local.text.phrases import STOCK_TERMS
from pytest_ragquartet.judges.local.text.sentences import split
from pytest_ragquartet.judges.local.text.words import figures, literals, terms
from pytest_ragquartet.model import Verdict
from pytest_ragquartet.tasks import CheckClaims, Ruling, Rulings
from pytest_ragquartet.text import listing

# Probabilities, chosen on the fitting half of the labelled answers.
_SURE = 0.9
_LIKELY = 0.5
_ENTAILED = 0.2
_CONTRADICTED = 0.7
_NO_CONFLICT = 0.05
_RULED_OUT = 0.02
# With this many terms that no passage has, more of the passages would not change the reading.
_FOREIGN_TERMS = 4
# Fewer words than this, such as "30 days", can be a whole line and still answer another question.
_SELF_CONTAINED_WORDS = 3
# The models also call unrelated texts contradictory, so the two must share this many terms.
_SAME_SUBJECT = 2
_REASONS = {
    "supported": "The passage implies this.",
    "contradicted": "The passage says otherwise.",
    "unsupported": "No passage was found to say this.",
}
_HARMLESS = "No passage was found to say this, but it adds nothing specific."


class Checker:
    """Rules on the claims of one task."""

    def __init__(self, entailment: Entailment, task: CheckClaims) -> None:
        self._entailment = entailment
        self._task = task
        passages = [[sentence.in_full for sentence in split(text)] for text in task.passages]
        self._verbatim, self._index = VerbatimIndex(passages), PassageIndex(passages)
        self._user = UserWords(task)

    def check(self) -> Rulings:
        rulings = tuple(map(self.rule, self._task.claims))
        # A ruling must not rest on a passage that the models cannot read, nor miss support there.
        cited = {ruling.passage for ruling in rulings}
        all_supported = all(ruling.verdict == "supported" for ruling in rulings)
        for place, passage in enumerate(self._task.passages):
            if place in cited or not all_supported:
                require_readable(passage, "a passage")
        return Rulings(rulings)

    def rule(self, claim: str) -> Ruling:
        short = ShortAnswer.of(claim)
        stated = short.answer if short else claim
        require_readable(stated, "a claim")
        original = self._verbatim.find(stated)
        if original and (not short or len(stated.split()) >= _SELF_CONTAINED_WORDS):
            return Ruling("supported", *original, "The passage says this word for word.")

        wanted = terms(" ".join(short) if short else claim)
        premise = self._index.premise(wanted)
        if not premise:
            return Ruling("unsupported", reason=_REASONS["unsupported"])
        if short:
            verdict, is_minor = self._weigh_short_answer(short, premise), False
        else:
            verdict, is_minor = self._weigh_sentence(claim, premise)
        reason = _HARMLESS if is_minor else _REASONS[verdict]
        if verdict != "contradicted" and (unsourced := self._unsourced(stated)):
            verdict, is_minor, reason = "unsupported", False, f"No passage has {unsourced}."
        if verdict == "unsupported" and not self._index.overlap(wanted, premise):
            return Ruling(verdict, reason=reason, minor=is_minor)
        line = self._index.ranked(wanted, premise)[0]
        return Ruling(verdict, line.passage, line.text, reason, is_minor)

    def _weigh_sentence(self, claim: str, premise: Premise) -> tuple[Verdict, bool]:
        """The verdict, and whether the lack of support is harmless."""
        stated, hypothesis = terms(claim) - STOCK_TERMS, claim.removeprefix("# ")
        absent = stated - self._index.terms
        said, wider = self._user.fact_with(absent), self._index.with_neighbours(premise)
        is_harmless = not is_specific(claim, terms_of(wider) | self._user.terms)
        needed = _SAME_SUBJECT if is_remark(claim) else min(_SAME_SUBJECT, len(stated) or 1)
        shares_subject = len(stated - absent) >= needed

        found = self._entailment.infer_quickly(f"{said} {text_of(premise)}".lstrip(), hypothesis)
        may_conflict = shares_subject and found.contradicted >= _NO_CONFLICT
        is_foreign = len(absent - self._user.terms) >= _FOREIGN_TERMS
        is_settled = (
            found.entailed >= _SURE
            or (not may_conflict and (is_harmless or found.entailed >= _LIKELY))
            or (is_foreign and found.entailed < _RULED_OUT)
        )
        if not is_settled:
            found = self._entailment.infer(f"{said} {text_of(wider)}".lstrip(), hypothesis)

        if shares_subject and found.contradicted >= _CONTRADICTED:
            return "contradicted", False
        return ("supported", False) if found.entailed >= _ENTAILED else ("unsupported", is_harmless)

    def _weigh_short_answer(self, short: ShortAnswer, premise: Premise) -> Verdict:
        text = text_of(self._index.with_neighbours(premise))
        if YES_OR_NO.fullmatch(short.answer):
            found = self._entailment.infer_yes_or_no(text, short.question, short.answer)
        else:
            found = self._entailment.infer(text, " ".join(short))
        if found.entailed >= _LIKELY:
            return "supported"
        return "contradicted" if found.contradicted >= _LIKELY else "unsupported"

    def _unsourced(self, stated: str) -> str:
        """What must be exact: a model takes "within 60 days" to follow from "within 30 days"."""
        if numbers := figures(stated) - self._index.numbers - self._user.numbers:
            return f"the number {listing(map(str, sorted(numbers)))}"
        given = "\n".join([*self._task.passages, self._user.text]).lower()
        return listing(
            f'"{literal}"'
            for literal in literals(stated)
            if not re.search(rf"(?<!\w){re.escape(literal.lower())}(?!\w)", given)
        )
