"""In words: what a branch gives up. Every report starts with it."""

from collections.abc import Iterator

from pytest_ragquartet.results import Loss, LossKind, Since
from pytest_ragquartet.text import counted, shorten

# In the order that they are shown.
_NOUNS: dict[LossKind, str] = {
    "mean": "lower mean",
    "regression": "accepted regression",
    "failing": "accepted failing row",
    "threshold": "lowered threshold",
    "setting": "changed rule",
    "overrule": "overrule",
    "known_bad": "new known_bad mark",
    "deleted_set": "deleted set",
    "deleted": "deleted row",
    "edited": "edited row",
    "unchecked": "set with unchecked rows",
    "unknown": "unreadable earlier file",
}
_PLURALS = {"unchecked": "sets with unchecked rows"}


class GivenUp:
    def __init__(self, since: Since, *, has_several_sets: bool) -> None:
        self._names_sets = has_several_sets
        self.ref = shorten(since.ref, 60)
        self.base = (
            self.ref if since.commit.startswith(since.ref) else f"{self.ref} ({since.commit[:7]})"
        )
        by_kind = {kind: [e for e in since.losses if e.kind == kind] for kind in _NOUNS}
        # Each has a title and its lines.
        self.sections = [
            (counted(len(losses), _NOUNS[kind], _PLURALS.get(kind)), list(map(self._line, losses)))
            for kind, losses in by_kind.items()
            if losses
        ]
        self.total = ", ".join(title for title, _ in self.sections) or "nothing"
        self.headline = f"Since {self.base}, this branch gives up: {self.total}."

    def _line(self, loss: Loss) -> str:
        names = [loss.file if self._names_sets else None, loss.row and shorten(loss.row, 80)]
        return ": ".join(filter(None, [*names, shorten(loss.text, 600)]))

    def lines(self, most: int | None) -> Iterator[str]:
        """For a terminal, with up to `most` lines of each section."""
        for title, lines in self.sections:
            yield f"  {title}:"
            yield from (f"    {line}" for line in lines[:most])
            if more := len(lines) - len(lines[:most]):
                yield f"    and {more} more: see -v or a report"
