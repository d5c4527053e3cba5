"""Keyword search. It knows no synonyms, so "stolen" does not find the page about theft."""

import math
import re
from collections import Counter

from helpdesk.pages import Page

COMMON_WORDS = """
    a an and are at be can do does for from get have how i if in is it long many much my need of
    on or should the to was we what when where which will with you your
"""
STOP_WORDS = frozenset(COMMON_WORDS.split())


def keywords(text: str) -> set[str]:
    words = set(re.findall(r"\w+", text.lower())) - STOP_WORDS
    return {word.removesuffix("s") for word in words}


class Index:
    def __init__(self, pages: list[Page], titles_only: bool = False) -> None:
        self.keywords = {
            page: keywords(page.title if titles_only else f"{page.title} {page.text}")
            for page in pages
        }
        pages_with = Counter(word for words in self.keywords.values() for word in words)
        self.rarity = {word: math.log(len(pages) / count) for word, count in pages_with.items()}

    def search(self, question: str, limit: int = 2) -> list[Page]:
        asked = keywords(question)
        scores = {
            page: math.fsum(self.rarity[word] for word in asked & words)
            for page, words in self.keywords.items()
        }
        ranked = sorted(scores, key=lambda page: -scores[page])
        return [page for page in ranked[:limit] if scores[page] > 0]
