"""What the reports say about overrules and harmless claims."""

from typing import NamedTuple

from pytest_ragquartet.model import OverruleUse
from pytest_ragquartet.results import RunResult
from pytest_ragquartet.text import counted, quoted, shorten

COMMAND = "ragquartet overrule"
# Stands for the reason in a printed command. The command refuses it.
WHY = "..."


def command(id_: str, verdict: str) -> str:
    return f'{COMMAND} {id_} {verdict} --why "{WHY}"'


class Entry(NamedTuple):
    set: str
    row: str
    use: OverruleUse

    @property
    def verdict(self) -> str:
        use = self.use
        text = f" {quoted(shorten(use.text, 80))}" if use.text else ""
        return f"{use.metric}{text} is {use.verdict}: {shorten(use.why, 200)}"

    def __str__(self) -> str:
        return f"{self.use.id} {shorten(self.row, 80)}, {self.verdict}"


class Overrules:
    """Each overrule of a run once. One that holds under any variant has not lapsed."""

    def __init__(self, run: RunResult) -> None:
        entries = [Entry(r.key.set, r.id, use) for r in run.rows for use in r.quartet.overrules]
        entries += (Entry(p.name, *gone) for p in run.sets for gone in p.overrules_without_row)
        applied = {(e.set, e.use.id): e for e in entries if not e.use.lapsed}
        self.applied = list(applied.values())
        self.lapsed = list(dict.fromkeys(e for e in entries if (e.set, e.use.id) not in applied))

    @property
    def count(self) -> str | None:
        if not (self.applied or self.lapsed):
            return None
        return f"Overrules: {len(self.applied)} applied, {len(self.lapsed)} lapsed."

    def lines(self) -> list[str]:
        """The lapsed ones come first."""
        return [*(f"lapsed: {e}" for e in self.lapsed), *(f"applied: {e}" for e in self.applied)]


def harmless_count(run: RunResult) -> str | None:
    if not (count := sum(claim.minor for row in run.rows for claim in row.quartet.claims)):
        return None
    return f"Not counted: {counted(count, 'harmless remark')}. `strict_claims` makes them count."


def harmless_lines(run: RunResult) -> list[str]:
    """They pass without support, so a reviewer must be able to read them."""
    remarks = ((row, claim) for row in run.rows for claim in row.quartet.claims if claim.minor)
    return [f"harmless: {shorten(row.id, 80)} {quoted(claim.text)}" for row, claim in remarks]
