"""Gives each verdict on a row its id, and applies the row's overrules."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import cast

from pytest_ragquartet.engine.overruling.claims import Claims, hashed
from pytest_ragquartet.hashing import digest, digest_of_texts
from pytest_ragquartet.model import (
    FAITHFULNESS,
    RELEVANCE,
    Case,
    Claim,
    JudgedScore,
    OverruleUse,
    RagOutput,
    RowKey,
    Verdict,
)
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.store.overrules import Overrule

_ID_DIGITS = 10


def _conversation(case: Case) -> list[str]:
    return [*(turn["content"] for turn in case.history), case.question]


def question_hash(case: Case) -> str:
    # Without secrets, as it is in the file that an overrule is made from.
    return hashed(*redacted(_conversation(case)))


def claims_behind(metric: str, claims: Sequence[Claim], case: Case, output: RagOutput) -> Claims:
    """Faithfulness rests on the claims of the answer, and recall on those of the reference."""
    source = output.final_answer if metric == FAITHFULNESS else "\n".join(case.references)
    return Claims(claims, source, case.question, [chunk.text for chunk in output.contexts])


def _score_inputs(metric: Metric, case: Case, output: RagOutput, tasks: object) -> str:
    """A hash of what the score rests on. It holds nothing that a judge has worded."""
    answer = output.final_answer if metric.reads_answer else ""
    texts = [*_conversation(case), str(case.answerable), answer]
    if metric.asks and metric.judged_need(case) is None:
        texts.append(digest(tasks))
    elif metric.needs == "agreement":
        texts += case.references
    elif metric.name != RELEVANCE:
        texts += (*case.references, "", *(chunk.text for chunk in output.contexts))
    return hashed(*texts)


class OverrulesByRow:
    def __init__(self, overrules: Iterable[Overrule]) -> None:
        self._by_row: dict[tuple[str, str], list[Overrule]] = {}
        for each in overrules:
            self._by_row.setdefault((each.set, each.row), []).append(each)

    def of(self, key: RowKey) -> "RowOverrules":
        """`key` has the set's name as it is stored."""
        if not self._by_row:
            return RowOverrules(key)
        return RowOverrules(
            key, self._by_row.get(key[:2]) or self._by_row.get(redacted(key)[:2], ())
        )


class RowOverrules:
    """The overrules of one row. They hold under every variant that gives the same output."""

    __slots__ = ("_applied", "_key", "_overrules")

    def __init__(self, key: RowKey, overrules: Sequence[Overrule] = ()) -> None:
        self._key = key
        self._overrules = overrules
        # The claims of an answer and of a reference may be settled on two threads.
        self._applied: list[str] = []

    def _id(self, metric: str, claim: str = "") -> str:
        key = self._key
        return digest_of_texts(key.set, key.id, key.variant or "", metric, claim)[:_ID_DIGITS]

    def settle_claims(
        self, metric: str, claims: Sequence[Claim], case: Case, output: RagOutput
    ) -> tuple[Claim, ...]:
        settled = [Claim(**{**vars(c), "id": self._id(metric, c.text)}) for c in claims]
        own = [each for each in self._overrules if each.metric == metric and each.claim]
        if not own:
            return tuple(settled)
        found, question = claims_behind(metric, claims, case, output), question_hash(case)
        offers: dict[int, list[tuple[tuple[bool, ...], Overrule]]] = {}
        for overrule in (each for each in own if each.inputs == question):
            old = overrule.claim
            assert old is not None
            same = found.with_same_text(old)
            indexes = same or (found.saying_no_more if overrule.passes else found.closest_to)(old)
            if not (indexes or overrule.passes) and (sentence := found.sentence_of(old)):
                # A judge that does not list a wrong claim must not make it pass.
                unlisted = Claim(sentence, "supported", id=overrule.id)
                if found.has_same_evidence(old, unlisted):
                    indexes = [len(settled)]
                    settled.append(unlisted)
            for index in (n for n in indexes if found.has_same_evidence(old, settled[n])):
                rank = (overrule.id == settled[index].id, bool(same), not overrule.passes)
                offers.setdefault(index, []).append((rank, overrule))
        for index, offered in offers.items():
            claim, (_, overrule) = settled[index], max(offered, key=lambda offer: offer[0])
            self._applied.append(overrule.id)
            # Recall counts a claim of the reference only if some chunk holds it.
            lacks_chunk = overrule.passes and metric != FAITHFULNESS and claim.context is None
            settled[index] = replace(
                claim,
                verdict=cast(Verdict, overrule.verdict),
                context=found.closest_chunk(claim) if lacks_chunk else claim.context,
                minor=False,
                overrule=overrule.id,
                judge_verdict=claim.verdict,
            )
        return tuple(settled)

    def settle_score(
        self, metric: Metric, score: float, case: Case, output: RagOutput, tasks: object
    ) -> tuple[float, JudgedScore]:
        """The score that counts, and the judge's. `tasks` are the metric's own, as JSON values."""
        id_, inputs = self._id(metric.name), _score_inputs(metric, case, output, tasks)
        judged = JudgedScore(id_, score, inputs)
        if not (self._overrules and (overrule := self.overrule_of(metric.name, judged))):
            return score, judged
        self._applied.append(overrule.id)
        return float(overrule.passes), replace(judged, overrule=overrule.id)

    def overrule_of(self, metric: str, judged: JudgedScore) -> Overrule | None:
        fitting = (
            each
            for each in self._overrules
            if (each.metric, each.inputs, each.claim) == (metric, judged.inputs, None)
        )
        return max(fitting, key=lambda o: (o.id == judged.id, not o.passes), default=None)

    def uses(self, scored: Collection[str]) -> tuple[OverruleUse, ...]:
        """Those that were applied, and those that lapsed. `scored` names the metrics that ran."""
        return tuple(
            o.use(lapsed=o.id not in self._applied)
            for o in self._overrules
            if o.id in self._applied
            or (o.metric in scored and o.variant == redacted(self._key.variant))
        )
