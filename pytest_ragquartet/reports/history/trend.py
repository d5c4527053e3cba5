"""Sums up each version of a baseline. Only the rows of the last version are kept."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.gate.accepting import comparable
from pytest_ragquartet.gate.blame import DIRECTIONS, Change
from pytest_ragquartet.model import Component, RowKey
from pytest_ragquartet.reports.changes import score_moves

# Of each commit's rows and reasons, and of the rows that flip.
_MOST_KEPT = 10
_Rows = Mapping[str, Snapshot]


@dataclass(frozen=True)
class Version:
    """`commit` is None for the changes that are not committed."""

    commit: str | None
    date: str
    subject: str

    @property
    def name(self) -> str:
        return self.commit[:7] if self.commit else "now"


@dataclass(frozen=True)
class Mean:
    value: float
    # On the rows that the version before has too. None if nothing can be compared.
    change: float | None = None
    has_new_judge: bool = False
    # Whether it is over other rows than before, which moves it though no row has moved.
    has_other_rows: bool = False


@dataclass(frozen=True)
class Move:
    id: str
    direction: str
    scores: str


@dataclass(frozen=True)
class Step:
    """What one version did to one set and variant."""

    version: Version
    # Why the version cannot be read. Then the next one is compared with the one before.
    problem: str | None = None
    rows: int = 0
    means: Mapping[str, Mean] = field(default_factory=dict)
    # How many rows are worse, fixed, better, added, removed and edited.
    counts: Mapping[str, int] = field(default_factory=dict)
    moves: Sequence[Move] = ()
    more_moves: int = 0
    # Each reason, with the number of rows that it was given for.
    reasons: Sequence[tuple[str, int]] = ()
    judge: str | None = None


@dataclass
class Flips:
    """How often a row went from passing to failing, or back."""

    id: str
    last: Version
    count: int = 0
    metrics: tuple[str, ...] = ()
    # None if the row has been removed.
    fails: bool | None = None


@dataclass(frozen=True)
class Trend:
    set: str
    variant: str | None
    steps: Sequence[Step]
    flips: Sequence[Flips]

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for step in self.steps for name in step.means))


def _judged_anew(old: Snapshot, new: Snapshot) -> Collection[str]:
    if not (old.judge and new.judge and old.is_by_another(new.judge)):
        return ()
    # The oldest files do not say which metrics were judged.
    changed = {*new.judge.changed_metrics(old.judge), *old.judge.changed_metrics(new.judge)}
    return changed or new.scores


def _means(old: _Rows, new: _Rows, judged_anew: Collection[str]) -> dict[str, Mean]:
    earlier = Counter(name for row in old.values() for name in row.scores)
    scores, changes = defaultdict(list), defaultdict(list)
    for id_, row in new.items():
        before = comparable(old.get(id_), row)
        for name, score in row.scores.items():
            scores[name].append(score)
            if before and name in before.scores:
                changes[name].append(score - before.scores[name])
    means = {}
    for name, values in scores.items():
        paired, is_new = changes[name], name in judged_anew
        means[name] = Mean(
            fsum(values) / len(values),
            fsum(paired) / len(paired) if paired and not is_new else None,
            has_new_judge=is_new,
            has_other_rows=name in earlier and not earlier[name] == len(paired) == len(values),
        )
    return means


class _Group:
    """One set and variant."""

    def __init__(self, components: Mapping[str, Component]) -> None:
        self._components = components
        self.rows: _Rows = {}
        self.steps: list[Step] = []
        self.flips: dict[str, Flips] = {}

    def add(self, version: Version, new: _Rows) -> None:
        old, self.rows = self.rows, new
        if old == new:
            return
        counts = Counter(removed=len(old.keys() - new.keys()))
        moves, reasons, judge = [], Counter[str](), None
        judged_anew: set[str] = set()
        for id_, row in new.items():
            if (before := old.get(id_)) is row:
                continue
            move = None
            if before is None:
                counts["added"] += 1
            else:
                if (names := _judged_anew(before, row)) and row.judge:
                    judged_anew.update(names)
                    judge = row.judge.name
                if not comparable(before, row):
                    counts["edited"] += 1
                elif move := self._move(version, before, row, names):
                    counts[move.direction] += 1
                    moves.append(move)
            is_worse = move and move.direction == "worse"
            if row.accepted and (is_worse or not before or before.accepted != row.accepted):
                reasons[row.accepted] += 1
        moves.sort(key=lambda move: DIRECTIONS.index(move.direction))
        order = (*DIRECTIONS, "added", "removed", "edited")
        step = Step(
            version,
            rows=len(new),
            means=_means(old, new, judged_anew),
            counts={name: counts[name] for name in order if counts[name]},
            moves=moves[:_MOST_KEPT],
            more_moves=len(moves[_MOST_KEPT:]),
            reasons=reasons.most_common(_MOST_KEPT),
            judge=judge,
        )
        self.steps.append(step)

    def _move(
        self, version: Version, old: Snapshot, new: Snapshot, judged_anew: Collection[str]
    ) -> Move | None:
        """Counts a flip too."""
        was, now = (row.without(judged_anew) if judged_anew else row for row in (old, new))
        change = Change(was, now, self._components)
        if not change.has_moved:
            return None
        crossed = [name for name in change.moved if (name in old.low) != (name in new.low)]
        if crossed and bool(old.low) != bool(new.low):
            flips = self.flips.setdefault(new.key.id, Flips(new.key.id, version))
            flips.count += 1
            flips.last, flips.metrics = version, tuple(dict.fromkeys([*flips.metrics, *crossed]))
        return Move(new.key.id, change.direction, score_moves(change))

    def frequent_flips(self) -> list[Flips]:
        """A row that flipped once has only broken, or been fixed."""
        frequent = [each for each in self.flips.values() if each.count > 1]
        for each in frequent:
            each.fails = bool(self.rows[each.id].low) if each.id in self.rows else None
        return sorted(frequent, key=lambda each: (-each.count, each.id))[:_MOST_KEPT]


class Trends:
    """Takes the versions of a baseline, the oldest first."""

    def __init__(self, components: Mapping[str, Component]) -> None:
        self._groups: dict[tuple[str, str | None], _Group] = defaultdict(lambda: _Group(components))
        self._early_problems: list[Step] = []

    def add(self, version: Version, rows: Mapping[RowKey, Snapshot]) -> None:
        grouped: dict[tuple[str, str | None], dict[str, Snapshot]] = defaultdict(dict)
        for key, row in rows.items():
            grouped[key.set, key.variant][key.id] = row
        for name in dict.fromkeys([*self._groups, *grouped]):
            self._groups[name].steps += self._early_problems
            self._groups[name].add(version, grouped[name])
        if rows:
            self._early_problems = []

    def add_problem(self, version: Version, problem: str) -> None:
        present = [group.steps for group in self._groups.values() if group.rows]
        for steps in present or [self._early_problems]:
            steps.append(Step(version, problem))

    def result(self) -> list[Trend]:
        """The sets and variants that are gone come last."""
        groups = sorted(self._groups.items(), key=lambda pair: not pair[1].rows)
        return [Trend(*name, group.steps, group.frequent_flips()) for name, group in groups]
