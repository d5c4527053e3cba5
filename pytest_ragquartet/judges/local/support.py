"""Rules on whether the passages support each claim."""

from pytest_ragquartet.judges.local.copies import Originals
from pytest_ragquartet.judges.local.evidence import Evidence, Premise
from pytest_ragquartet.judges.local.flags import Flags
from pytest_ragquartet.judges.local.fragments import Fragments
from pytest_ragquartet.judges.local.language import require_readable
from pytest_ragquartet.judges.local.question import Terse
from pytest_ragquartet.judges.local.sentences import split
from pytest_ragquartet.judges.local.statements import Finding, Statements
from pytest_ragquartet.judges.local.words import figures, terms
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
    def __init__(self, statements: Statements, fragments: Fragments) -> None:
        self._statements = statements
        self._fragments = fragments

    def check(self, task: CheckClaims) -> Rulings:
        passages = [[sentence.in_full for sentence in split(text)] for text in task.passages]
        originals, evidence = Originals(passages), Evidence(passages)
        flags = Flags(evidence.lines)
        rulings = tuple(self._rule(claim, originals, flags, evidence) for claim in task.claims)
        # A ruling must not rest on a passage that the models cannot read, nor miss support there.
        cited = {ruling.passage for ruling in rulings}
        all_supported = all(ruling.verdict == "supported" for ruling in rulings)
        for place, passage in enumerate(task.passages):
            if place in cited or not all_supported:
                require_readable(passage, "a passage")
        return Rulings(rulings)

    def _rule(self, claim: str, originals: Originals, flags: Flags, evidence: Evidence) -> Ruling:
        terse = Terse.of(claim)
        stated = terse.answer if terse else claim
        require_readable(stated, "a claim")
        original = originals.find(stated)
        if original and (not terse or len(stated.split()) >= _SELF_CONTAINED_WORDS):
            return Ruling("supported", *original, "The passage says this word for word.")
        if denial := flags.denying(stated):
            return Ruling("contradicted", denial.passage, denial.text, _REASONS["contradicted"])

        wanted = terms(" ".join(terse) if terse else claim)
        finding, premise = self._find(stated, terse, evidence.premise(wanted), evidence)
        reason = finding.reason or _REASONS[finding.verdict]
        if finding.verdict == "unsupported" and not evidence.overlap(wanted, premise):
            return Ruling("unsupported", reason=reason)
        line = evidence.ranked(wanted, premise)[0]
        return Ruling(finding.verdict, line.passage, line.text, reason)

    def _find(
        self, stated: str, terse: Terse | None, premise: Premise, evidence: Evidence
    ) -> tuple[Finding, Premise]:
        # A model can take "within 60 days" to follow from "within 30 days".
        if unsourced := sorted(figures(stated) - evidence.numbers):
            reason = f"No passage has the number {listing(map(str, unsourced))}."
            return Finding("unsupported", reason), premise
        if not premise:
            return Finding("unsupported"), premise
        if not terse:
            return self._statements.weigh(stated, premise, evidence), premise
        support = self._fragments.support(terse, evidence)
        return Finding("supported" if support else "unsupported"), support or premise
