"""Reads the team's documents: a folder or a file of Markdown, text, HTML, PDF or JSON Lines."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from pytest_ragquartet.chunk_keys import DOC_ID_KEYS, ID_KEYS, METADATA_KEYS, ORIGIN_KEYS, TEXT_KEYS
from pytest_ragquartet.model import Context, canonical_id
from pytest_ragquartet.text import listing

_TEXT = (".md", ".mdx", ".markdown", ".txt", ".text", ".rst")
_HTML = (".html", ".htm")
_CHUNKS = (".jsonl", ".ndjson")
PDF = ".pdf"
PROSE = (*_TEXT, *_HTML, PDF)
# Files that hold no prose, so nothing is lost by leaving them out.
_ASSETS = (
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".mp3", ".mp4"),
    *(".css", ".js", ".map", ".woff", ".woff2", ".ttf", ".pyc"),
)
_INSIDE_WORDS = {"a", "b", "i", "u", "em", "strong", "code", "span", "mark", "small", "abbr"}
# These start a new line, so that 10<sup>2</sup> is not read as 102.
_INSIDE_PARAGRAPHS = {
    *("br", "wbr", "img", "sub", "sup", "kbd", "samp", "tt", "var", "cite", "dfn", "q", "time"),
    *("s", "del", "ins", "font", "big", "acronym", "bdi", "label", "td", "th"),
}
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# A FAQ's questions. Each becomes a heading under the last real one.
_QUESTIONS = ("summary", "dt")
# What site generators put after a heading, as a link to it.
_LINK_MARKS = " \u00b6\uf0c1"
# As a share of the longest line on a PDF's page.
_FULL_LINE = 0.8
_FOR_SCANS = "if it is a scan, add text with OCR, such as ocrmypdf"


class Documents(NamedTuple):
    # A file is one page, and its `doc_id` is its path in the folder. A chunk is a page too.
    pages: list[Context]
    # Why a file, or some of it, was not read, by its path in the folder.
    skipped: dict[str, str]


def read_documents(path: Path, leave_out: Collection[Path] = ()) -> Documents:
    found = Documents([], {})
    root, unwanted = path if path.is_dir() else path.parent, {each.resolve() for each in leave_out}
    files = list(files_in(path))
    for file in tqdm(files, "reading", unit="file", delay=2, leave=False, disable=None):
        if file.suffix.lower() in _ASSETS or file.resolve() in unwanted:
            continue
        name = file.relative_to(root).as_posix()
        try:
            _read(file, name, found)
        except OSError as error:
            found.skipped[name] = error.strerror or "it cannot be opened"
        except UnicodeError:
            found.skipped[name] = "not UTF-8 text: save it as UTF-8"
        except ValueError as error:
            found.skipped[name] = str(error)
    return found


def files_in(path: Path) -> Iterator[Path]:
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


def _read(file: Path, name: str, found: Documents) -> None:
    suffix = file.suffix.lower()
    if suffix not in (*PROSE, *_CHUNKS):
        raise ValueError("not Markdown, text, HTML, PDF or JSON Lines")
    if not file.is_file():
        raise ValueError("not a file")
    text, scans = _pdf_text(file) if suffix == PDF else (file.read_text("utf-8-sig"), [])
    if scans:
        found.skipped[name] = f"no text on page {listing(scans, 3)}: {_FOR_SCANS}"
    if suffix in _CHUNKS:
        lines = enumerate(text.split("\n"), 1)
        found.pages.extend([_chunk(line, number) for number, line in lines if line.strip()])
    else:
        found.pages.append(Context(_html_text(text) if suffix in _HTML else text, doc_id=name))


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


class _TextOfHtml:
    """Takes lxml's events. It adds only marks, and no word or number that could hide a quote."""

    def __init__(self) -> None:
        self._paragraphs: list[str] = []
        self._parts: list[str] = []
        self._open: list[str] = []
        # Inside a heading or `pre`, all is one paragraph. This is the depth of that element.
        self._whole_from = 0
        self._level = 1

    def start(self, tag: str, attributes: object) -> None:
        self._open.append(tag)
        self._border(tag)
        if not self._whole_from and tag in (*_HEADINGS, *_QUESTIONS, "pre"):
            self._whole_from = len(self._open)

    def end(self, tag: str) -> None:
        if self._whole_from == len(self._open):
            self._whole_from = 0
            self._end_paragraph(tag)
        self._border(tag)
        del self._open[-1:]

    def data(self, text: str) -> None:
        if self._open[-1:] not in (["script"], ["style"]):
            self._parts.append(text)

    def close(self) -> str:
        self._end_paragraph()
        return "\n\n".join(self._paragraphs)

    def _border(self, tag: str) -> None:
        if tag in _INSIDE_WORDS:
            return
        if tag in _INSIDE_PARAGRAPHS or self._whole_from:
            self._parts.append("\n")
        else:
            self._end_paragraph()

    def _end_paragraph(self, tag: str = "p") -> None:
        text, self._parts = "".join(self._parts), []
        if not (lines := [" ".join(line.split()) for line in text.split("\n") if line.strip()]):
            return
        if tag == "pre":
            text = "```\n" + text.strip("\n") + "\n```"
        elif tag == "p":
            text = "\n".join(f"\\{line}" if line[0] == "#" else line for line in lines)
        else:
            self._level = int(tag[1]) if tag in _HEADINGS else self._level
            level = min(self._level + (tag in _QUESTIONS), len(_HEADINGS))
            text = f"{'#' * level} {' '.join(lines).rstrip(_LINK_MARKS)}"
        self._paragraphs.append(text)


def _html_text(html: str) -> str:
    from lxml import etree

    reader: Any = _TextOfHtml()
    # Without `huge_tree`, it stops at a long text or in deeply nested tags.
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
    try:
        return str(etree.fromstring(html.encode(), parser)) if html.strip() else ""
    except etree.LxmlError as error:
        raise ValueError(f"broken HTML: {error}") from None


def _pdf_text(file: Path) -> tuple[str, list[str]]:
    """The text, and the numbers of the pages that have only pictures."""
    try:
        import pypdfium2 as pdfium
    except ImportError:
        raise ValueError("needs an extra: pip install 'pytest-ragquartet[pdf]'") from None
    texts, scans = [], []
    try:
        with closing(pdfium.PdfDocument(file.read_bytes())) as document:
            for number, page in enumerate(document, 1):
                if text := page.get_textpage().get_text_range().strip():
                    texts.append(_in_paragraphs(text))
                elif any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                    scans.append(str(number))
                page.close()
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise ValueError("encrypted: save a copy without the password") from None
        raise ValueError("a broken PDF: export or download it again") from None
    if not texts:
        raise ValueError(f"no text: {_FOR_SCANS}")
    return "\n\n".join(texts), scans


def _in_paragraphs(page: str) -> str:
    """A PDF has only lines. A short one ends a paragraph, unless a sentence goes on after it."""
    # PDFium puts U+FFFE where a word was split at the end of a line.
    lines = page.replace("\ufffe", "").splitlines()
    full = _FULL_LINE * max(map(len, re.split("[\n\ufffe]", page)))
    return "".join(
        line + ("\n\n" if len(line) < full and not after[:1].islower() else "\n")
        for line, after in pairwise([*lines, ""])
    ).rstrip()
