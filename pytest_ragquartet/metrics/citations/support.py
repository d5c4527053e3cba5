"""Decides whether the cited passages support a sentence, from the claim check where it can."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pytest_ragquartet.metrics.citations.marks import Cited, Statement
from pytest_ragquartet.metrics.matching.places import place_of
from pytest_ragquartet.metrics.matching.plain_text import word_set
from pytest_ragquartet.model import Claim
from pytest_ragquartet.protocols import Sample
from pytest_ragquartet.tasks import parts
from pytest_ragquartet.tasks.check_claims import Rulings

Passages = frozenset[int]
# The texts of some claims, and of the passages to check them against.
Question = tuple[tuple[str, ...], tuple[str, ...]]
Replies = Mapping[Question, Rulings]
# A judge lists a repeated fact once. A sentence with this share of a claim's words makes it too.
_REPEATS = 0.7


def claims_of(cited: Cited, sample: Sample) -> Iterator[tuple[Statement, list[Claim]]]:
    """Each cited sentence with its claims. Harmless remarks need no source."""
    answer = sample.output.final_answer[: len(cited.text)]
    placed = [(claim, place_of(claim, answer)) for claim in sample.claims]
    for statement in cited.statements:
        own = list(sample.claims)
        if place := statement.place:
            own = [claim for claim, at in placed if _middle(at, cited.text) in place]
            words = word_set(cited.text[place.start : place.stop])
            own = own or [
                claim
                for claim, at in placed
                if (not at and _share(claim, words) > 0) or _share(claim, words) >= _REPEATS
            ]
        yield statement, [claim for claim in own if not claim.minor]


def _middle(place: range, text: str) -> int:
    """A claim's place may run into a citation mark, or into the next sentence."""
    letters = [at for at in place if not text[at].isspace()]
    return letters[len(letters) // 2] if letters else -1


def _share(claim: Claim, words: frozenset[str]) -> float:
    own = word_set(claim.text)
    return len(own & words) / len(own) if own else 0.0


@dataclass(frozen=True)
class Support:
    """What is known of one sentence's claims. `cited` has the passages of each citation."""

    sample: Sample
    claims: Sequence[Claim]
    cited: Sequence[Passages]
    # Whether every claim must be in the cited passages.
    needs_all: bool

    @property
    def _together(self) -> Passages:
        return frozenset[int]().union(*self.cited)

    @property
    def _true_claims(self) -> list[Claim]:
        """No passage supports the others, so there is nothing to ask about them."""
        return [claim for claim in self.claims if not claim.fails]

    def _is_quoted(self, claim: Claim, passages: Passages) -> bool:
        return any(claim.text in self.sample.output.contexts[n].text for n in passages)

    def _was_found(self, claim: Claim, passages: Passages) -> bool:
        by_a_person = claim.overrule is not None and claim.context is None
        return claim.context in passages or by_a_person or self._is_quoted(claim, passages)

    def is_plain(self, passages: Passages) -> bool:
        """Whether the claim check has already found a claim in these passages."""
        return any(self._was_found(claim, passages) for claim in self._true_claims)

    def _question(self, passages: Passages) -> Question | None:
        texts = parts.passages_of(self.sample.output)
        shown = tuple(texts[n] for n in sorted(passages) if n in texts)
        claims = tuple(claim.text for claim in self._true_claims)
        return (claims, shown) if claims and shown else None

    def questions(self) -> list[Question]:
        """The questions that the claim check leaves open."""
        claims, together = self._true_claims, self._together
        open_ = [each for each in self.cited if not self.is_plain(each)]
        elsewhere = any(not self._was_found(claim, together) for claim in claims)
        if open_ and self.needs_all:
            # A claim that was found in one passage may also need the one in doubt.
            open_ += [
                each
                for each in self.cited
                if any(c.context in each and not self._is_quoted(c, each) for c in claims)
            ]
        if elsewhere and (self.needs_all or not any(map(self.is_plain, self.cited))):
            open_.append(together)
        return [question for each in open_ if (question := self._question(each))]

    def _supported(self, passages: Passages, replies: Replies) -> set[str]:
        """The claims that these passages support with no others."""
        claims, question = self._true_claims, self._question(passages)
        if question is None or question not in replies:
            return {claim.text for claim in claims if self._was_found(claim, passages)}
        ruled = zip(claims, replies[question].rulings, strict=True)
        return {claim.text for claim, ruling in ruled if ruling.verdict == "supported"}

    def lacking(self, passages: Passages, replies: Replies) -> Claim | None:
        """None if this citation is right. Else a claim that it fails to support."""
        alone = set[str]().union(*(self._supported(each, replies) for each in self.cited))
        found = {c.text for c in self._true_claims if self._was_found(c, self._together)}
        covered = alone | found | self._supported(self._together, replies)
        uncovered = [claim for claim in self.claims if claim.text not in covered]
        if self.needs_all and uncovered:
            return uncovered[0]
        needs_several = bool(covered - alone)
        helps = self.is_plain(passages) or self._supported(passages, replies) or needs_several
        return None if helps else next(iter([*uncovered, *self.claims]), None)
