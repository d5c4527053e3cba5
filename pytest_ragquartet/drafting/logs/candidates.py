"""Finds the passages in which the judge looks for a question's quote."""

from itertools import zip_longest
from typing import NamedTuple

from pytest_ragquartet.drafting.logs.reading import Asked
from pytest_ragquartet.drafting.passages import Passage
from pytest_ragquartet.drafting.search import Index
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.tasks.find_quote import FindQuote
from pytest_ragquartet.text import well_formed

_CANDIDATES = 8


class Candidates(NamedTuple):
    passages: list[Passage]
    task: FindQuote


def candidates_for(asked: Asked, index: Index) -> Candidates:
    """A follow-up may take its subject from an earlier turn, so several searches share the list."""
    questions = [turn["content"] for turn in asked.history[::-1] if turn["role"] == "user"]
    last_turns = [turn["content"] for turn in asked.history[-2:]]
    queries = (" ".join([asked.question, *more]) for more in ([], questions, last_turns))
    rankings = [index.search(query, _CANDIDATES) for query in dict.fromkeys(queries)]
    found = (passage for place in zip_longest(*rankings) for passage in place if passage)
    passages = list(dict.fromkeys(found))[:_CANDIDATES]
    texts = tuple(well_formed(portable(passage.text)) for passage in passages)
    titles = tuple(well_formed(passage.title) for passage in passages)
    return Candidates(passages, FindQuote(asked.question, texts, titles, asked.history))
