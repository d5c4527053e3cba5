"""Turns the prose, Markdown, JSON or tables of an answer or a passage into plain sentences."""

import json
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import sentencex

from pytest_ragquartet.text import well_formed

# In characters. A window is what a model is shown at once: about 110 words.
WINDOW = 700
_PIECE = WINDOW // 2
# A shorter line was ended by its writer, not wrapped by an editor.
_WRAPPED_LINE = 60

_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SOURCE = r"(?:source|passage|doc|document|context|chunk|ref)s?"
_PLAIN = [
    (re.compile(pattern, re.IGNORECASE | re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"^ *```.*$|^[ |:=*_-]{3,}$|^ *> ", ""),
        (r"\[([^][\n]+)\]\([^()\s]+\)", r"\1"),
        # What is left of a link that a chunk's border has cut.
        (r"\]\(https?:[^()\s]+\)", ""),
        # Citation marks: [1], [2, 3], (passage 2), [source: returns], and [an-id] at the end.
        (r" ?\[\^?\d{1,2}(?:[,-] ?\d{1,2})*\]| ?\u3010[^\u3011\n]{0,60}\u3011", ""),
        (rf" ?[(\[](?:see |from )?{_SOURCE}(?: ?#?\d|:)[^][()\n]{{0,80}}[)\]]", ""),
        (r"(?: ?\[[\w./#:-]{1,60}\])+(?=\.|$)|(?<=\.) \[[\w./#:-]{1,60}\]", ""),
        (r"^ *\*\*([^*\n]+?):?\*\*:? *$(?=\n+ *(?:[-*] |1\. ))", r"\1:"),
        (r"\*\*|(?<!\w)\*(?=\w)|(?<=\w)\*(?!\w)", ""),
        # Undo the spacing of tokenised corpora, which the models were not trained on.
        (r"`` ?| ?''", '"'),
        (r" (?=[,.;:!?%)](?:\s|$)|'s\b|n't\b)|(?<=[($]) ", ""),
    ]
]
_ITEM = re.compile(r"(?:[-*+\u2022]|\d{1,2}[.)]|step \d+[:.]) +", re.IGNORECASE)
_INLINE_ITEM = re.compile(r"(?<!\S)(\d{1,2})[.)] (?=[A-Z\"])")
_INITIAL = re.compile(r"[A-Z]\.")
# The splitter takes this month for an abbreviation.
_AFTER_MAY = re.compile(r"(?<=\bMay\.) (?=[A-Z])")
_HEADING = re.compile(r"#{1,6} +")
_FENCED = re.compile(r"^ *```.*\n((?s:.*?))^ *``` *$", re.MULTILINE)
_CODE_LINE = re.compile(r"`[^`]+`")

_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_TABLE = re.compile(
    r"^(?=.*?\|)(.*+)\n *\|? *:?-+:? *\|[ |:-]*\n((?:(?=.*?\|).*+\n?)+)", re.MULTILINE
)
# A longer string is prose, which reads better without a label.
_PROSE = 120


@dataclass(frozen=True)
class Sentence:
    """`lead_in` is the line that introduces the list which this sentence is an item of."""

    text: str
    lead_in: str = ""
    is_item: bool = False
    is_heading: bool = False

    @property
    def in_full(self) -> str:
        return f"{self.lead_in} {self.text}".lstrip()


def plain(text: str) -> str:
    """The text without markup and citation marks. Code stays between backticks."""
    text = _FENCED.sub(_code_lines, text)
    text = unicodedata.normalize("NFC", well_formed(text)).translate(_QUOTES)
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    for pattern, replacement in _PLAIN:
        text = pattern.sub(replacement, text)
    return text


def _code_lines(block: re.Match[str]) -> str:
    lines = (line.replace("`", "").strip() for line in block[1].splitlines())
    # A comment is prose, which an answer may word as it likes.
    return "".join(
        f"\n{line.lstrip('#/ ')}\n" if line.startswith(("# ", "// ")) else f"\n`{line}`\n"
        for line in lines
        if line
    )


