"""Finds out whether a pipeline gives other results when its calls overlap.

A second call alone proves nothing, since a flaky pipeline also differs the second time. So a row's
first result is replaced only if the fault comes back with overlap, and stays away without it.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from math import comb
from typing import Literal

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case, RagOutput

# An exception is raised later, in the row's test. It is a `RowError` or, say, pytest's skip.
Produced = RagOutput | BaseException
_Cause = Literal["overlap", "the pipeline", "unknown"]

# More calls at once could reach the rate limit of the user's model.
MAX_ASYNC_CALLS = 16
_ROWS_TO_COMPARE = 3
# A fault that comes at random passes a round at most one time in four.
_ROUNDS = 3
_CHANCE = 0.01


@dataclass(eq=False)
class Attempt:
    """One call of the pipeline, and what it gave."""

    case: Case
    produced: Produced
    # The very object that the pipeline returned as its contexts.
    chunk_list: object = None
    # The same row's first call that overlapped with nothing, if one was made.
    alone: "Attempt | None" = None


# Makes these calls at the same time, and no others. With True, it is a trial of a suspected fault.
AskTogether = Callable[[Sequence[Case], bool], list[Attempt]]


def _contexts(attempt: Attempt) -> Hashable:
    output = attempt.produced
    return tuple(each.text for each in output.contexts) if isinstance(output, RagOutput) else None


def _contexts_with_ids(attempt: Attempt) -> Hashable:
    output = attempt.produced
    return tuple(output.contexts) if isinstance(output, RagOutput) else None


def _answer(attempt: Attempt) -> Hashable:
    return attempt.produced.answer if isinstance(attempt.produced, RagOutput) else None


def _error_kind(attempt: Attempt) -> Hashable:
    """What was raised and where, without the details that differ between rows."""
    if not isinstance(attempt.produced, RowError):
        return None
    message = str(attempt.produced)
    return re.split(r": |\n", message)[0], *re.findall(r'File ".*", line \d+', message)[-1:]


class OverlapCheck:
    """What is known about one pipeline."""

    def __init__(self, ask: AskTogether, advise: Callable[[str], None]) -> None:
        # The most calls at once, if that had to be reduced.
        self.limit: int | None = None
        self._ask = ask
        self._advise = advise
        self._answered: deque[Case] = deque(maxlen=MAX_ASYNC_CALLS)
        self._errors: dict[Hashable, _Cause] = {}
        # Rows that all have the same contexts show little, so they are kept here until one differs.
        self._same_contexts: set[Hashable] = set()
        self._has_compared = False

    def must_check(self, attempt: Attempt) -> bool:
        """Whether the result of a call that overlapped has to go through `settle`."""
        if isinstance(attempt.produced, RagOutput):
            self._answered.append(attempt.case)
            return not self._has_compared and _contexts(attempt) not in self._same_contexts
        kind = _error_kind(attempt)
        return kind is not None and self._errors.get(kind) != "the pipeline"

    def settle(self, attempts: Sequence[Attempt], load: int) -> list[Produced]:
        """The result that counts for each attempt. Up to `load` calls were running at once."""
        outputs = [each for each in attempts if isinstance(each.produced, RagOutput)]
        if outputs and self._outputs_change(outputs, load):
            self.reduce(1, "its results changed when they overlapped. Its calls may share state")
            return [self._alone(each).produced for each in attempts]
        for kind in dict.fromkeys(filter(None, map(_error_kind, attempts))):
            self._check_errors([each for each in attempts if _error_kind(each) == kind], load)
        return [
            self._alone(each).produced
            if self._errors.get(_error_kind(each)) == "overlap"
            else each.produced
            for each in attempts
        ]

    def reduce(self, limit: int, reason: str) -> None:
        self.limit = max(1, min(limit, self.limit or limit))
        how = "ran one at a time" if self.limit == 1 else "overlapped less"
        self._advise(f"Calls of the pipeline {how}, because {reason}.")

    def _alone(self, attempt: Attempt) -> Attempt:
        attempt.alone = attempt.alone or self._ask([attempt.case], False)[0]
        return attempt.alone

    def _outputs_change(self, outputs: Sequence[Attempt], load: int) -> bool:
        shared = Counter(map(_contexts, outputs))
        self._same_contexts |= shared.keys()
        self._has_compared = len(self._same_contexts) > 1
        # A row that has another's contexts is the likeliest to be wrong. The first call is the
        # likeliest to be overwritten, and the last to be turned away.
        ordered = sorted(outputs, key=lambda each: shared[_contexts(each)] == 1)
        sample = list(dict.fromkeys([ordered[0], outputs[-1], *ordered]))[:_ROWS_TO_COMPARE]
        sample = [each for each in sample if isinstance(self._alone(each).produced, RagOutput)]
        if any(self._got_anothers_list(each, outputs) for each in sample):
            return True
        for part in (_contexts, _contexts_with_ids, _answer):
            suspect = next((each for each in sample if part(each) != part(self._alone(each))), None)
            if suspect is None:
                continue
            cause = self._cause_of_change(suspect, part, outputs, load)
            if cause == "overlap":
                return True
            if part is _contexts and cause == "unknown":
                self.reduce(1, "a row's contexts changed when it was asked again")
            elif part is _contexts and shared[_contexts(suspect)] > 1:
                return self._rows_are_mixed(sample, shared)
        return False

    def _got_anothers_list(self, attempt: Attempt, outputs: Sequence[Attempt]) -> bool:
        """Whether two questions got one list object, and it is not a constant of the pipeline."""
        chunks = attempt.chunk_list
        return (
            isinstance(chunks, list)
            and chunks is not self._alone(attempt).chunk_list
            and any(
                other.chunk_list is chunks and other.case.question != attempt.case.question
                for other in outputs
            )
        )

    def _rows_are_mixed(self, sample: Sequence[Attempt], shared: Counter[Hashable]) -> bool:
        """For a retriever that varies by itself: rows agree with overlap, and differ alone."""
        alone = {_contexts(self._alone(each)) for each in sample}
        return len(shared) == 1 and len(alone) == _ROWS_TO_COMPARE

    def _cause_of_change(
        self,
        suspect: Attempt,
        part: Callable[[Attempt], Hashable],
        outputs: Sequence[Attempt],
        load: int,
    ) -> _Cause:
        def differs(attempt: Attempt) -> bool:
            is_output = isinstance(attempt.produced, RagOutput)
            return is_output and part(attempt) != part(self._alone(suspect))

        if differs(self._ask([suspect.case], False)[0]):
            return "the pipeline"
        cases = [each.case for each in outputs] if len(outputs) > 1 else list(self._answered)[::-1]
        # In the first order, so that the same call is hit again.
        size = max(load, cases.index(suspect.case) + 1)
        return self._trial(list(islice(cycle(cases), size)), differs, only=suspect.case)[0]

    def _check_errors(self, failed: Sequence[Attempt], load: int) -> None:
        kind = _error_kind(failed[0])
        # A row that fails alone too says nothing about overlap.
        suspects = [each.case for each in failed if _error_kind(self._alone(each)) != kind]
        if not suspects:
            return
        served = load // 2
        if self._errors.get(kind) != "overlap":
            others = list(self._answered)[: max(0, load - len(suspects))]
            cases = list(islice(cycle([*others, *suspects]), load))
            self._errors[kind], failures = self._trial(cases, lambda a: _error_kind(a) == kind)
            served = load - failures
        if self._errors[kind] == "overlap":
            self.reduce(served, "they failed when too many ran at once, and were made again")
        elif self._errors[kind] == "unknown":
            self.reduce(load // 2, "one failed and did not fail again. Its row keeps the error")

    def _trial(
        self, cases: Sequence[Case], is_wrong: Callable[[Attempt], bool], only: Case | None = None
    ) -> tuple[_Cause, int]:
        """Asks `cases` together, then one by one. Also says how many went wrong together."""
        watched = [case for case in cases if only in (None, case)]
        chance, together = 1.0, 0
        for _ in range(_ROUNDS):
            attempts = self._ask(cases, True)
            together = sum(is_wrong(each) for each in attempts if only in (None, each.case))
            if not together:
                return "unknown", 0
            alone = sum(is_wrong(self._ask([case], True)[0]) for case in watched)
            chance *= _chance_of(together, alone, len(watched))
            if chance < _CHANCE:
                break
            if alone:
                return "the pipeline", together
        return "overlap", together


def _chance_of(together: int, alone: int, calls: int) -> float:
    """Fisher's exact test: how often luck puts so many of the faults among overlapping calls."""
    faults = together + alone
    ways = (comb(calls, n) * comb(calls, faults - n) for n in range(together, faults + 1))
    return sum(ways) / comb(2 * calls, faults)
