"""Rules on whether the passages support each claim."""

from pytest_ragquartet.judgements import CheckClaims, Ruling, Rulings
from pytest_ragquartet.judges.local.copies import Originals
from pytest_ragquartet.judges.local.evidence import Evidence, Premise, text_of
from pytest_ragquartet.judges.local.language import require_readable
from pytest_ragquartet.judges.local.question import YES_OR_NO, Terse
from pytest_ragquartet.judges.local.runtime import Classifier
from pytest_ragquartet.judges.local.sentences import split
from pytest_ragquartet.judges.local.words import figures, numbers, terms
from pytest_ragquartet.model import Verdict
from pytest_ragquartet.text import listing

# How sure the entailment model must be: of a statement, of a fragment found in a line that answers
# its question, and of a fragment found in some other line.
_ENTAILED = 0.5
_ENTAILED_IN_ANSWER = 0.2
_ENTAILED_ELSEWHERE = 0.8
_CONTRADICTED = 0.9
_ANSWERS = 0.5
_LINES_ASKED = 3
# Fewer words than this, such as "30 days", can be a whole line and still answer another question.
_SELF_CONTAINED_WORDS = 3


class Checker:
    def __init__(self, entailment: Classifier, answering: Classifier) -> None:
        self._entailment = entailment
        self._answering = answering

    def check(self, task: CheckClaims) -> Rulings:
        passages = [[sentence.in_full for sentence in split(text)] for text in task.passages]
        originals, evidence = Originals(passages), Evidence(passages)
        rulings = tuple(self._rule(claim, originals, evidence) for claim in task.claims)
        if any(ruling.verdict != "supported" for ruling in rulings):
            # The support might be in a passage that the model cannot read.
            for passage in task.passages:
                require_readable(passage, "a passage")
        return Rulings(rulings)

    def _rule(self, claim: str, originals: Originals, evidence: Evidence) -> Ruling:
        terse = Terse.of(claim)
        stated = terse.answer if terse else claim
        require_readable(stated, "a claim")
        original = originals.find(stated)
        if original and (not terse or len(stated.split()) >= _SELF_CONTAINED_WORDS):
            return Ruling("supported", *original, "The passage says this word for word.")

        hypothesis = " ".join(terse) if terse else claim
        wanted = terms(hypothesis)
        premises, bar = self._fragment_premises(terse, evidence) if terse else ([], 0)
        if not premises:
            premises, bar = evidence.premises(wanted), _ENTAILED

        def ruling(verdict: Verdict, premise: Premise, reason: str) -> Ruling:
            line = evidence.ranked(wanted, premise)[0]
            return Ruling(verdict, line.passage, line.text, reason)

        against = None
        for premise in self._that_fit(premises, hypothesis):
            text = text_of(premise)
            entailed, _, contradicted = self._entailment.probabilities(text, hypothesis)
            # The model can take "within 60 days" to follow from "within 30 days".
            if entailed >= bar and figures(stated) <= numbers(text):
                return ruling("supported", premise, "The passage implies this.")
            # It also calls unrelated statements contradictory.
            if contradicted >= _CONTRADICTED and 2 * len(wanted & terms(text)) >= len(wanted):
                against = against or premise
        if against:
            return ruling("contradicted", against, "The passage says otherwise.")
        reason = _why_unsupported(stated, evidence)
        if premises and evidence.overlap(wanted, premises[0]):
            return ruling("unsupported", premises[0], reason)
        return Ruling("unsupported", reason=reason)

    def _that_fit(self, premises: list[Premise], hypothesis: str) -> list[Premise]:
        """If none fits beside the claim, all are kept, so that the model raises the error."""
        fitting = [each for each in premises if self._entailment.fits(text_of(each), hypothesis)]
        return fitting or premises

    def _fragment_premises(self, terse: Terse, evidence: Evidence) -> tuple[list[Premise], float]:
        """The lines that hold the fragment, if any, and how sure of them the model must be.

        Shown a whole window, it accepts almost any fragment that occurs there.
        """
        fragment = terms(terse.answer)
        if not fragment or YES_OR_NO.match(terse.answer):
            return [], _ENTAILED
        holding = [line for line in evidence.lines if fragment <= line.terms]
        lines = evidence.ranked(terms(terse.question), holding)[:_LINES_ASKED]
        answers = [
            line
            for line in lines
            if self._answering.probability(terse.question, line.text) >= _ANSWERS
        ]
        premises = [
            premise
            for line in answers or lines
            for premise in dict.fromkeys([(line,), evidence.with_line_before(line)])
        ]
        return premises, _ENTAILED_IN_ANSWER if answers else _ENTAILED_ELSEWHERE


def _why_unsupported(claim: str, evidence: Evidence) -> str:
    unsourced = sorted(figures(claim) - numbers(text_of(evidence.lines)))
    if unsourced:
        return f"No passage has the number {listing(map(str, unsourced))}."
    return "No passage was found to say this."
