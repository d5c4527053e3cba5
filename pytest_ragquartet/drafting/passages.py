"""Cuts pages into passages: pieces of one section that are small enough to show to a judge."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from pytest_ragquartet.model import Context
from pytest_ragquartet.tasks.parts import byte_count

# About 250 English words. Bytes measure scripts without spaces more fairly than words do.
MOST_BYTES = 1600

_FRONT_MATTER = re.compile(r"---\r?\n[\w-]+:.*?\n---\r?\n", re.DOTALL)
_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"([=~^*+-])\1{2,}")
_ANCHOR = re.compile(r"\{ ?#[^{}]*\}$")
_LONGEST_HEADING = 200
# Where a text may be cut, from the best place to the worst. A sentence comes before a line,
# because the lines of a PDF end anywhere.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"\n[ \t\r]*\n|\f",
        r"\n(?=[ \t]{0,12}(?:[-*+|\u2022]|\d+[.)]) )",
        r"(?<=\D[.!?\u061f\u0964])\s+(?![\sa-z])|[\u3002\uff01\uff1f]",
        r"\n",
        r"\s+|[\u3001\uff0c]",
        r"(?s).",
    )
]


@dataclass(frozen=True)
class Passage:
    """`text` is in the page's text, character for character."""

    text: str
    page: Context
    # The headings above it, from the page's title down to its own section.
    headings: tuple[str, ...] = ()

    @property
    def heading(self) -> str:
        return self.headings[-1] if self.headings else ""

    @property
    def title(self) -> str:
        """All its headings in one line."""
        return " > ".join(self.headings)

    @property
    def source(self) -> str:
        """The name of its file, or else the id of its chunk. Empty if it has neither."""
        return str(self.page.doc_id or self.page.id or "")


def cut_passages(pages: Iterable[Context], most_bytes: int = MOST_BYTES) -> list[Passage]:
    """In the order of the pages. Headings and front matter are in no passage's text."""
    return [
        Passage(piece.strip(), page, headings)
        for page in pages
        for headings, section in _sections(page.text)
        for piece in _pieces(section.strip(), most_bytes)
        if any(map(str.isalnum, piece))
    ]


def _sections(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
    above: dict[int, str] = {}
    body: list[str] = []
    underlines = ["=", "-"]
    fence = ""
    for line in text.splitlines(keepends=True):
        level, bare = 0, line.rstrip()
        if fence:
            fence = "" if bare.lstrip().startswith(fence) else fence
        elif _UNDERLINE.fullmatch(bare) and _ends_with_title(body):
            underlines += [] if bare[0] in underlines else [bare[0]]
            level, heading = underlines.index(bare[0]) + 1, body.pop()
        elif opening := _FENCE.match(bare):
            fence = opening[1]
        elif len(bare) <= _LONGEST_HEADING and (found := _HASHES.fullmatch(bare)):
            level, heading = len(found[1]), _ANCHOR.sub("", found[2]).removesuffix(f" {found[1]}")
        if not level:
            body.append(line)
            continue
        yield tuple(above.values()), "".join(body)
        above = {depth: name for depth, name in above.items() if depth < level}
        above[level], body = heading.strip(), []
    yield tuple(above.values()), "".join(body)


def _ends_with_title(lines: list[str]) -> bool:
    """Whether the last line is short and stands alone, so that an underline makes it a heading."""
    before, last = (line.strip() for line in ["", "", *lines[-2:]][-2:])
    stands_alone = not before or _UNDERLINE.fullmatch(before) is not None
    return stands_alone and 0 < len(last) <= _LONGEST_HEADING


def _pieces(text: str, most_bytes: int, level: int = 0) -> Iterator[str]:
    """Pieces of about equal size, so that the last one is no scrap."""
    total = byte_count(text)
    if total <= most_bytes or level == len(_BREAKS):
        yield text
        return
    even = total / -(-total // most_bytes)
    cuts = [0, *(found.end() for found in _BREAKS[level].finditer(text)), len(text)]
    start = size = 0
    for at, end in pairwise(cuts):
        more = byte_count(text[at:end])
        is_full = size >= even or size + more > most_bytes
        # A short opening stays with a long part, which is cut anyway.
        if size and is_full and (more <= most_bytes or size >= even / 2):
            yield from _pieces(text[start:at], most_bytes, level + 1)
            start, size = at, 0
        size += more
    yield from _pieces(text[start:], most_bytes, level + 1)
