"""Reads the team's documents: a folder or a file of Markdown, text, HTML or JSON Lines chunks."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, NamedTuple

from pytest_ragquartet.chunk_keys import DOC_ID_KEYS, ID_KEYS, METADATA_KEYS, ORIGIN_KEYS, TEXT_KEYS
from pytest_ragquartet.model import Context, canonical_id

_TEXT = (".md", ".mdx", ".markdown", ".txt", ".text", ".rst")
_HTML = (".html", ".htm")
_CHUNKS = (".jsonl", ".ndjson")
# Files that hold no prose, so nothing is lost by leaving them out.
_ASSETS = (
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".mp3", ".mp4"),
    *(".css", ".js", ".map", ".woff", ".woff2", ".ttf", ".pyc"),
)
_INLINE_TAGS = ("a", "b", "i", "u", "em", "strong", "code", "span", "mark", "small", "abbr")


class Documents(NamedTuple):
    # A file is one page, and its `doc_id` is its path in the folder. A chunk is a page too.
    pages: list[Context]
    # Why each of the other files was not read, by its path in the folder.
    skipped: dict[str, str]


def read_documents(path: Path, leave_out: Collection[Path] = ()) -> Documents:
    found = Documents([], {})
    root, unwanted = path if path.is_dir() else path.parent, {each.resolve() for each in leave_out}
    for file in _files(path):
        if file.suffix.lower() in _ASSETS or file.resolve() in unwanted:
            continue
        name = file.relative_to(root).as_posix()
        try:
            found.pages.extend(_pages(file, name))
        except OSError as error:
            found.skipped[name] = error.strerror or "it cannot be opened"
        except UnicodeError:
            found.skipped[name] = "not UTF-8 text"
        except ValueError as error:
            found.skipped[name] = str(error)
    return found


def _files(path: Path) -> Iterator[Path]:
    """In a fixed order, through links, and without hidden files."""
    if not path.is_dir():
        yield path
    seen = set()
    for folder, folders, names in os.walk(path, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _pages(file: Path, name: str) -> list[Context]:
    suffix = file.suffix.lower()
    if suffix not in (*_TEXT, *_HTML, *_CHUNKS):
        raise ValueError("not Markdown, text, HTML or JSON Lines")
    if not file.is_file():
        raise ValueError("not a file")
    text = file.read_text("utf-8-sig")
    if suffix in _CHUNKS:
        lines = enumerate(text.split("\n"), 1)
        return [_chunk(line, number) for number, line in lines if line.strip()]
    return [Context(_visible_text(text) if suffix in _HTML else text, doc_id=name)]


def _chunk(line: str, number: int) -> Context:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError(f"line {number} is not JSON") from None
    fields = fields if isinstance(fields, dict) else {"text": fields}
    texts = [fields[key] for key in (*TEXT_KEYS, "contents") if isinstance(fields.get(key), str)]
    if not texts:
        raise ValueError(f'line {number} has no "text"')
    for key in METADATA_KEYS:
        if isinstance(fields.get(key), dict):
            fields = fields[key] | fields
    origins = (*DOC_ID_KEYS, *ORIGIN_KEYS)
    return Context(texts[0], _first_id(fields, (*ID_KEYS, "_id")), _first_id(fields, origins))


def _first_id(fields: Mapping[str, Any], keys: Collection[str]) -> str | None:
    return next(filter(None, (canonical_id(fields.get(key)) for key in keys)), None)


class _TextOfHtml(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_code = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._is_code = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._is_code = False
        if tag not in _INLINE_TAGS:
            self.parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        if not self._is_code:
            self.parts.append(data)


def _visible_text(html: str) -> str:
    parser = _TextOfHtml()
    try:
        parser.feed(html)
        parser.close()
    except AssertionError:
        # Older Pythons raise it on a broken declaration.
        raise ValueError("broken HTML") from None
    return "".join(parser.parts)