def _unfolded(line: str) -> list[str]:
    """A numbered list that runs on in one line, with each item on a line of its own."""
    starts = [0]
    for marker in _INLINE_ITEM.finditer(line):
        if int(marker[1]) == len(starts):
            starts.append(marker.start())
    if len(starts) <= 2:
        return [line]
    return [line[start:end] for start, end in pairwise([*starts, len(line)]) if start < end]


def _blocks(text: str) -> list[str]:
    """The paragraphs, headings and list items, each on one line."""
    blocks: list[str] = []
    previous = ""
    lines = plain(spelled_out(text)).splitlines()
    for line in (part.strip() for each in lines for part in _unfolded(each)):
        starts_block = _ITEM.match(line) or _HEADING.match(line) or line.startswith("|")
        ends_block = not previous or previous.endswith(":") or _HEADING.match(previous)
        runs_on = line[:1].islower() or len(previous) >= _WRAPPED_LINE
        if line and runs_on and not starts_block and not ends_block:
            blocks[-1] += f" {line}"
        elif line:
            blocks.append(line)
        previous = line
    return blocks


def split(text: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    lead_in = ""
    for block in _blocks(text):
        if block == "1." and sentences:  # A list that was cut off.
            continue
        item, heading = _ITEM.match(block), _HEADING.match(block)
        marker = item or heading
        body = block[marker.end() :] if marker else block
        if not item:
            lead_in = ""
        elif sentences and sentences[-1].text.endswith(":"):
            lead_in = sentences.pop().text
        for place, part in enumerate(_segments(body)):
            opens_item = bool(item) and place == 0
            sentences.append(
                Sentence(part, lead_in if opens_item else "", opens_item, bool(heading))
            )
    return sentences


def _segments(paragraph: str) -> list[str]:
    """A number left alone is a list's marker, unless it is all that the paragraph says."""
    found: list[str] = []
    is_code = _CODE_LINE.fullmatch(paragraph)
    for part in [paragraph] if is_code else sentencex.segment("en", paragraph):
        # The splitter cuts "Non-U.S." after its first dot.
        if found and _INITIAL.fullmatch(found[-1][-2:]) and _INITIAL.match(part):
            found[-1] += part
        else:
            found += [part] if is_code else _AFTER_MAY.split(part)
    found = [part.strip() for part in found if re.search(r"\w", part)]
    return found[:1] + [part for part in found[1:] if not _ITEM.fullmatch(f"{part} ")]


def pieces(sentences: Iterable[str]) -> list[str]:
    """The sentences, with each one that is longer than a window cut into several."""
    return [
        piece
        for sentence in sentences
        for piece in (textwrap.wrap(sentence, _PIECE) if len(sentence) > WINDOW else [sentence])
    ]


def windows(sentences: Iterable[str]) -> Iterator[str]:
    """All of the text, a window at a time."""
    window = ""
    for piece in pieces(sentences):
        if window and len(window) + len(piece) > WINDOW:
            yield window
            window = ""
        window = f"{window} {piece}".lstrip()
    if window:
        yield window


def spelled_out(text: str) -> str:
    """The text unchanged, unless it is JSON or holds a Markdown table."""
    if text.lstrip().startswith(("{", "[")):
        for documents in ([text], filter(str.strip, text.splitlines())):
            try:
                return "\n\n".join(_lines([json.loads(each) for each in documents], ()))
            except (ValueError, RecursionError):
                continue
    return _TABLE.sub(_rows, text) if "|" in text else text


def _lines(value: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lines(inner, (*path, _WORD_BREAK.sub(" ", key)))
    elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        for inner in value:
            yield from _lines(inner, path)
    elif isinstance(value, str) and len(value) > _PROSE:
        yield value
    elif value not in (None, "", []):
        label = " ".join(path[-2:])
        yield f"{label}: {_shown(value)}." if label else _shown(value)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(_shown(each) for each in value if each is not None)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value).rstrip(".")


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]


def _rows(table: re.Match[str]) -> str:
    names = _cells(table[1])
    rows = []
    for row in table[2].splitlines():
        cells = _cells(row)
        named = zip(names + [""] * len(cells), cells, strict=False)
        rows.append(", ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell))
    return "".join(f"\n{row.rstrip('.')}.\n" for row in rows) + "\n"
