"""Refuses a row that would have no label, while a column that looks like one is not read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from pytest_ragquartet.golden.aliases import LABELS, UNANSWERABLE, words_of
from pytest_ragquartet.golden.fields_setting import NONE, FieldMapping
from pytest_ragquartet.golden.mapping.columns import Layout, setting_line
from pytest_ragquartet.golden.mapping.contents import is_empty, parse_grade
from pytest_ragquartet.golden.raw import Fault, Fields, RawRow

# `convert` puts this before the name of a column that must stay metadata.
SET_ASIDE = "original_"
_WANTED = re.compile(
    r"\b(expect(ed|s)?|gold(en)?|ground ?truths?|gt|relevant|correct|ideal|ref|references?"
    r"|supporting|evidence|target|positives?|required|should)\b"
)
# A column with such a name describes a label, and is not one.
_DESCRIBES = re.compile(r"\b(count|num|length|len|score|type|format|language|tokens|min|max)\b")
# The field that a word in the name points to. The first match counts.
_FIELD_BY_WORD = {
    UNANSWERABLE: r"unanswerable|refus\w+|abst[ae]\w+|declin\w+",
    "answerable": "answerable|answered",
    "reference": "answer|response|output|reply|fact",
    "evidence": "passage|quote|snippet|excerpt|context|text|span|sentence|phrase|evidence",
    "relevant_ids": "source|doc|document|file|filename|page|section|chunk|article|paragraph|url"
    "|link|id|citation|title|heading|path|clause",
}


@lru_cache(maxsize=4096)
def _likely_field(column: str) -> str | None:
    name = " ".join(words_of(column))
    if column.startswith((SET_ASIDE, "__")) or _DESCRIBES.search(name) or not _WANTED.search(name):
        return None
    for field, words in _FIELD_BY_WORD.items():
        if re.search(rf"\b({words})s?\d*\b", name):
            return field
    is_bare = not re.sub(r"\bv?\d+\b", "", _WANTED.sub("", name)).strip()
    return "reference" if is_bare else None


def unread_labels(
    cells: Fields, fields: Fields, unread: Iterable[str], field_map: FieldMapping
) -> dict[str, str]:
    """Each of the `unread` columns that may be the row's only label, with its likely field."""
    has_label = any(map(fields.get, LABELS)) or fields.get("answerable") is False
    if has_label or not field_map.unread.isdisjoint(LABELS):
        return {}
    found = {}
    for column in unread:
        field, value = _likely_field(column), cells[column]
        if field and field not in (*field_map.columns, *field_map.unread) and not is_empty(value):
            # A yes or a no, as under "correct", is a verdict on an earlier run.
            is_verdict = parse_grade(value) in (0, 1) and field == "reference"
            found.update({} if is_verdict else {column: field})
    return found


def unread_label_faults(
    rows: Sequence[RawRow],
    converted: Sequence[Fields],
    layouts: Sequence[Layout],
    field_map: FieldMapping,
) -> Iterator[Fault]:
    """One fault for each such column, at its first row."""
    firsts: dict[str, tuple[int, str]] = {}
    for row, fields, layout in zip(rows, converted, layouts, strict=True):
        for column, field in unread_labels(row.fields, fields, layout.metadata, field_map).items():
            firsts.setdefault(column, (row.line, field))
    for column, (line, field) in firsts.items():
        yield Fault(
            line,
            f'"{column}" looks like a label, but is not read, and the row has no other. In the '
            f"settings, write {setting_line(field, column)} to read it, or "
            f"{setting_line(field, NONE)} not to.",
        )
