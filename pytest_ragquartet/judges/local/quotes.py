"""Finds the sentence that answers a question, with the ranking model. It writes no reference."""

import re
from collections.abc import Iterator

import sentencex

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.judges.local.answer.question import as_question, with_history
from pytest_ragquartet.judges.local.models.runtime import Classifier
from pytest_ragquartet.judges.local.text.language import require_readable
from pytest_ragquartet.judges.local.text.sentences import plain
from pytest_ragquartet.judges.local.text.words import terms
from pytest_ragquartet.tasks.find_quote import FindQuote, Quote
from pytest_ragquartet.text import shorten

# The least log-odds of a passage that is quoted. benchmarks/drafting_logs.py measures it.
SURE = 0.0
# Added for the search's first passage, half for its second, and so on. It settles close cases.
_FIRST_PLACE = 2.0
_LONGEST_QUESTION = 300
# A shorter quote could be found in a wrong chunk by chance.
_FEWEST_WORDS = 5
# The end of a line that goes on in the next, which is no item of a list and no row of a table.
_WRAP = re.compile(r"(?<=\S)\n(?= {0,8}(?![-*+|] |\d+[.)] |```)\S)")
_NO_STATEMENT = re.compile(r"[\W_]*|```\w*|.*\?\W*", re.DOTALL)


class QuoteFinder:
    def __init__(self, ranking: Classifier, sure: float = SURE) -> None:
        self._ranking = ranking
        self._sure = sure

    def find(self, task: FindQuote) -> Quote:
        require_readable(task.question, "the question")
        question = as_question(shorten(task.question, _LONGEST_QUESTION))
        earlier = [turn["content"] for turn in task.history if turn["role"] == "user"][-1:]
        before = "".join(as_question(shorten(each, _LONGEST_QUESTION)) for each in earlier)
        is_follow_up = with_history(question, task.history) != question
        rated = []
        for number, (title, passage) in enumerate(zip(task.titles, task.passages, strict=True)):
            text = f"{title}: {passage}" if title else passage
            odds = self._odds(question, text)
            if before and (MODE != "follow" or is_follow_up):
                both = self._odds(f"{before} {question}", text)
                if both > max(odds, self._sure) and self._ok(question, before, text, both):
                    odds = both
            if odds > self._sure:
                rated.append((odds + _FIRST_PLACE / (1 + number), number))
        for _, number in sorted(rated, reverse=True)[:1]:
            passage = task.passages[number]
            spans = {span: self._odds(question, passage[slice(*span)]) for span in _spans(passage)}
            if spans:
                return Quote(number, *max(spans, key=spans.__getitem__))
        return Quote()

    def _ok(self, question, before, text, both):
        if MODE == "terms":
            return len(terms(question) & terms(text)) * 2 >= len(terms(question))
        if isinstance(MODE, float):
            return both > self._odds(before, text) + MODE
        return True

    def _odds(self, question: str, text: str) -> float:
        line = " ".join(plain(text).split())
        while True:
            try:
                return self._ranking.log_odds(question, line)[0]
            except RowError as error:
                # Code and figures can take more tokens than the model reads.
                if type(error) is not RowError or not line:
                    raise
                line = line[: len(line) * 3 // 4]


MODE = "max"


def _spans(passage: str) -> Iterator[tuple[int, int]]:
    """Where each statement starts and ends. A short one is joined to the next."""
    spans: list[tuple[int, int]] = []
    is_short = False
    for found in sentencex.get_sentence_boundaries("en", _WRAP.sub(" ", passage)):
        start, end = found["start_index"], found["end_index"]
        text = passage[start:end]
        if _NO_STATEMENT.fullmatch(text):
            continue
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        spans.append((spans.pop()[0] if is_short else start, end))
        is_short = len(passage[slice(*spans[-1])].split()) < _FEWEST_WORDS
    if is_short and len(spans) > 1:
        spans[-2:] = [(spans[-2][0], spans[-1][1])]
    yield from spans
