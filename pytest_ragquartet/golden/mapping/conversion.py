"""Converts a file's rows to our fields, and collects notes on how the cells were read."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pytest_ragquartet.golden.aliases import (
    CONTEXT_IDS,
    GRADE,
    MESSAGES,
    RETRIEVAL_LABELS,
    UNANSWERABLE,
    fold,
)
from pytest_ragquartet.golden.fields_setting import NONE, FieldMapping
from pytest_ragquartet.golden.literals import parse_literal
from pytest_ragquartet.golden.mapping import cells
from pytest_ragquartet.golden.mapping.columns import Layout
from pytest_ragquartet.golden.mapping.contents import (
    EMPTY_LIST_WORDS,
    EMPTY_WORDS,
    alternating,
    context_of,
    grade_of,
    id_of,
    is_blank,
    members,
    parsed,
    text_of,
    turns_of,
    without_distractors,
)
from pytest_ragquartet.golden.mapping.joins import apply_grade
from pytest_ragquartet.golden.raw import UNNAMED, Fault, Fields, RawRow, Unreadable
from pytest_ragquartet.golden.schema import FIELDS
from pytest_ragquartet.model import CRITERIA, RULES
from pytest_ragquartet.text import counted

_FORMULA_ERROR = re.compile(r"#(N/A|REF!|NAME\?|VALUE!|DIV/0!|NUM!|NULL!|ERROR!|SPILL!)")
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "0.0", "falsch", "faux"), False),
}
_DECIMAL = re.compile(r"(\d+)\.(\d+)")
_SHORTENED = 'an id such as "7.0" was read as "7"'
_HAS_DECIMALS, _HAS_LIST = 'an id such as "7.1"', "a list of passages"
# How a cell was read, what puts that in doubt if another cell has it, and the settings to choose.
_DOUBTS = (
    (_SHORTENED, _HAS_DECIMALS, 'fields.id_format = "text"'),
    (cells.SPLIT_AT_PIPE, _HAS_LIST, f'fields.passage_separator = "|" or "{NONE}"'),
)


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(type(each) is str for each in value)


def _number(value: object) -> object:
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


class _CellConverter:
    """Converts the values of one column. What it cannot convert stays, for the schema to reject."""

    def __init__(self, name: str, role: str, field_map: FieldMapping, *, is_typed: bool) -> None:
        self._role, self._field_map, self._is_typed = role, field_map, is_typed
        # The lines that each note is about.
        self.notes: dict[str, list[int]] = {}
        self._line = 0
        self._is_plural = fold(name).endswith("s")
        # Facts are the parts of one answer, so all of them are needed.
        self._lists_facts = fold(name).endswith("facts") and role == "reference"
        self._convert: Callable[[Any], Any] = {
            "question": self._question,
            "id": self._id,
            "reference": self._answers,
            "references": self._answers,
            "answer": self._text,
            "relevant_ids": self._relevant_ids,
            CONTEXT_IDS: self._ids,
            "evidence": self._evidence,
            "contexts": self._contexts,
            "answerable": self._boolean,
            UNANSWERABLE: self._boolean,
            **dict.fromkeys(RULES, self._rules),
            "tags": self._tags,
            "history": self._turns,
            MESSAGES: self._turns,
            "thresholds": self._thresholds,
            "known_bad": self._parsed,
            GRADE: self._parsed,
        }[role]

    def note(self, text: str) -> None:
        if self._line not in (lines := self.notes.setdefault(text, []))[-1:]:
            lines.append(self._line)

    def read(self, value: object, line: int) -> Any:
        self._line = line
        if self._role == "answer" and isinstance(value, str):
            return self._text(value) if self._is_plural else value
        if is_blank(value):
            return None
        if isinstance(value, str) and len(word := value.strip()) < 10:
            if _FORMULA_ERROR.fullmatch(word):
                raise Unreadable(f"holds the spreadsheet error {word}. Correct or clear the cell.")
            is_prose = self._role in ("reference", "references", "question")
            if word.lower() in (EMPTY_WORDS if is_prose else EMPTY_LIST_WORDS):
                self.note(f'"{word}" was read as empty')
                return None
        return self._convert(value)

    def _parsed(self, value: object) -> Any:
        found = cells.written_list(value.strip()) if isinstance(value, str) else None
        return value if found is None else found

    def _question(self, value: object) -> object:
        """A list of chat messages stays a list. `_split_messages` finds the question in it."""
        if isinstance(value, str) and re.match(r"\[\s*\{", value):
            value = parse_literal(value) or value
        if isinstance(value, list):
            turns = turns_of(value) if all(isinstance(each, dict) for each in value) else []
            if turns and all("role" in turn for turn in turns):
                return turns
            if len(value) > 1:
                raise Unreadable(f"holds {len(value)} questions. Give each a row.")
        return text_of(value) or value

    def _unpacked(self, value: object) -> object:
        found = parsed(value)
        # Under a name such as "Answer", "[1, 2]" is text.
        return found if self._is_plural or _is_texts(found) else value

    def _answers(self, value: object) -> object:
        """A list, unless there is one answer and the field takes one."""
        texts = list(map(text_of, members(self._unpacked(value))))
        if self._lists_facts or None in texts:
            return self._text(value)
        answers = list(dict.fromkeys(text for text in texts if text and text.strip()))
        if len(answers) > 1:
            self.note("any one of several answers counts as right")
        return answers if len(answers) > 1 or self._role == "references" else "".join(answers)

    def _text(self, value: object) -> object:
        text = text_of(value := self._unpacked(value))
        if text is not None and isinstance(value, list) and len(value) > 1:
            self.note("several texts were joined into one")
        return value if text is None else text

    def _id(self, value: object) -> object:
        if isinstance(value, float) and abs(value) >= 2**53:
            cells.check_id(f"{value:E}")
        if not isinstance(value, str) or self._is_typed:
            return value
        cells.check_id(value)
        if self._field_map.id_format or not (number := _DECIMAL.fullmatch(value)):
            return value
        # A data frame writes 7 as 7.0 if its column has an empty cell.
        self.note(_HAS_DECIMALS if number[2].strip("0") else _SHORTENED)
        return value if number[2].strip("0") else number[1]

    def _ids(self, value: object) -> list[Any]:
        if isinstance(value, list) and not self._is_typed:
            # The cells of numbered columns.
            return [id_ for cell in value for id_ in self._ids(cell)]
        if isinstance(value := self._parsed(value), str):
            ids = cells.split_ids(value.strip(), self._field_map.separator, self.note)
            return list(map(self._id, ids))
        return [
            self._id(each) if isinstance(each, float) else id_of(each) or each
            for each in members(value)
        ]

    def _relevant_ids(self, value: object) -> object:
        ids, value = self._ids(value), self._parsed(value)
        if isinstance(value, dict):
            grades = {id_: _number(grade) for id_, grade in value.items()}
            if all(isinstance(grade, int | float) for grade in grades.values()):
                return grades
        scores = [_number(grade_of(each)) for each in value] if isinstance(value, list) else []
        if len(scores) == len(ids) > 0 and None not in scores:
            return dict(zip(map(str, ids), scores, strict=True))
        if isinstance(value, list) and len(kept := without_distractors(value)) < len(value):
            return self._ids(kept)
        return ids

    def _passages(self, value: object) -> list[Any]:
        if not isinstance(value, str):
            self.note(_HAS_LIST)
            return members(value)
        found = self._parsed(value)
        if isinstance(found, dict) and len(members(found)) > 1:
            found = members(found)
        # "[1]" and a passage that is itself JSON are text.
        if isinstance(found, list) and (
            None not in map(_passage_text, found) or all(isinstance(each, dict) for each in found)
        ):
            return self._passages(found)
        separator = self._field_map.passage_separator
        if self._role == "evidence" and "\n" in value.strip() and not separator:
            self.note(
                'several lines were read as one passage (fields.passage_separator = "newline" '
                "splits them)"
            )
        return cells.split_passages(value, separator, self.note)

    def _evidence(self, value: object) -> list[Any]:
        passages = self._passages(value)
        found = [(each, text_of(each)) for each in without_distractors(passages)]
        if len(found) < len(passages):
            self.note("passages that are marked as not relevant were left out")
        return [text or each for each, text in found if text is None or text.strip()]

    def _contexts(self, value: object) -> list[Any]:
        return [context_of(each) for each in self._passages(value)]

    def _boolean(self, value: object) -> object:
        return _BOOLEANS.get(str(value).strip().lower(), value)

    def _tags(self, value: object) -> list[Any]:
        if isinstance(value := self._parsed(value), str):
            return cells.split_tags(value, several=self._is_plural)
        return [text_of(each) or each for each in members(value)]

    def _rules(self, value: object) -> object:
        if not isinstance(value, str):
            return value
        # "[1]" is a citation, and not a list.
        if not re.fullmatch(r"\[\d+\]", value) and isinstance(found := self._parsed(value), list):
            return found
        is_sentence = self._role == CRITERIA
        if not is_sentence and re.search(r";|,(?!\d)", value):
            self.note('a comma or semicolon was kept as text (put "|" between several texts)')
        # In YAML, one sentence often runs over several lines.
        return cells.split_rules(value, self.note, by_line=not (is_sentence and self._is_typed))

    def _turns(self, value: object) -> object:
        return turns_of(self._parsed(value))

    def _thresholds(self, value: object) -> object:
        if isinstance(value := self._parsed(value), dict):
            return {name: _number(each) for name, each in value.items()}
        return value


def _passage_text(value: object) -> str | None:
    return None if isinstance(value, int | float) else text_of(value or "")


class RowConverter:
    def __init__(self, field_map: FieldMapping, *, is_typed: bool) -> None:
        self._field_map, self._is_typed = field_map, is_typed
        self._converters: dict[tuple[str, str], _CellConverter] = {}
        self._unnamed: dict[str, list[int]] = {}

    def notes(self) -> Iterator[str]:
        no_header = "a value has no header. Check that the cells are in the right columns"
        notes = [(column, {no_header: lines}) for column, lines in self._unnamed.items()]
        notes += [(column, each.notes) for (column, _), each in self._converters.items()]
        for column, texts in notes:
            for text, lines in texts.items():
                if text not in (_HAS_DECIMALS, _HAS_LIST):
                    yield f"{column}, in {counted(len(lines), 'row')} from line {lines[0]}: {text}"

    def disagreements(self) -> Iterator[Fault]:
        for (column, _), converter in self._converters.items():
            for reading, doubt, cure in _DOUBTS:
                if (lines := converter.notes.get(reading)) and doubt in converter.notes:
                    yield Fault(
                        lines[0],
                        f'in "{column}", {reading.partition(" (")[0]}, but line '
                        f"{converter.notes[doubt][0]} has {doubt}. In the settings, write {cure}.",
                    )

    def _read(self, row: RawRow, name: str, role: str) -> Any:
        if (name, role) not in self._converters:
            converter = _CellConverter(name, role, self._field_map, is_typed=self._is_typed)
            self._converters[name, role] = converter
        return self._converters[name, role].read(row.fields[name], row.line)

    def convert(self, row: RawRow, layout: Layout) -> tuple[Fields, list[str]]:
        """The row's fields, and the faults of those that could not be read."""
        if layout.is_ours and all(name == role in FIELDS for role, name in layout.columns.items()):
            return _normalized({name: row.fields[name] for name in layout.columns}), []
        for name in layout.metadata:
            if name.startswith(UNNAMED):
                self._unnamed.setdefault(name, []).append(row.line)
        fields: Fields = {}
        faults = []
        for role, name in layout.columns.items():
            is_exact = layout.is_ours and name == role
            try:
                value = row.fields[name] if is_exact else self._read(row, name, role)
            except Unreadable as fault:
                faults.append(f'"{name}" {fault}')
            else:
                if role in ("reference", "references") and _is_texts(value) and not is_exact:
                    fields["references"] = [*value, *members(fields.get("references") or [])]
                elif value is not None:
                    fields[role] = value
        if not layout.is_ours and _is_tagged_unanswerable(fields):
            fields["answerable"] = False
            self._converters[layout.columns["tags"], "tags"].note(
                'the tag "unanswerable" was read as "answerable": false'
            )
        grading = [apply_grade] if GRADE in layout.columns else []
        for step in (_split_messages, _invert_unanswerable, _join_context_ids, *grading):
            try:
                step(fields)
            except Unreadable as fault:
                faults.append(str(fault))
        return _normalized(fields), faults


