"""Rewrites a file's rows in our fields, and keeps count of what the user should be told."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.aliases import CONTEXT_IDS, GRADE, MESSAGES, UNANSWERABLE
from pytest_ragquartet.golden.mapping.columns import Columns, Layout
from pytest_ragquartet.golden.mapping.contents import alternating, text_of
from pytest_ragquartet.golden.mapping.conversion import Column
from pytest_ragquartet.golden.mapping.grades import apply_grade
from pytest_ragquartet.golden.raw import RawRow, Unreadable
from pytest_ragquartet.golden.readers.tables import UNNAMED
from pytest_ragquartet.text import counted

Fields = dict[str, Any]


class Translator:
    def __init__(self, columns: Columns, options: FieldMapping, *, is_typed: bool) -> None:
        self._line = 0
        self._said_of_row: set[tuple[str, str]] = set()
        self._notes: dict[tuple[str, str], list[int]] = {}
        self._readers = {
            (name, role): Column(
                name,
                role,
                partial(columns.values, name),
                options,
                partial(self._note, name),
                is_typed=is_typed,
            )
            for name, role in columns.used()
            if not (columns.are_ours and name == role)
        }

    def _note(self, column: str, text: str) -> None:
        if (column, text) not in self._said_of_row:
            self._said_of_row.add((column, text))
            self._notes.setdefault((column, text), []).append(self._line)

    def notes(self) -> Iterator[str]:
        for (column, text), lines in self._notes.items():
            yield f"{column}, in {counted(len(lines), 'row')} from line {lines[0]}: {text}"

    def translate(self, row: RawRow, layout: Layout) -> tuple[Fields, list[str]]:
        """The row's fields, and the faults of those that could not be read."""
        if layout.is_ours:
            return _eased(row.fields), []
        self._line, self._said_of_row = row.line, set()
        for name in layout.metadata:
            if name.startswith(UNNAMED):
                self._note(name, "a value has no header. Check that the row's cells did not slip")
        fields, faults = {}, []
        for role, name in layout.columns.items():
            value, reader = row.fields[name], self._readers.get((name, role))
            try:
                value = reader.read(value) if reader else value
            except Unreadable as fault:
                faults.append(f'"{name}" {fault}')
            else:
                fields.update({} if value is None else {role: value})
        grading = [apply_grade] if GRADE in layout.columns else []
        for step in (_divide_messages, _invert_unanswerable, _join_context_ids, *grading):
            try:
                step(fields)
            except Unreadable as fault:
                faults.append(str(fault))
        return _eased(fields), faults


def _eased(fields: Fields) -> Fields:
    """Two forms that have one meaning, even in our own shape."""
    if "history" in fields:
        fields["history"] = alternating(fields["history"])
    if type(fields.get("reference")) in (int, float):
        number = fields["reference"]
        fields["reference"] = text_of(number) if number == number else None
    return fields


def _divide_messages(fields: Fields) -> None:
    """The user's last message is the question, and those before it are the history."""
    turns = fields.pop(MESSAGES, fields.get("question"))
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        return
    asked = [at for at, turn in enumerate(turns) if turn.get("role") == "user"]
    if not asked:
        raise Unreadable("none of the row's messages is the user's. Add the question.")
    fields["question"] = turns[asked[-1]].get("content")
    fields.setdefault("history", turns[: asked[-1]])
    if replies := [turn for turn in turns[asked[-1] :] if turn.get("role") == "assistant"]:
        fields.setdefault("answer", replies[-1].get("content"))


def _invert_unanswerable(fields: Fields) -> None:
    if (given := fields.pop(UNANSWERABLE, None)) is not None:
        fields.setdefault("answerable", not given if isinstance(given, bool) else given)


def _join_context_ids(fields: Fields) -> None:
    if (ids := fields.pop(CONTEXT_IDS, None)) is None:
        return
    contexts = fields.get("contexts", [""] * len(ids))
    if not isinstance(contexts, list):
        return
    if len(contexts) != len(ids):
        raise Unreadable(
            f"the row has {counted(len(contexts), 'retrieved context')} and "
            f"{counted(len(ids), 'id')} for them. Give one each, or set "
            f'fields.{CONTEXT_IDS} = "none".'
        )
    fields["contexts"] = [
        {**(each if isinstance(each, dict) else {"text": each}), "id": id_}
        for each, id_ in zip(contexts, ids, strict=True)
    ]
