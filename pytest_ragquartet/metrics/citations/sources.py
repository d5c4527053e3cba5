"""Finds the retrieved passages that a citation names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

from pytest_ragquartet.chunk_keys import DOC_ID_KEYS, ID_KEYS, ORIGIN_KEYS
from pytest_ragquartet.model import Context, canonical_id

# Positions among the contexts. Empty for a source that was not retrieved, and None if we
# cannot tell what is meant.
Target = frozenset[int] | None
NOT_RETRIEVED: Target = frozenset()

EXTENSION = r"\.(?:mdx?|txt|pdf|html?|docx?|rst|pptx?|xlsx?|csv)\b"
_FILE = re.compile(rf"{EXTENSION}$")
_URL_START = re.compile(r"^https?://(?:www\.)?")
_TOKEN = re.compile(r"[^\s<>()\[\],;\"'`*]+")
_NAME_KEYS = (*ID_KEYS, *DOC_ID_KEYS, *ORIGIN_KEYS, "url", "title")
_QUOTE_KEYS = ("cited_text", "quote", "snippet", "text", "page_content")
_SHORTEST_QUOTE = 15


@dataclass(frozen=True)
class Mark:
    """One citation. If it has a `number`, what it points at depends on the numbering."""

    shown: str
    number: int | None = None
    target: Target = None


@lru_cache(maxsize=256)
def _plain(name: str) -> str:
    return _URL_START.sub("", unquote(name).strip(" <>*`\"'").casefold().replace("\\", "/"))


@lru_cache(maxsize=256)
def _document(name: str) -> str:
    """Without the place in the document, such as `#top` or `, page 3`."""
    return re.sub(r"#.*|,? (?:pp?\.|pages?) ?[\d-]+$", "", _plain(name)).strip("./")


def _kind(name: str) -> str:
    """Names of one kind can be compared: addresses, files, or ids such as `faq-3` and `faq-9`."""
    if _URL_START.match(name):
        return "an address"
    if _FILE.search(_document(name)):
        return "a file"
    return re.sub(r"\b[\da-f]{8}[\da-f-]*\b|\d+", "0", _plain(name))


class Sources:
    def __init__(self, contexts: Sequence[Context]) -> None:
        self.contexts = contexts
        self._names = [
            (position, str(name))
            for position, chunk in enumerate(contexts)
            for name in (chunk.id, chunk.doc_id)
            if name is not None
        ]

    def named(self, name: str) -> frozenset[int]:
        """The chunks with this id, or else those of the document with this name."""
        plain, document = _plain(name), _document(name)
        if exact := frozenset(n for n, own in self._names if _plain(own) == plain):
            return exact
        # `faq#9` is another chunk than `faq#1`, though their document is the same.
        if not document or (re.search(r"#\d+$", name) and self._has_numbered_parts()):
            return frozenset()

        def is_same(own: str) -> bool:
            shorter, longer = sorted((own, document), key=len)
            is_path = "/" in shorter or _FILE.search(shorter)
            return own == document or bool(is_path and longer.endswith(f"/{shorter}"))

        return frozenset(n for n, own in self._names if is_same(_document(own)))

    def _has_numbered_parts(self) -> bool:
        return any(re.search(r"#\d+$", own) for _, own in self._names)

    def has_names_like(self, name: str) -> bool:
        return _kind(name) in {_kind(own) for _, own in self._names}

    def quoting(self, text: str) -> frozenset[int]:
        return frozenset(n for n, chunk in enumerate(self.contexts) if text in chunk.text)

    def described_by(self, text: str) -> Target:
        """For words that are known to name a source, such as a line of a source list."""
        text = text.strip(" .")
        # A plain word in a title is no id: "Old returns policy" is not the chunk "returns".
        tokens = [each.strip(".:") for each in _TOKEN.findall(text)]
        names = [text, *(each for each in tokens if not (each.isalpha() or each.isdigit()))]
        if found := next(filter(None, map(self.named, names)), None):
            return found
        if any(map(self.has_names_like, names)):
            return NOT_RETRIEVED
        quote = text.strip('"')
        return (len(quote) >= _SHORTEST_QUOTE and self.quoting(quote)) or None

    def mark_of(self, entry: object) -> Mark:
        """Reads an entry of the `citations` field: a number, a name or a record."""
        if (name := canonical_id(entry)) is not None:
            if re.fullmatch(r"\[?\d{1,9}\]?", name):
                return Mark(f"[{name.strip('[]')}]", int(name.strip("[]")))
            return Mark(name, target=self.described_by(name))
        fields = entry if isinstance(entry, Mapping) else getattr(entry, "__dict__", {})
        names = list(filter(None, (canonical_id(fields.get(key)) for key in _NAME_KEYS)))
        quotes = [text for key in _QUOTE_KEYS if isinstance(text := fields.get(key), str)]
        # A number here may be the citation's own, so it never proves that a source is missing.
        targets = [
            (self.named(each) or None) if each.isdigit() else self.described_by(each)
            for each in names
        ]
        targets += [self.quoting(each) or None for each in quotes if len(each) >= _SHORTEST_QUOTE]
        missing = NOT_RETRIEVED if NOT_RETRIEVED in targets else None
        shown = next(iter([*names, *quotes]), 'an entry of "citations"')
        return Mark(shown, target=next(filter(None, targets), missing))
