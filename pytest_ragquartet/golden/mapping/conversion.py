"""Turns the values of another tool's column into those of our field."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.aliases import (
    CONTEXT_IDS,
    GRADE,
    MESSAGES,
    UNANSWERABLE,
    fold,
)
from pytest_ragquartet.golden.mapping.cells import Cells
from pytest_ragquartet.golden.mapping.contents import (
    context_of,
    grade_of,
    id_of,
    is_distractor,
    members,
    text_of,
    turns_of,
)
from pytest_ragquartet.golden.mapping.literals import literal
from pytest_ragquartet.golden.mapping.looks import NO_LIST, NOTHING, is_blank
from pytest_ragquartet.golden.raw import Unreadable

_FORMULA_ERROR = re.compile(r"#(N/A|REF!|NAME\?|VALUE!|DIV/0!|NUM!|NULL!|ERROR!|SPILL!)")
_SWITCHES = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "0.0", "falsch", "faux"), False),
}


def _number(value: object) -> object:
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


class Column:
    """A value that cannot be turned is given back as it is, for the schema to refuse."""

    def __init__(
        self,
        name: str,
        role: str,
        values: Callable[[], Sequence[Any]],
        options: FieldMapping,
        note: Callable[[str], None],
        *,
        is_typed: bool,
    ) -> None:
        self._role, self._note, self._is_typed = role, note, is_typed
        self._is_plural = fold(name).endswith("s")
        self._cells = Cells(values, options, note)
        self._turn: Callable[[Any], Any] = {
            "question": self._question,
            "id": self._id,
            "reference": self._text,
            "answer": self._text,
            "relevant_ids": self._labels,
            CONTEXT_IDS: self._ids,
            "evidence": self._evidence,
            "contexts": self._contexts,
            "answerable": self._switch,
            UNANSWERABLE: self._switch,
            "tags": self._tags,
            "history": self._turns,
            MESSAGES: self._turns,
            "thresholds": self._thresholds,
            "known_bad": self._parsed,
            GRADE: self._parsed,
        }[role]

    def read(self, value: object) -> Any:
        if self._role == "answer" and isinstance(value, str):
            return value if not self._is_plural else self._text(value)
        if is_blank(value):
            return None
        if isinstance(value, str) and len(word := value.strip()) < 10:
            if _FORMULA_ERROR.fullmatch(word):
                raise Unreadable(f"holds the spreadsheet error {word}. Mend or clear the cell.")
            if word.lower() in (NOTHING if self._role in ("reference", "question") else NO_LIST):
                self._note(f'"{word}" was read as empty')
                return None
        return self._turn(value)

    def _parsed(self, value: object) -> Any:
        parsed = self._cells.written_list(value.strip()) if isinstance(value, str) else None
        return value if parsed is None else parsed

    def _question(self, value: object) -> object:
        """A list of chat messages is left for the row to divide."""
        if isinstance(value, str) and re.match(r"\[\s*\{", value):
            value = literal(value) or value
        if isinstance(value, list):
            turns = turns_of(value) if all(isinstance(each, dict) for each in value) else []
            if turns and all("role" in turn for turn in turns):
                return turns
            if len(value) > 1:
                raise Unreadable(f"holds {len(value)} questions. Give each a row.")
        return text_of(value) or value

    def _text(self, value: object) -> object:
        if isinstance(value, str) and (parsed := literal(value)) is not None:
            # Among other answers, a list is itself the answer.
            value = parsed if self._is_plural or self._cells.are_lists_of_texts else value
        text = text_of(value)
        if text is not None and isinstance(value, list) and len(value) > 1:
            self._note("several answers were joined into one")
        return value if text is None else text

    def _id(self, value: object) -> object:
        if isinstance(value, float) and abs(value) >= 2**53:
            return self._cells.id(f"{value:E}")
        if isinstance(value, str):
            return value if self._is_typed else self._cells.id(value)
        return value

    def _ids(self, value: object) -> list[Any]:
        if isinstance(value, list) and not self._is_typed:
            # The cells of numbered columns.
            return [id_ for cell in value for id_ in self._ids(cell)]
        if isinstance(value := self._parsed(value), str):
            return [self._id(id_) for id_ in self._cells.ids(value.strip())]
        return [
            self._id(each) if isinstance(each, float) else id_of(each) or each
            for each in members(value)
        ]

    def _labels(self, value: object) -> object:
        ids, value = self._ids(value), self._parsed(value)
        if isinstance(value, dict):
            grades = {id_: _number(grade) for id_, grade in value.items()}
            if all(isinstance(grade, int | float) for grade in grades.values()):
                return grades
        scores = [_number(grade_of(each)) for each in value] if isinstance(value, list) else []
        if len(scores) == len(ids) > 0 and None not in scores:
            return dict(zip(map(str, ids), scores, strict=True))
        return ids

    def _passages(self, value: object) -> list[Any]:
        if not isinstance(value, str):
            return members(value)
        parsed = self._parsed(value)
        if isinstance(parsed, dict) and len(found := members(parsed)) > 1:
            parsed = found
        # "[1]" and a passage that is itself JSON are text.
        if isinstance(parsed, list) and None not in map(_passage_text, parsed):
            return parsed
        if isinstance(parsed, list) and all(isinstance(each, dict) for each in parsed):
            return parsed
        return self._cells.passages(value, are_labels=self._role == "evidence")

    def _evidence(self, value: object) -> list[Any]:
        passages = self._passages(value)
        found = [(each, text_of(each)) for each in passages if not is_distractor(each)]
        if len(found) < len(passages):
            self._note("passages that are marked as not relevant were left out")
        return [text or each for each, text in found if text is None or text.strip()]

    def _contexts(self, value: object) -> list[Any]:
        return [context_of(each) for each in self._passages(value)]

    def _switch(self, value: object) -> object:
        return _SWITCHES.get(str(value).strip().lower(), value)

    def _tags(self, value: object) -> list[Any]:
        if isinstance(value := self._parsed(value), str):
            return self._cells.tags(value, several=self._is_plural)
        return [text_of(each) or each for each in members(value)]

    def _turns(self, value: object) -> object:
        return turns_of(self._parsed(value))

    def _thresholds(self, value: object) -> object:
        if isinstance(value := self._parsed(value), dict):
            return {name: _number(each) for name, each in value.items()}
        return value


def _passage_text(value: object) -> str | None:
    return None if isinstance(value, int | float) else text_of(value or "")
