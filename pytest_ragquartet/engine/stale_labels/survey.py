"""Looks for all of a set's labels in the documents, with no search to blame."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tqdm import tqdm

from pytest_ragquartet.engine.stale_labels.causes import Cause, IdSchemes, lost_id, lost_quote
from pytest_ragquartet.engine.stale_labels.corpus import Corpus, names_of
from pytest_ragquartet.model import Case


class Survey(NamedTuple):
    # Each label that was not found, with its row.
    lost: list[tuple[Case, Cause]]
    # Rows that have only a reference, or an id of a form that no document has.
    unchecked: list[Case]
    # For each document's name, how many rows have a label in it. It may be 0.
    rows_by_document: Counter[str]


def survey(cases: Sequence[Case], corpus: Corpus) -> Survey:
    lost, unchecked, schemes = [], [], IdSchemes(corpus, cases)
    # A chunk belongs to its document. With none, it is a document itself.
    documents_named: dict[str, set[str]] = {}
    rows = Counter[str]()
    for names in filter(None, map(names_of, corpus.documents.pages)):
        rows[names[-1]] = 0
        for each in names:
            documents_named.setdefault(each, set()).add(names[-1])

    @cache
    def look_for(quote: str) -> tuple[set[str], Cause | None]:
        pages = list(corpus.pages_with(quote))
        holders = {name for page in pages for name in names_of(page)[-1:]}
        return holders, None if pages else lost_quote(quote, (), corpus)

    for case in tqdm(cases, "checking labels", unit="row", delay=2, leave=False, disable=None):
        if not case.answerable:
            continue
        is_checked = bool(case.labels or not case.reference)
        documents: set[str] = set()
        for label in dict.fromkeys(case.labels or ()):
            cause = None
            if case.evidence:
                holders, cause = look_for(label)
                documents |= holders
            elif name := corpus.named(label):
                documents.update(documents_named.get(name, ()))
            elif schemes.names_documents(label, ()):
                cause = lost_id(label, corpus)
            else:
                is_checked = False
            lost += [(case, cause)] if cause else []
        unchecked += [] if is_checked else [case]
        rows.update(documents)
    return Survey(lost, unchecked, rows)
