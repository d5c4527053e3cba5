"""How a row moved between two runs, and which stage moved it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from pytest_ragquartet.gate.ratchet import has_failed_claims
from pytest_ragquartet.gate.snapshots import snapshot_of
from pytest_ragquartet.model import RECALL, Component, meets
from pytest_ragquartet.results import HashedChunk, HashedClaim, RowResult, Snapshot

Direction = Literal["worse", "fixed", "better"]
Stage = Literal["retrieval", "generation", "either", "scoring"]
Scores = Mapping[str, float | None]
_FEWEST_TO_SHOW_STEADINESS = 5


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
    # Whether the other rows show that the generator gives the same answer to the same contexts.
    steady_generator: bool = False

    @cached_property
    def moved(self) -> dict[str, tuple[float, float]]:
        return moved_scores(self.before.scores, self.after.scores)

    @cached_property
    def _fell(self) -> set[str]:
        return {name for name, (was, now) in self.moved.items() if now < was}

    @cached_property
    def _has_other_output(self) -> bool:
        return not self.after.has_output_of(self.before)

    @property
    def has_moved(self) -> bool:
        """Whether a score changed, or which claims are unsupported."""
        claims_differ = self.newly_unsupported or self.no_longer_unsupported
        return bool(self.moved or (claims_differ and self._has_other_output))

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

    @cached_property
    def stage(self) -> Stage:
        if self.same_answer:
            return "scoring" if self.before.retrieved == self.after.retrieved else "retrieval"
        deciding = self._fell if self.direction == "worse" else self.moved.keys() - self._fell
        components = {self.components.get(name, "generator") for name in deciding}
        # If recall moved, the change in the answer follows from it.
        if RECALL in deciding or components == {"retriever"}:
            return "retrieval"
        if self.same_text_retrieved:
            return "generation"
        return "retrieval" if self.steady_generator else "either"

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
    if not (row.before and row.is_scored):
        return None
    if not (moved_scores(row.before.scores, row.scores) or has_failed_claims(row)):
        return None
    change = Change(row.before, snapshot_of(row), components)
    return change if change.has_moved else None


def those_that_moved(pairs: Iterable[Change]) -> list[Change]:
    """`pairs` are all the rows of a set and variant. Together they show a steady generator."""
    moved, repeated = [], []
    for pair in pairs:
        moved += [pair] if pair.has_moved else []
        repeated += [pair.same_answer] if pair.same_text_retrieved else []
    is_steady = len(repeated) >= _FEWEST_TO_SHOW_STEADINESS and all(repeated)
    return [replace(pair, steady_generator=is_steady) for pair in moved]


def changes_among(rows: Collection[RowResult], components: Mapping[str, Component]) -> list[Change]:
    """The rows of one set and variant that moved since the baseline."""
    alone = [change for row in rows if (change := change_of(row, components))]
    if all(change.stage != "either" for change in alone):
        return alone
    known = (row for row in rows if row.is_scored)
    return those_that_moved(
        Change(row.before, snapshot_of(row), components) for row in known if row.before
    )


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
