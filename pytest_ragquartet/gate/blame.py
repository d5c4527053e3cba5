"""How a row moved between two runs, and which stage moved it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from pytest_ragquartet.baseline_row import HashedChunk, HashedClaim, Snapshot
from pytest_ragquartet.gate.ratchet import has_failed_claims
from pytest_ragquartet.gate.snapshots import snapshot_of, text_hash
from pytest_ragquartet.model import FAITHFULNESS, RECALL, Component, meets
from pytest_ragquartet.results import Measurement, RowResult

Direction = Literal["worse", "fixed", "better"]
DIRECTIONS = get_args(Direction)
Stage = Literal[
    "retrieval", "generation", "either", "scoring", "overrule", "labels", "retrieval_or_labels"
]
Scores = Mapping[str, float | None]
# The diagnoses of low recall that do not blame the search alone.
STALE_LABEL, LONG_LABEL, MISS_OR_STALE = "stale_label", "long_label", "miss_or_stale_label"
_LABEL_STAGES: Mapping[str | None, Stage] = {
    STALE_LABEL: "labels",
    LONG_LABEL: "labels",
    MISS_OR_STALE: "retrieval_or_labels",
}
# A judge's score of an answer moves by less than this when only the wording changes.
_NOISE = 0.05


def moved_scores(before: Scores, after: Scores) -> dict[str, tuple[float, float]]:
    return {
        name: (was, now)
        for name, now in after.items()
        if now is not None
        and (was := before.get(name)) is not None
        and not (meets(now, was) and meets(was, now))
    }


@dataclass(frozen=True)
class Change:
    before: Snapshot
    after: Snapshot
    components: Mapping[str, Component]
    # The row behind `after`. A baseline alone does not say what kind its labels are.
    row: Measurement | None = None

    @cached_property
    def moved(self) -> dict[str, tuple[float, float]]:
        moves = moved_scores(self.before.scores, self.after.scores)
        return {name: move for name, move in moves.items() if not self._is_noise(name, *move)}

    @property
    def _claims_differ(self) -> bool:
        return bool(self.newly_unsupported or self.no_longer_unsupported)

    def _is_noise(self, name: str, was: float, now: float) -> bool:
        return not (
            meets(abs(now - was), _NOISE)
            or self.components.get(name) == "retriever"
            or (name in self.before.low) != (name in self.after.low)
            or (name == FAITHFULNESS and self._claims_differ)
            or (isinstance(self.row, RowResult) and name in self.row.fallen)
        )

    @cached_property
    def _fell(self) -> set[str]:
        return {name for name, (was, now) in self.moved.items() if now < was}

    @cached_property
    def worsened(self) -> set[str]:
        """The metrics that fell, with faithfulness if a claim is newly unsupported."""
        has_new_claim = self._has_other_output and self.newly_unsupported
        return self._fell | ({FAITHFULNESS} if has_new_claim else set())

    @cached_property
    def _has_other_output(self) -> bool:
        return not self.after.has_output_of(self.before)

    @property
    def has_moved(self) -> bool:
        """Whether a score changed, or which claims are unsupported."""
        return bool(self.moved or (self._claims_differ and self._has_other_output))

    @property
    def direction(self) -> Direction:
        low = self.before.low
        if self._has_other_output and self.newly_unsupported:
            return "worse"
        if low and not self.after.low and not self._fell.issuperset(self.moved.keys() & set(low)):
            return "fixed"
        return "worse" if self._fell else "better"

    @property
    def same_text_retrieved(self) -> bool:
        return _hashes(self.before.retrieved) == _hashes(self.after.retrieved)

    @property
    def same_answer(self) -> bool:
        was, now = self.before.answer, self.after.answer
        return (was and was.hash) == (now and now.hash)

    @property
    def same_chunks(self) -> bool:
        was, now = (
            [(c.id, c.doc_id, c.hash) for c in row.retrieved] for row in (self.before, self.after)
        )
        return was == now

    @cached_property
    def _deciding(self) -> set[str]:
        """The metrics whose move is to be explained. Those that fail the row come first."""
        if self.direction != "worse":
            return self.moved.keys() - self._fell
        failing = {*self.after.low, *([FAITHFULNESS] if self.newly_unsupported else [])}
        return (self.worsened & failing) or self.worsened

    @cached_property
    def stage(self) -> Stage:
        if self.same_answer and self.same_chunks:
            uses = self.row.quartet.overrules if self.row else ()
            is_overruled = any(use.metric in self._deciding and not use.lapsed for use in uses)
            return "overrule" if is_overruled else "scoring"
        if RECALL in self._fell and self.row and (found := self.row.quartet.findings.get(RECALL)):
            return _LABEL_STAGES.get(found.diagnosis, "retrieval")
        components = {self.components.get(name, "generator") for name in self._deciding}
        # If recall moved, the change in the answer follows from it.
        follows_recall = RECALL in (self._fell if self.direction == "worse" else self._deciding)
        if self.same_answer or follows_recall or components == {"retriever"}:
            return "retrieval"
        return "generation" if self.same_text_retrieved else self._stage_when_both_changed()

    def _stage_when_both_changed(self) -> Stage:
        """The answer and the contexts both changed, and recall does not explain the move."""
        if self.direction == "worse" and FAITHFULNESS in self._deciding:
            held = {claim.hash for claim in self.before.claims if claim.verdict == "supported"}
            lost_support = [claim.hash in held for claim in self.newly_unsupported]
            # No context excuses an invention.
            return "retrieval" if lost_support and all(lost_support) else "generation"
        if self.row and not self.row.case.answerable:
            return "generation"
        if RECALL not in self.after.scores:
            return "either"
        if RECALL in self.after.low:
            return "retrieval" if self.direction == "worse" else "either"
        good, bad = (self.before, self.after)[:: 1 if self.direction == "worse" else -1]
        if {good.retrieved[n].hash for n in good.relevant} <= set(_hashes(bad.retrieved)):
            return "generation"
        if self.row is None:
            return "either"
        # Quotes and claims show that the wanted words came. An id is found by any of its text.
        by_id = self.row.case.relevant_ids and not self.row.case.evidence
        return "retrieval" if by_id else "generation"

    @property
    def left(self) -> list[HashedChunk]:
        return _only_in(self.before.retrieved, self.after.retrieved)

    @property
    def entered(self) -> list[HashedChunk]:
        return _only_in(self.after.retrieved, self.before.retrieved)

    @property
    def reworded(self) -> list[HashedChunk]:
        """The chunks that kept their names, but not their text."""
        texts, entered = _hashes(self.before.retrieved), self.entered
        return [c for c in self.after.retrieved if c.hash not in texts and c not in entered]

    @property
    def newly_unsupported(self) -> list[HashedClaim]:
        return self.after.failed_claims_not_in(self.before)

    @property
    def no_longer_unsupported(self) -> list[HashedClaim]:
        return self.before.failed_claims_not_in(self.after)


def change_of(row: RowResult, components: Mapping[str, Component]) -> Change | None:
    """None unless the row has moved since the baseline."""
    return measured_change(row, components) if row.is_scored else None


def measured_change(row: Measurement, components: Mapping[str, Component]) -> Change | None:
    if not (row.before and row.output):
        return None
    if not (moved_scores(row.before.scores, row.scores) or has_failed_claims(row)):
        return None
    change = Change(row.before, snapshot_of(row), components, row)
    return change if change.has_moved else None


def has_another_answer(row: Measurement) -> bool:
    was = row.before.answer if row.before else None
    now = row.output.answer if row.output else None
    return was is not None and now is not None and was.hash != text_hash(now)


def _hashes(chunks: Iterable[HashedChunk]) -> list[str]:
    return [chunk.hash for chunk in chunks]


def _only_in(these: Iterable[HashedChunk], those: Collection[HashedChunk]) -> list[HashedChunk]:
    """The same text under another id is the same chunk: some indexes draw their ids at random."""
    ids, texts = {chunk.id for chunk in those} - {None}, set(_hashes(those))
    return [c for c in dict.fromkeys(these) if c.id not in ids and c.hash not in texts]


def unmatched_ids(rows: Collection[RowResult]) -> tuple[str, str] | None:
    """A golden id and a retrieved id, if there are both and no row's label matches any chunk."""
    rows = [row for row in rows if not row.case.evidence]
    wanted = frozenset(label for row in rows for label in row.case.relevant_ids or ())
    example = None
    for row in rows:
        for chunk in row.output.contexts if row.output else ():
            if chunk.labels_among(wanted):
                return None
            if not example and row.case.relevant_ids and (name := chunk.id or chunk.doc_id):
                example = row.case.relevant_ids[0], str(name)
    return example
