"""Rules on whether the passages support each claim."""

from pytest_ragquartet.judges.local.answer.question import ShortAnswer
from pytest_ragquartet.judges.local.support.boolean_fields import BooleanFields
from pytest_ragquartet.judges.local.support.passage_index import PassageIndex, Premise
from pytest_ragquartet.judges.local.support.short_answers import ShortAnswerChecker
from pytest_ragquartet.judges.local.support.statements import Finding, StatementChecker
from pytest_ragquartet.judges.local.support.verbatim import VerbatimIndex
from pytest_ragquartet.judges.local.text.language import require_readable
from pytest_ragquartet.judges.local.text.sentences import split
from pytest_ragquartet.judges.local.text.words import figures, terms
from pytest_ragquartet.tasks import CheckClaims, Ruling, Rulings
from pytest_ragquartet.text import listing

# Fewer words than this, such as "30 days", can be a whole line and still answer another question.
_SELF_CONTAINED_WORDS = 3
_REASONS = {
    "supported": "The passage implies this.",
    "contradicted": "The passage says otherwise.",
    "unsupported": "No passage was found to say this.",
}


class Checker:
    def __init__(self, statements: StatementChecker, short_answers: ShortAnswerChecker) -> None:
        self._statements = statements
        self._short_answers = short_answers

    def check(self, task: CheckClaims) -> Rulings:
        passages = [[sentence.in_full for sentence in split(text)] for text in task.passages]
        verbatim, index = VerbatimIndex(passages), PassageIndex(passages)
        fields = BooleanFields(index.lines)
        rulings = tuple(self._rule(claim, verbatim, fields, index) for claim in task.claims)
        # A ruling must not rest on a passage that the models cannot read, nor miss support there.
        cited = {ruling.passage for ruling in rulings}
        all_supported = all(ruling.verdict == "supported" for ruling in rulings)
        for place, passage in enumerate(task.passages):
            if place in cited or not all_supported:
                require_readable(passage, "a passage")
        return Rulings(rulings)

    def _rule(
        self, claim: str, verbatim: VerbatimIndex, fields: BooleanFields, index: PassageIndex
    ) -> Ruling:
        short = ShortAnswer.of(claim)
        stated = short.answer if short else claim
        require_readable(stated, "a claim")
        original = verbatim.find(stated)
        if original and (not short or len(stated.split()) >= _SELF_CONTAINED_WORDS):
            return Ruling("supported", *original, "The passage says this word for word.")
        if denial := fields.denying(stated):
            return Ruling("contradicted", denial.passage, denial.text, _REASONS["contradicted"])

        wanted = terms(" ".join(short) if short else claim)
        finding, premise = self._find(stated, short, index.premise(wanted), index)
        reason = finding.reason or _REASONS[finding.verdict]
        if finding.verdict == "unsupported" and not index.overlap(wanted, premise):
            return Ruling("unsupported", reason=reason)
        line = index.ranked(wanted, premise)[0]
        return Ruling(finding.verdict, line.passage, line.text, reason)

    def _find(
        self, stated: str, short: ShortAnswer | None, premise: Premise, index: PassageIndex
    ) -> tuple[Finding, Premise]:
        # A model can take "within 60 days" to follow from "within 30 days".
        if unsourced := sorted(figures(stated) - index.numbers):
            reason = f"No passage has the number {listing(map(str, unsourced))}."
            return Finding("unsupported", reason), premise
        if not premise:
            return Finding("unsupported"), premise
        if not short:
            return self._statements.weigh(stated, premise, index), premise
        support = self._short_answers.support(short, index)
        return Finding("supported" if support else "unsupported"), support or premise
