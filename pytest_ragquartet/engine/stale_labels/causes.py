"""Why each label of a row was not retrieved, as far as the evidence shows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pytest_ragquartet.engine.stale_labels.corpus import Corpus, names_of
from pytest_ragquartet.gate.blame import LONG_LABEL, MISS_OR_STALE, STALE_LABEL
from pytest_ragquartet.gate.snapshots import text_hash
from pytest_ragquartet.metrics.matching.evidence import is_passage, parts_retrieved
from pytest_ragquartet.metrics.matching.near import are_near_names, extension_of, near_text
from pytest_ragquartet.metrics.matching.plain_text import PlainText
from pytest_ragquartet.model import RECALL, Case, Context, Finding
from pytest_ragquartet.results import Measurement
from pytest_ragquartet.text import listing, quoted, shorten

_MOST_LINES = 6
# A shorter chunk may lie in a label by chance.
_FEWEST_WORDS = 4
# The row gets the first that any label has. None is a plain miss.
_ORDER = (None, MISS_OR_STALE, LONG_LABEL, STALE_LABEL)


class Cause(NamedTuple):
    diagnosis: str | None = None
    lines: tuple[str, ...] = ()


def explain_miss(row: Measurement, corpus: Corpus | None, cases: Sequence[Case]) -> Finding | None:
    """For a row with low recall. `cases` are all those of its set."""
    assert row.output is not None
    chunks, missing = row.output.contexts, row.quartet.missing
    unread = _skipped(corpus) if corpus and row.case.labels else ""
    if corpus and row.case.labels and not corpus.documents.pages:
        unread, corpus = f'"docs" has nothing that can be read. {unread}'.strip(), None
    if row.case.evidence:
        causes = [_of_quote(label, chunks, corpus) for label in missing]
    elif row.case.labels:
        causes = [_of_id(label, row, chunks, corpus, cases) for label in missing]
    else:
        causes = list(_of_reference(row, chunks))
    causes.sort(key=lambda cause: cause.diagnosis is None)
    lines = list(dict.fromkeys(line for cause in causes for line in cause.lines))
    if more := len(lines[_MOST_LINES:]):
        lines[_MOST_LINES:] = [f"and {more} more"]
    lines += [unread] if unread else []
    diagnosis = min((cause.diagnosis for cause in causes), key=_ORDER.index, default=None)
    was_found = row.before and RECALL in row.before.scores and RECALL not in row.before.low
    if diagnosis == LONG_LABEL and was_found:
        # The label could be found before, so the search or the chunking has changed.
        diagnosis = None
    return Finding(row.quartet.context_recall, tuple(lines), diagnosis) if lines else None


def _skipped(corpus: Corpus) -> str:
    files = [f"{name} ({why})" for name, why in corpus.documents.skipped.items()]
    return f'skipped in "docs": {listing(files, 3)}' if files else ""


def _name(chunk: Context) -> str:
    return shorten(next(iter(names_of(chunk)), "a chunk"), 80)


def _short(label: str) -> str:
    return f'"{shorten(label, 60)}"'


def lost_quote(label: str, chunks: Sequence[Context], corpus: Corpus) -> Cause:
    """For a quote that no page holds."""
    gone = f"the documents no longer hold {_short(label)}"
    if new := corpus.passage_like(label) or near_text(label, chunks):
        # If the pipeline found it in a file that we cannot read, the label may be there too.
        if not corpus.documents.skipped or corpus.page_with(new.text):
            return Cause(STALE_LABEL, (gone, f"{_name(new)} now says {quoted(new.text)}"))
    elif not corpus.documents.skipped:
        return Cause(STALE_LABEL, (f"{gone}, nor anything like it",))
    return Cause(MISS_OR_STALE, (f"no document that was read holds {_short(label)}",))


def lost_id(
    label: str,
    corpus: Corpus,
    chunks: Sequence[Context] = (),
    near: str | None = None,
    *,
    is_renamed: bool = False,
) -> Cause:
    """For an id that names no document, though others like it do."""
    gone = f"the documents no longer have {shorten(label, 80)}"
    if near := near or corpus.name_like(label):
        how = "its text is now in" if is_renamed else "the nearest name is"
        return Cause(STALE_LABEL, (f"{gone}; {how} {shorten(near, 80)}",))
    first = [f"the search now puts {_name(c)} first: {quoted(c.text)}" for c in chunks[:1]]
    return Cause(STALE_LABEL, (gone, *first))


def _of_quote(label: str, chunks: Sequence[Context], corpus: Corpus | None) -> Cause:
    page = corpus.page_with(label) if corpus else None
    if corpus and not page:
        return lost_quote(label, chunks, corpus)
    quote, parts = PlainText(label), [chunks[n] for n in parts_retrieved(label, chunks)]
    texts = [PlainText(chunk.text) for chunk in chunks]
    inside = [
        chunk
        for chunk, text in zip(chunks, texts, strict=True)
        if text.size >= _FEWEST_WORDS and text.letters in quote.letters
    ] or (parts if is_passage(quote) else [])
    if inside and quote.size > (longest := max(text.size for text in texts)):
        sizes = f"{quote.size:.0f} words, against at most {longest:.0f}"
        line = f"the label is longer than a chunk ({sizes}), and {_name(inside[0])} is part of it"
        return Cause(LONG_LABEL, (line,))
    if page:
        return Cause(None, (f"{_name(page)} still holds {_short(label)}",))
    # A quote that a chunk's border cuts is unchanged, and its other part was missed.
    if (is_passage(quote) or not parts) and (near := near_text(label, chunks)):
        return Cause(MISS_OR_STALE, (f"near match in {_name(near)}: {quoted(near.text)}",))
    return Cause()


def _of_reference(row: Measurement, chunks: Sequence[Context]) -> Iterator[Cause]:
    for claim in row.quartet.reference_claims:
        if claim.verdict == "contradicted" and claim.context is not None:
            chunk = chunks[claim.context]
            line = f"{_name(chunk)} says otherwise: {quoted(claim.quote or chunk.text)}"
            yield Cause(MISS_OR_STALE, (line,))
        elif claim.verdict != "supported":
            yield Cause()


def _of_id(
    label: str,
    row: Measurement,
    chunks: Sequence[Context],
    corpus: Corpus | None,
    cases: Sequence[Case],
) -> Cause:
    labels = frozenset(row.case.relevant_ids or ())
    others = [name for c in chunks if not c.labels_among(labels) for name in names_of(c)]
    renamed = _same_text(label, row, chunks)
    near = renamed or next((name for name in others if are_near_names(label, name)), None)
    if corpus and (held := corpus.named(label)):
        if not (near := next((name for name in others if corpus.named(name) == held), None)):
            return Cause(None, (f"the documents still have {shorten(held, 80)}",))
    elif corpus and IdSchemes(corpus, cases).names_documents(label, chunks):
        return lost_id(label, corpus, chunks, near, is_renamed=bool(renamed))
    if not near:
        return Cause()
    how = "has the text that the baseline has for" if near == renamed else "is named like"
    return Cause(MISS_OR_STALE, (f"near match: {shorten(near, 80)} {how} {shorten(label, 80)}",))


def _same_text(label: str, row: Measurement, chunks: Sequence[Context]) -> str | None:
    """The new name of a retrieved chunk that had the label in the baseline."""
    for old in row.before.retrieved if row.before else ():
        for chunk in chunks if label in (old.id, old.doc_id) else ():
            if text_hash(chunk.text) == old.hash:
                name = chunk.doc_id if label == old.doc_id else chunk.id
                return _name(chunk) if name is None else str(name)
    return None


def _scheme(name: str) -> tuple[str, bool, bool]:
    """Enough to tell "returns.md", "returns", "returns#2" and "kb-17" apart."""
    extension = extension_of(name)
    return extension, "#" in name, not extension and bool(re.search(r"\d", name))


class IdSchemes:
    """Tells whether ids of a label's scheme name documents. If not, its absence says nothing."""

    def __init__(self, corpus: Corpus, cases: Sequence[Case]) -> None:
        self._corpus, self._cases = corpus, cases

    def _tally(self, names: Iterable[str]) -> Counter[tuple[object, bool]]:
        return Counter((_scheme(name), self._corpus.named(name) is not None) for name in set(names))

    @cached_property
    def _of_set(self) -> Counter[tuple[object, bool]]:
        return self._tally(id_ for case in self._cases for id_ in case.relevant_ids or ())

    @cached_property
    def _extensions(self) -> set[str]:
        return set(map(extension_of, self._corpus.names))

    def names_documents(self, label: str, chunks: Sequence[Context]) -> bool:
        """For a label of the set that names no document."""
        scheme = _scheme(label)
        tally = self._tally(name for c in chunks for name in names_of(c) if name != label)
        known, unknown = tally[scheme, True], tally[scheme, False]
        if not known + unknown:
            # The label is not its own peer.
            known, unknown = self._of_set[scheme, True], self._of_set[scheme, False] - 1
        if known + unknown > 0:
            return known >= unknown
        is_file_name = extension_of(label) and "://" not in label
        return bool(is_file_name and extension_of(label) in self._extensions)
