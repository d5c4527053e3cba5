"""Finds the passages that share a query's words, ranked by BM25 in SQLite's full-text index."""

import sqlite3
import weakref
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cached_property
from itertools import pairwise

from tqdm import tqdm

from pytest_ragquartet.drafting.passages import Passage
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.metrics.matching.plain_text import words_of

# The marks (M*) are the vowels of many scripts, and must not end a word.
_TABLE = """CREATE VIRTUAL TABLE passages USING fts5(title, text, content='',
    tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'")"""
_BEST = "SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY rank, rowid LIMIT ?"
_MOST_QUERY_TERMS = 100


def search_terms(text: str) -> list[str]:
    """The words. In a script without spaces, each character and each pair of them."""
    words = words_of(text)
    if text.isascii():
        return words
    pairs = (a + b for a, b in pairwise(words) if len(a) == len(b) == 1 and min(a, b) > "\u0dff")
    return [*words, *pairs]


def _open() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    try:
        database.execute(_TABLE)
    except sqlite3.OperationalError as error:
        database.close()
        raise SetupError(
            f"This Python's SQLite cannot search text ({error}). "
            "Use a Python whose SQLite is 3.27 or later, with FTS5."
        ) from None
    return database


def stems(words: Iterable[str]) -> dict[str, str]:
    """Each word without its English ending, as the index holds it. Numbers stay as they are."""
    found = {word: word for word in words}
    plain = [word for word in found if word.isalpha()]
    with closing(_open()) as database:
        database.executemany("INSERT INTO passages(rowid, text) VALUES (?,?)", enumerate(plain))
        database.execute("CREATE VIRTUAL TABLE uses USING fts5vocab(passages, instance)")
        stemmed = database.execute("SELECT doc, term FROM uses")
        return found | {plain[number]: stem for number, stem in stemmed}


class Index:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self._database = _open()
        weakref.finalize(self, self._database.close)
        shown = tqdm(passages, "Indexing", unit=" passages", delay=2, leave=False, disable=None)
        rows = (
            (number, _spaced(f"{each.page.doc_id or ''} {each.title}"), _spaced(each.text))
            for number, each in enumerate(shown)
        )
        self._database.executemany("INSERT INTO passages(rowid, title, text) VALUES (?,?,?)", rows)

    @cached_property
    def stems(self) -> frozenset[str]:
        """Those of all the words in the passages."""
        self._database.execute("CREATE VIRTUAL TABLE terms USING fts5vocab(passages, row)")
        return frozenset(term for (term,) in self._database.execute("SELECT term FROM terms"))

    def search(self, query: str, limit: int = 10) -> list[Passage]:
        """The best first. Headings and the file's name count as words of a passage."""
        terms = list(dict.fromkeys(search_terms(query)))[:_MOST_QUERY_TERMS]
        if not terms:
            return []
        found = self._database.execute(_BEST, (" OR ".join(f'"{t}"' for t in terms), limit))
        return [self.passages[number] for (number,) in found]


def _spaced(text: str) -> str:
    return " ".join(search_terms(text))
