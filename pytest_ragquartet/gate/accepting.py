"""Which rows an update of the baseline accepts as worse, and the reason that each one keeps."""

from collections.abc import Mapping
from dataclasses import replace

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.gate.blame import Change
from pytest_ragquartet.model import Component


def comparable(old: Snapshot | None, new: Snapshot) -> Snapshot | None:
    """`old`, unless the row has another question or other labels now."""
    return old if old and old.inputs == new.inputs else None


def fall(old: Snapshot, new: Snapshot, components: Mapping[str, Component]) -> Change | None:
    """How the row got worse: in its scores, or else in the scores that it is held to."""
    pairs = [(old, new)]
    if old.held_to or new.held_to:
        pairs.append((replace(old, scores=old.held_scores), replace(new, scores=new.held_scores)))
    changes = (Change(was, now, components) for was, now in pairs if was != now)
    return next((each for each in changes if each.has_moved and each.direction == "worse"), None)


def is_worse(old: Snapshot | None, new: Snapshot, components: Mapping[str, Component]) -> bool:
    """A new row counts if it is under a threshold."""
    earlier = comparable(old, new)
    return bool(fall(earlier, new, components) if earlier else new.low)


def kept_reason(
    old: Snapshot | None, new: Snapshot, components: Mapping[str, Component]
) -> str | None:
    """A row keeps its reason until it is fixed, or gets worse again."""
    if not (old and old.accepted and comparable(old, new)) or is_worse(old, new, components):
        return None
    return None if old.low and not new.low else old.accepted
