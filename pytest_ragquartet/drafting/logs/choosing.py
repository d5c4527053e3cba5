"""Chooses the questions that become rows: frequent ones, on many topics."""

import heapq
import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from pytest_ragquartet.drafting.logs.grouping import Group

# Only this many of the most frequent questions are compared, unless more rows are wanted.
_POOL = 5000
# A question's worth is divided by 1 plus this times its likeness to the questions already chosen.
_SAME_TOPIC = 4.0
# Without this, nonsense would be chosen first, since it is like no other question.
_WORTH_OF_UNKNOWN_WORDS = 0.3


def choose(groups: Sequence[Group], count: int, known: Collection[str], seed: int) -> list[Group]:
    """The most frequent first. `known` has the terms that the documents use."""
    pool = list(groups)
    random.Random(seed).shuffle(pool)
    pool = sorted(pool, key=lambda group: -group.times)[: max(_POOL, 2 * count)]
    uses = Counter(term for group in pool for term in set(group.terms))
    weights = {term: math.log(1 + len(pool) / used) for term, used in uses.items()}
    covered: defaultdict[str, float] = defaultdict(float)

    def direction(group: Group) -> dict[str, float]:
        own = {term: weights[term] for term in group.terms}
        length = math.hypot(*own.values())
        return {term: weight / length for term, weight in own.items()}

    def worth(at: int) -> float:
        parts = directions[at].items()
        likeness = sum(part * covered[term] for term, part in parts)
        # A question that is asked again is no nonsense, though the documents may lack its words.
        in_documents = sum(part**2 for term, part in parts if term in known)
        sense = 1.0 if pool[at].times > 1 else max(in_documents, _WORTH_OF_UNKNOWN_WORDS)
        return round(sense * math.sqrt(pool[at].times) / (1 + _SAME_TOPIC * likeness), 9)

    directions = list(map(direction, pool))
    # Worth only falls, so it is enough to compute it again for the question that leads.
    waiting = sorted((-worth(at), at) for at in range(len(pool)))
    chosen: list[int] = []
    while waiting and len(chosen) < count:
        old, at = heapq.heappop(waiting)
        if (new := -worth(at)) > old:
            heapq.heappush(waiting, (new, at))
            continue
        chosen.append(at)
        for term, part in directions[at].items():
            covered[term] += part
    return [pool[at] for at in sorted(chosen)]
