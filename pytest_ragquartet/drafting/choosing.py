"""Chooses the passages to draft from: no boilerplate, and spread over the documents."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

from tqdm import tqdm

from pytest_ragquartet.drafting.passages import Passage
from pytest_ragquartet.hashing import digest_of_texts
from pytest_ragquartet.metrics.matching.plain_text import PlainText

T = TypeVar("T")

# In English words.
_SHORTEST = 12
# A text that this many passages repeat is a header or a footer.
_REPEATS = 3
_BOILERPLATE_FILE = re.compile(
    r"(?i)(LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CODE.OF.CONDUCT|_sidebar|_navbar|_footer"
    r"|toc|genindex|sitemap|robots|404)"
)
_BOILERPLATE_HEADING = re.compile(
    r"(?i)\W*((table of )?contents|on this page|in this (article|section|guide)|navigation|menu"
    r"|see also|related (articles|links|pages|topics)|further reading|acknowledge?ments)\W*"
)
_LICENCE = re.compile(
    r"(?i)permission is hereby granted|licensed under the apache license|spdx-license-identifier"
    r"|provided (by .{1,80} )?.as is.,? (without|and any express)|redistribution and use in source"
    r"|this program is free software|shall be included in all copies"
)
_LINK = re.compile(r"!?\[[^\[\]]*\](?:\([^()]*\)|\[[^\[\]]*\]|: \S+)|https?://\S+")
_SENTENCE_END = re.compile(r"[^\W\d][.!?](?!\S)|[\u3002\u0964]")
_WORDS_IN_A_MENU_LINE = 5


def _is_boilerplate(passage: Passage) -> bool:
    text = passage.text
    if (
        _BOILERPLATE_FILE.fullmatch(PurePosixPath(passage.source).stem)
        or _BOILERPLATE_HEADING.fullmatch(passage.heading)
        or _LICENCE.search(" ".join(text.split()))
    ):
        return True
    prose, links = _LINK.subn(" ", text)
    size = PlainText(prose).size
    if size < _SHORTEST or (links and size < PlainText(text).size / 2):
        return True
    lines = [line for line in text.splitlines() if line.strip()]
    is_table = "|" in text
    has_short_lines = size < _WORDS_IN_A_MENU_LINE * len(lines)
    return has_short_lines and not is_table and not _SENTENCE_END.search(text)


def worth_asking(passages: Sequence[Passage]) -> list[Passage]:
    """Without navigation, licences, tables of contents, scraps and repeats."""
    copies = Counter(passage.text for passage in passages)
    firsts = {passage.text: passage for passage in reversed(passages)}
    rare = [passage for text, passage in reversed(firsts.items()) if copies[text] < _REPEATS]
    shown = tqdm(rare, "Choosing", unit=" passages", delay=2, leave=False, disable=None)
    return [passage for passage in shown if not _is_boilerplate(passage)]


def spread(
    things: Iterable[T],
    source_and_text: Callable[[T], tuple[str, str]],
    covered: Counter[str],
    seed: int,
) -> list[T]:
    """In an order that always takes next from a document that has the fewest rows.

    Hashes break the ties, so that a change in one document moves little else.
    """

    def chance(text: str) -> str:
        return digest_of_texts(str(seed), text)

    by_source: defaultdict[str, list[T]] = defaultdict(list)
    for thing in sorted(things, key=lambda each: chance(source_and_text(each)[1])):
        by_source[source_and_text(thing)[0]].append(thing)
    ranked = [
        ((covered[source] + turn, chance(source)), thing)
        for source, own in by_source.items()
        for turn, thing in enumerate(own)
    ]
    return [thing for _, thing in sorted(ranked, key=lambda pair: pair[0])]
