"""The team's documents, read when first needed and searched through an index."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from math import log
from pathlib import Path

from pytest_ragquartet.documents import Documents, read_documents
from pytest_ragquartet.metrics.matching.evidence import match_evidence
from pytest_ragquartet.metrics.matching.near import extension_of, near_text
from pytest_ragquartet.metrics.matching.plain_text import PlainText
from pytest_ragquartet.model import Context

# How many of the best pages are read closely.
_CANDIDATES = 12
_NEIGHBOURS = 3
# Long pages are indexed in parts, or they would have the words of every label.
_PART_WORDS = 200


class _Index:
    def __init__(self, pages: Collection[Context]) -> None:
        self.letters: list[str] = []
        self._page_of_part: list[int] = []
        self._parts_with: defaultdict[str, list[int]] = defaultdict(list)
        for number, page in enumerate(pages):
            text = PlainText(page.text)
            self.letters.append(text.letters)
            for start in range(0, len(text.words), _PART_WORDS):
                part = len(self._page_of_part)
                self._page_of_part.append(number)
                for word in set(text.words[start : start + _PART_WORDS]):
                    self._parts_with[word].append(part)

    def best_pages(self, text: PlainText) -> list[int]:
        """By the words that they share with the text. A rare word counts for more."""
        scores: defaultdict[int, float] = defaultdict(float)
        for word in dict.fromkeys(text.words):
            parts = self._parts_with.get(word, ())
            weight = log(1 + len(self._page_of_part) / (len(parts) or 1))
            for part in parts:
                scores[part] += weight
        best = Counter(scores).most_common(_CANDIDATES)
        return list(dict.fromkeys(self._page_of_part[part] for part, _ in best))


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
    def _index(self) -> _Index:
        return _Index(self.documents.pages)

    @cached_property
    def _by_document(self) -> dict[object, list[Context]]:
        groups: dict[object, list[Context]] = {}
        for page in self.documents.pages:
            groups.setdefault(page.doc_id, []).append(page)
        return groups

    def _pages_like(self, text: str) -> list[Context]:
        return [self.documents.pages[n] for n in self._index.best_pages(PlainText(text))]

    def page_with(self, quote: str) -> Context | None:
        """A page on which a search could find the quote, by the rules of recall."""
        pages, letters = self.documents.pages, PlainText(quote).letters
        # The ranking may leave out the page of a quote that has only common words.
        exact = (pages[n] for n, text in enumerate(self._index.letters) if letters in text)
        alike = self._pages_like(quote)
        for group in (alike, exact):
            for page in group:
                if not match_evidence([quote], [page]).missing:
                    return page
        # It may lie across the borders of chunks, whose ends share too few words to be ranked.
        best = self._index.best_pages(PlainText(quote))[:1]
        beside = (pages[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1] for at in best)
        whole = {page.doc_id for page in alike if page.doc_id is not None}
        for chunks in (
            alike,
            *beside,
            *(self._by_document[name] for name in sorted(whole, key=str)),
        ):
            if len(chunks) > 1 and not (matches := match_evidence([quote], chunks)).missing:
                return chunks[matches.relevant[0]]
        return None

    def passage_like(self, quote: str) -> Context | None:
        return near_text(quote, self._pages_like(quote))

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
