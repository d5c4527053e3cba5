"""The team's documents, read when first needed and searched through an index."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from pytest_ragquartet.documents import Documents, read_documents
from pytest_ragquartet.engine.stale_labels.indexes import NameIndex, TextIndex
from pytest_ragquartet.metrics.matching.evidence import match_evidence
from pytest_ragquartet.metrics.matching.near import extension_of, near_text
from pytest_ragquartet.metrics.matching.plain_text import PlainText
from pytest_ragquartet.model import Context

# How many pages on each side of a likely one are read with it, and how many of its own document.
_NEIGHBOURS, _IN_DOCUMENT = 3, 10
# Longer pages are cut into pieces that overlap, so that no label needs a whole book to be read.
_LONGEST_PAGE, _STEP = 8000, 2000


def _pieces(page: Context) -> list[Context]:
    text = page.text
    if len(text) <= _LONGEST_PAGE:
        return [page]
    cuts = [0]
    while (end := cuts[-1] + _STEP) < len(text):
        gaps = (text.rfind(gap, end - _STEP // 2, end) + 1 for gap in ("\n", ". ", " "))
        cuts.append(next(filter(None, gaps), end))
    cuts.append(len(text))
    return [replace(page, text=text[a:b]) for a, b in zip(cuts, cuts[2:], strict=False)]


def names_of(chunk: Context) -> list[str]:
    return [str(name) for name in (chunk.id, chunk.doc_id) if name is not None]


def _endings(name: str) -> Iterator[str]:
    """A path, and the same without each of its first folders."""
    steps = re.split(r"[/\\]", name)
    return ("/".join(steps[start:]) for start in range(len(steps)))


class Corpus:
    def __init__(self, path: Path, leave_out: Collection[Path] = ()) -> None:
        self._path = path
        self._leave_out = leave_out

    @cached_property
    def documents(self) -> Documents:
        return read_documents(self._path, self._leave_out)

    @cached_property
    def _pages(self) -> list[Context]:
        return [piece for page in self.documents.pages for piece in _pieces(page)]

    @cached_property
    def _index(self) -> TextIndex:
        pages = tqdm(self._pages, "indexing", unit="page", delay=2, leave=False, disable=None)
        return TextIndex(page.text for page in pages)

    @cached_property
    def _by_document(self) -> dict[object, list[int]]:
        groups: dict[object, list[int]] = {}
        for number, page in enumerate(self._pages):
            groups.setdefault(page.doc_id, []).append(number)
        return groups

    def page_with(self, quote: str) -> Context | None:
        """A page on which a search could find the quote, by the rules of recall."""
        return next(self.pages_with(quote), None)

    def holds(self, quote: str) -> bool:
        """For a few quotes that were copied from the pages. They seldom need the index."""
        copied_from = (page for page in self._pages if quote in page.text)
        is_found = any(not match_evidence([quote], [page]).missing for page in copied_from)
        return is_found or self.page_with(quote) is not None

    def pages_with(self, quote: str) -> Iterator[Context]:
        """One page of each document that has the very words. Failing that, one that has enough."""
        text, seen = PlainText(quote), set()
        for number in self._index.pages_with(text.letters):
            page = self._pages[number]
            if page.doc_id not in seen and not match_evidence([quote], [page]).missing:
                seen.add(number if page.doc_id is None else page.doc_id)
                yield page
        for numbers in () if seen else self._likely_groups(text):
            chunks = [self._pages[number] for number in numbers]
            if not (matches := match_evidence([quote], chunks)).missing:
                yield chunks[matches.relevant[0]]
                return

    def _likely_groups(self, text: PlainText) -> Iterator[Collection[int]]:
        """Pages that may hold a text with gaps, most of a passage, or one that borders cut."""
        alike = self._index.best_pages(text)
        yield from ([number] for number in alike)
        yield alike
        # The ends of chunks may share too few words with it to be ranked.
        for at in alike[:1]:
            yield range(len(self._pages))[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]
        reach = _IN_DOCUMENT + len(text.words) // 20
        for name, best in {self._pages[n].doc_id: n for n in reversed(alike)}.items():
            if name is not None and len(own := self._by_document[name]) > 1:
                at = bisect_left(own, best)
                yield own[max(at - reach, 0) : at + reach + 1]

    def passage_like(self, quote: str) -> Context | None:
        return near_text(quote, (self._pages[n] for n in self._index.best_pages(PlainText(quote))))

    @cached_property
    def _name_index(self) -> NameIndex:
        return NameIndex(self.names)

    def name_like(self, id_: str) -> str | None:
        return self._name_index.near(id_)

    @cached_property
    def names(self) -> dict[str, None]:
        """Those of all files and chunks, the skipped files too."""
        pages, skipped = self.documents
        return dict.fromkeys([*(name for page in pages for name in names_of(page)), *skipped])

    @cached_property
    def _spellings(self) -> tuple[dict[str, str], dict[str, str]]:
        """Each name by its path with and without the extension, and by the endings of those."""
        paths = {
            path: name
            for name in self.names
            for path in (name, name.removesuffix(extension_of(name)))
        }
        return paths, {end: name for path, name in paths.items() for end in _endings(path)} | paths

    @cached_property
    def _names_parts(self) -> bool:
        return any("#" in name for name in self.names)

    def named(self, id_: str) -> str | None:
        """The file or chunk that an id stands for, from whichever folder its path starts."""
        paths, endings = self._spellings
        path = id_ if self._names_parts else id_.partition("#")[0]
        return endings.get(path) or next((paths[e] for e in _endings(path) if e in paths), None)
