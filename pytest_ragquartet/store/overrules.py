"""The overrules file: one line for each verdict that a person has settled."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from pytest_ragquartet.codec import UNREADABLE, decode, encode, too_new, why_unreadable
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import OverruleUse, Verdict
from pytest_ragquartet.store.reading import unreadable
from pytest_ragquartet.store.writing import write_json_lines
from pytest_ragquartet.text import relative

FORMAT = 1
OVERRULES = ".ragquartet/overrules.jsonl"
_CURE = "Restore it from version control, or delete what is damaged and overrule again."


class ClaimPlace(Struct, frozen=True, kw_only=True):
    """What tells a claim from the others, without its text. Each string is a hash."""

    text: str
    # The answer or reference that it comes from, and its sentence there if that can be found.
    source: str
    sentence: str | None
    # The positions of the sentence's words that it has, and those of the sentence's other claims.
    words: tuple[int, ...]
    others: tuple[tuple[int, ...], ...]
    # Whether it takes no word from another sentence, as it does in place of a pronoun.
    stands_alone: bool
    # All the chunks that were retrieved, and those that the verdict may rest on.
    retrieved: tuple[str, ...]
    evidence: tuple[str, ...]


class Overrule(Struct, frozen=True, kw_only=True):
    """What a reviewer reads comes first."""

    set: str
    row: str
    variant: str | None
    metric: str
    # The claim, or for a score the answer. None under `baseline_text = false`.
    text: str | None
    # What the judge said: a verdict or a score.
    judge: str
    verdict: Verdict | Literal["pass", "fail"]
    why: str
    id: str
    # A hash of the question. For a score, a hash of all that the score rests on.
    inputs: str
    claim: ClaimPlace | None = None

    def __post_init__(self) -> None:
        if (self.claim is None) != (self.verdict in ("pass", "fail")):
            kind = "claim" if self.claim else "score"
            raise ValueError(f'"{self.verdict}" is no verdict on a {kind}')
        if not self.why.strip():
            raise ValueError('"why" is empty')

    @property
    def passes(self) -> bool:
        return self.verdict in ("supported", "pass")

    def use(self, *, lapsed: bool) -> OverruleUse:
        return OverruleUse(self.id, self.metric, self.text, self.verdict, self.why, lapsed)


def _parse_line(where: str, line: str) -> Overrule:
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
        raise SetupError(
            f"{where} has an unresolved merge conflict.\n"
            "Keep the overrules of both sides, and delete the marks that git added."
        )
    try:
        fields = json.loads(line)
        if newer := too_new(where, fields["format"], FORMAT):
            raise SetupError(newer)
        return decode(Overrule, fields)
    except UNREADABLE as error:
        raise SetupError(f"{where} is damaged: {why_unreadable(error)}.\n{_CURE}") from None


def read_overrules(folder: Path, root: Path) -> dict[str, Overrule]:
    """Those of the project in `folder`, by id. Messages show the path from `root`."""
    name = relative(folder / OVERRULES, root)
    try:
        lines = (folder / OVERRULES).read_bytes().decode("utf-8-sig").split("\n")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise unreadable(name, error, _CURE) from None
    overrules: dict[str, Overrule] = {}
    for where, line in ((f"{name}:{n}", line) for n, line in enumerate(lines, 1) if line.strip()):
        overrule = _parse_line(where, line)
        if overrules.setdefault(overrule.id, overrule) != overrule:
            raise SetupError(
                f"{where} has the id {overrule.id} again, as after a merge.\n"
                "Delete one of its lines."
            )
    return overrules


def write_overrules(folder: Path, overrules: Iterable[Overrule]) -> None:
    path = folder / OVERRULES
    ordered = sorted(overrules, key=lambda each: (each.set, each.row, each.metric, each.id))
    try:
        write_json_lines(path, [{"format": FORMAT, **encode(each)} for each in ordered])
    except OSError as error:
        raise SetupError(f"{path} cannot be written: {error.strerror}.") from None
