"""Finds the sentence that answers a question, or none if in doubt. It writes no reference."""

import re

import sentencex

from pytest_ragquartet.errors import JudgeUnavailable, RowError
from pytest_ragquartet.judges.local.answer.question import as_question
from pytest_ragquartet.judges.local.models.runtime import Classifier
from pytest_ragquartet.judges.local.text.language import require_readable
from pytest_ragquartet.judges.local.text.sentences import plain
from pytest_ragquartet.tasks.find_quote import FindQuote, Quote
from pytest_ragquartet.text import shorten

# A passage is quoted if its log-odds are above this. benchmarks/drafting_logs.py measures it.
SURE = 0.0
# Added for the search's first passage, half for its second, and so on.
_FIRST = 2.0
# How many of the passage's best sentences the slower model reads.
_SENTENCES = 3
_LONGEST_QUESTION = 300
# A shorter quote could be found in a wrong chunk by chance.
_FEWEST_WORDS = 5
# The end of a line that goes on in the next, which is no item of a list and no row of a table.
_WRAP = re.compile(r"(?<=\S)\n(?= {0,8}(?![-*+|] |\d+[.)] |```)\S)")
_NO_STATEMENT = re.compile(r"[\W_]*|```\w*|.*\?\W*", re.DOTALL)

_Span = tuple[int, int]


class QuoteFinder:
    def __init__(self, ranking: Classifier, answering: Classifier, sure: float = SURE) -> None:
        self._ranking = ranking
        self._answering = answering
        self._sure = sure

    def find(self, task: FindQuote) -> Quote:
        try:
            require_readable(task.question, "the question")
        except RowError:
            return Quote(refusal="the embedded judge reads English only. An LLM judge reads more.")
        question = _as_asked(task.question)
        asked = [turn["content"] for turn in task.history if turn["role"] == "user"]
        earlier = _as_asked(asked[-1]) if asked else None
        scores = {}
        for number, (title, passage) in enumerate(zip(task.titles, task.passages, strict=True)):
            if _spans(passage):
                text, bonus = f"{title}: {passage}" if title else passage, _FIRST / (1 + number)
                scores[number] = bonus + self._rank(question, earlier, text, self._sure - bonus)
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] <= self._sure:
            return Quote()
        return Quote(best, *self._best_sentence(question, task.passages[best]))

    def _rank(self, question: str, earlier: str | None, text: str, needed: float) -> float:
        """A follow-up is also read after the question before it, which may name its subject."""
        alone = _odds(self._ranking, question, text)
        if earlier is None:
            return alone
        both = _odds(self._ranking, f"{earlier} {question}", text)
        # If the new question adds nothing, the text answers only the earlier one.
        adds = both > max(alone, needed) and both > _odds(self._ranking, earlier, text)
        return both if adds else alone

    def _best_sentence(self, question: str, passage: str) -> _Span:
        texts = {span: passage[slice(*span)] for span in _spans(passage)}
        ranks = {span: _odds(self._ranking, question, text) for span, text in texts.items()}
        best = sorted(ranks, key=lambda span: -ranks[span])[:_SENTENCES]
        return max(best, key=lambda at: ranks[at] + _odds(self._answering, question, texts[at]))


def _as_asked(text: str) -> str:
    return as_question(shorten(text, _LONGEST_QUESTION))


def _odds(model: Classifier, question: str, text: str) -> float:
    line = " ".join(plain(text).split())
    while True:
        try:
            return model.log_odds(question, line)[0]
        except RowError as error:
            # Code and figures can take more tokens than the model reads.
            if isinstance(error, JudgeUnavailable) or not line:
                raise
            line = line[: len(line) * 3 // 4]


def _spans(passage: str) -> list[_Span]:
    """Where each statement starts and ends. A short one is joined to the next."""
    spans: list[_Span] = []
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
    return spans
