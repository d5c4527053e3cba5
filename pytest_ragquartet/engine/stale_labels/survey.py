"""Looks for all of a set's labels in the documents, with no search to blame."""

from collections.abc import Sequence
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
    # For each document's name, whether a label points to it.
    covered: dict[str, bool]


def survey(cases: Sequence[Case], corpus: Corpus) -> Survey:
    lost, unchecked, schemes = [], [], IdSchemes(corpus, cases)
    named: set[str] = set()
    quotes: dict[str, Cause | None] = {}
    for case in tqdm(cases, "checking labels", unit="row", delay=2, leave=False, disable=None):
        if not case.answerable:
            continue
        is_checked = bool(case.labels or not case.reference)
        for label in dict.fromkeys(case.labels or ()):
            cause = None
            if case.evidence:
                if label not in quotes:
                    pages = list(corpus.pages_with(label))
                    named.update(name for page in pages for name in names_of(page))
                    quotes[label] = None if pages else lost_quote(label, (), corpus)
                cause = quotes[label]
            elif name := corpus.named(label):
                named.add(name)
            elif schemes.names_documents(label, ()):
                cause = lost_id(label, corpus)
            else:
                is_checked = False
            lost += [(case, cause)] if cause else []
        unchecked += [] if is_checked else [case]
    covered: dict[str, bool] = {}
    for names in filter(None, map(names_of, corpus.documents.pages)):
        covered[names[-1]] = covered.get(names[-1]) or not named.isdisjoint(names)
    return Survey(lost, unchecked, covered)
