"""Collects drafted rows, and leaves out those that would be wrong or repeated in the set."""

from collections import Counter
from collections.abc import Sequence

from pytest_ragquartet.drafting.rows import DraftedRow, question_key
from pytest_ragquartet.engine.stale_labels.corpus import Corpus
from pytest_ragquartet.engine.stale_labels.survey import survey
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.golden.declining import all_decline
from pytest_ragquartet.golden.linked_files import LINK
from pytest_ragquartet.metrics.matching.plain_text import PlainText
from pytest_ragquartet.model import Case
from pytest_ragquartet.redaction import redacted

NOT_IN_THE_DOCUMENTS = "the quote is not in the documents"


class Proposal:
    def __init__(self, wanted: int, corpus: Corpus, known: Sequence[Case] = ()) -> None:
        """`known` are the rows that the project has already."""
        self.wanted = wanted
        self.known = known
        self.rows: list[DraftedRow] = []
        # How many rows were left out, for each reason.
        self.left_out = Counter[str]()
        # The errors of requests that got no usable reply.
        self.faults: list[RowError] = []
        self.covered = survey(known, corpus).rows_by_document
        self._corpus = corpus
        self._questions = set(map(question_key, known))
        self._quotes = {PlainText(quote).letters for case in known for quote in case.evidence or ()}

    @property
    def missing(self) -> int:
        return self.wanted - len(self.rows)

    def is_quoted(self, text: str) -> bool:
        """Whether a known row has a quote from this text."""
        letters = PlainText(text).letters
        return any(quote in letters for quote in self._quotes if quote)

    def offer(self, row: DraftedRow) -> None:
        if not self.missing:
            return
        if reason := self._reason_against(row):
            self.left_out[reason] += 1
        else:
            self._questions.add(question_key(row))
            self.rows.append(row)

    def _reason_against(self, row: DraftedRow) -> str | None:
        texts = [row.question, row.reference or "", *row.evidence]
        if question_key(row) in self._questions:
            return "another row has the same question"
        if redacted(texts) != texts:
            return "the row holds a secret"
        if any(LINK.fullmatch(text.strip()) for text in texts):
            return "the row would be read as a link to a file"
        if row.answerable and row.reference and all_decline([row.reference]):
            return "the reference gives no answer"
        if not all(map(self._corpus.holds, row.evidence)):
            return NOT_IN_THE_DOCUMENTS
        return None
