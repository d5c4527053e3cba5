"""Rules on whether the passages support each claim."""

import re

from pytest_ragquartet.judges.local.answer.claims import is_remark, is_specific
from pytest_ragquartet.judges.local.answer.question import YES_OR_NO, ShortAnswer
from pytest_ragquartet.judges.local.models.entailment import Entailment, Inference
from pytest_ragquartet.judges.local.support.passage_index import PassageIndex, Premise, text_of
from pytest_ragquartet.judges.local.support.user_words import UserWords
from pytest_ragquartet.judges.local.support.verbatim import VerbatimIndex
from pytest_ragquartet.judges.local.text.language import require_readable
from pytest_ragquartet.judges.local.text.phrases import STOCK_TERMS
from pytest_ragquartet.judges.local.text.sentences import split
from pytest_ragquartet.judges.local.text.words import figures, literals, terms
from pytest_ragquartet.model import Verdict
from pytest_ragquartet.tasks import CheckClaims, Ruling, Rulings
from pytest_ragquartet.text import listing

# Probabilities. The quick model's word stands from the first; the others are for the large model.
_SURE = 0.9
_ENTAILED = 0.1
_LIKELY = 0.5
# Fewer words than this, such as "30 days", can be a whole line and still answer another question.
_SELF_CONTAINED_WORDS = 3
# The models also call unrelated texts contradictory, so the two must share this many terms.
_SAME_SUBJECT = 2
_DENIAL = re.compile(r"no|false", re.IGNORECASE)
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
        stated = terms(claim) - STOCK_TERMS
        is_harmless = not is_specific(claim, self._index.terms | self._user.terms)
        can_conflict = len(stated & self._index.terms) >= min(
            _SAME_SUBJECT, _SAME_SUBJECT if is_remark(claim) else max(len(stated), 1)
        )
        said = self._user.fact_with(stated - self._index.terms)
        hypothesis = claim.lstrip("# ")
        found = self._entailment.infer_quickly(f"{said} {text_of(premise)}".lstrip(), hypothesis)
        if found.entailed >= _SURE:
            return "supported", False
        if is_harmless and not can_conflict:
            return "unsupported", True
        wider = text_of(self._index.with_neighbours(premise))
        found = self._entailment.infer(f"{said} {wider}".lstrip(), hypothesis)
        if can_conflict and found.contradicted >= _LIKELY:
            return "contradicted", False
        if found.entailed >= _ENTAILED:
            return "supported", False
        return "unsupported", is_harmless

    def _weigh_short_answer(self, short: ShortAnswer, premise: Premise) -> Verdict:
        text = text_of(self._index.with_neighbours(premise))
        if YES_OR_NO.fullmatch(short.answer):
            # The model follows "Yes." well and "No." badly, so it is always asked about "Yes.".
            found = self._entailment.infer(text, f"{short.question} Yes.")
            if _DENIAL.match(short.answer):
                found = Inference(*reversed(found))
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