def _normalized(fields: Fields) -> Fields:
    """Accept a history of plain strings, and numbers as texts, even in our own shape."""
    for name in RULES:
        if not isinstance(given := fields.get(name), dict | None):
            texts = given if isinstance(given, list | tuple) else [given]
            fields[name] = [
                text_of(each) if type(each) in (int, float) else each
                for each in texts
                if not is_blank(each)
            ]
    if "history" in fields:
        fields["history"] = alternating(fields["history"])
    if type(fields.get("reference")) in (int, float):
        number = fields["reference"]
        fields["reference"] = text_of(number) if number == number else None
    return fields


def _split_messages(fields: Fields) -> None:
    """The user's last message is the question, and those before it are the history."""
    turns = fields.pop(MESSAGES, fields.get("question"))
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        return
    asked = [at for at, turn in enumerate(turns) if turn.get("role") == "user"]
    if not asked:
        raise Unreadable("the row has no message from the user. Add the question.")
    fields["question"] = turns[asked[-1]].get("content")
    fields.setdefault("history", turns[: asked[-1]])
    if replies := [turn for turn in turns[asked[-1] :] if turn.get("role") == "assistant"]:
        fields.setdefault("answer", replies[-1].get("content"))


def _is_tagged_unanswerable(fields: Fields) -> bool:
    """True only if no other field says whether there is an answer."""
    says_more = any(map(fields.get, RETRIEVAL_LABELS)) or {"answerable", UNANSWERABLE} & {*fields}
    return not says_more and any(
        str(tag).lower() == "unanswerable" for tag in fields.get("tags", ())
    )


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
