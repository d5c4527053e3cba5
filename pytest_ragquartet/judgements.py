"""The things that a judge is asked, and what a sound reply to each looks like."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, get_args

from pytest_ragquartet.errors import BadReply
from pytest_ragquartet.model import Stance, Verdict, is_score
from pytest_ragquartet.text import shorten, well_formed

# Replies are committed with the cache, so they hold only this much of a passage.
EXCERPT_LIMIT = 240
# A refusal cannot be more relevant than this, nor an answer without claims as relevant.
HALF_RELEVANT = 0.5
_STANCES, _VERDICTS = get_args(Stance), get_args(Verdict)


@dataclass(frozen=True)
class Reading:
    """What an answer does: its stance, its relevance from 0 to 1, and its claims."""

    stance: Stance
    relevance: float
    claims: tuple[str, ...]
    reason: str = ""


@dataclass(frozen=True)
class Ruling:
    """The verdict on one claim. `passage` indexes the passage that bears on it, from 0."""

    verdict: Verdict
    passage: int | None = None
    quote: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Rulings:
    """One ruling for each claim, in the order of the claims."""

    rulings: tuple[Ruling, ...]


@dataclass(frozen=True)
class Coverage:
    """A reference answer's claims with their rulings, and the indexes of the useful passages."""

    claims: tuple[str, ...]
    rulings: tuple[Ruling, ...]
    useful: tuple[int, ...]


def _statements(claims: Any) -> tuple[str, ...]:
    if isinstance(claims, str) or not all(claim.strip() for claim in claims):
        raise BadReply("the claims are not a list of statements")
    return tuple(well_formed(claim.strip()) for claim in claims)


def _excerpt(text: str) -> str:
    return well_formed(shorten(text, EXCERPT_LIMIT))


@dataclass(frozen=True)
class ReadAnswer:
    """Read an answer without its context, so that relevance cannot turn into correctness."""

    kind: ClassVar[str] = "read_answer"

    question: str
    answer: str
    history: tuple[Mapping[str, str], ...] = ()

    def accept(self, reading: Any) -> Reading:
        """The reply in the form that is scored and stored, or `BadReply`."""
        if not isinstance(reading, Reading):
            raise BadReply(f"the reply is a {type(reading).__name__}, not a Reading")
        if reading.stance not in _STANCES:
            raise BadReply(f"{reading.stance!r} is no stance")
        if not is_score(reading.relevance):
            raise BadReply(f"relevance {reading.relevance!r} is not from 0 to 1")
        claims = tuple(dict.fromkeys(_statements(reading.claims)))
        if (
            reading.stance != "declined"
            and not reading.claims
            and reading.relevance >= HALF_RELEVANT
        ):
            raise BadReply(f"the stance is {reading.stance!r}, yet no claim is listed")
        if reading.stance == "declined" and reading.relevance > HALF_RELEVANT:
            raise BadReply("the stance is 'declined', yet the relevance is high")
        return Reading(reading.stance, float(reading.relevance), claims, _excerpt(reading.reason))

    def restore(self, stored: Mapping[str, Any]) -> Reading:
        return self.accept(Reading(**stored))


@dataclass(frozen=True)
class CheckClaims:
    """Rule on each claim, from the passages alone."""

    kind: ClassVar[str] = "check_claims"

    claims: tuple[str, ...]
    passages: tuple[str, ...]

    def accept(self, reply: Any) -> Rulings:
        """The reply in the form that is scored and stored, or `BadReply`."""
        if not isinstance(reply, Rulings):
            raise BadReply(f"the reply is a {type(reply).__name__}, not Rulings")
        if len(reply.rulings) != len(self.claims):
            raise BadReply(f"{len(reply.rulings)} verdicts came for {len(self.claims)} claims")
        return Rulings(tuple(self._accept_ruling(ruling) for ruling in reply.rulings))

    def _accept_ruling(self, ruling: Ruling) -> Ruling:
        if ruling.verdict not in _VERDICTS:
            raise BadReply(f"{ruling.verdict!r} is no verdict")
        if ruling.passage is None and ruling.verdict != "unsupported":
            raise BadReply(f"a claim is {ruling.verdict}, yet no passage is named")
        if ruling.passage is not None and ruling.passage not in range(len(self.passages)):
            raise BadReply("a verdict names a passage that does not exist")
        passage = None if ruling.passage is None else int(ruling.passage)
        return Ruling(ruling.verdict, passage, _excerpt(ruling.quote), _excerpt(ruling.reason))

    def restore(self, stored: Mapping[str, Any]) -> Rulings:
        return self.accept(Rulings(tuple(Ruling(**ruling) for ruling in stored["rulings"])))


@dataclass(frozen=True)
class CheckReference:
    """For a row without labels: do the passages hold what the reference answer says?"""

    kind: ClassVar[str] = "check_reference"

    question: str
    reference: str
    passages: tuple[str, ...]
    history: tuple[Mapping[str, str], ...] = ()

    def accept(self, reply: Any) -> Coverage:
        """The reply in the form that is scored and stored, or `BadReply`."""
        if not isinstance(reply, Coverage):
            raise BadReply(f"the reply is a {type(reply).__name__}, not a Coverage")
        if not set(reply.useful) <= set(range(len(self.passages))):
            raise BadReply("a passage that does not exist is called useful")
        claims = _statements(reply.claims)
        checked = CheckClaims(claims, self.passages).accept(Rulings(reply.rulings))
        return Coverage(claims, checked.rulings, tuple(sorted(set(map(int, reply.useful)))))

    def restore(self, stored: Mapping[str, Any]) -> Coverage:
        rulings = tuple(Ruling(**ruling) for ruling in stored["rulings"])
        return self.accept(Coverage(stored["claims"], rulings, stored["useful"]))


Task = ReadAnswer | CheckClaims | CheckReference
Judgement = Reading | Rulings | Coverage
TASKS: Mapping[str, type[Task]] = {task.kind: task for task in get_args(Task)}
