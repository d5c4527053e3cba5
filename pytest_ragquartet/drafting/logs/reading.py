"""Reads what users asked from a log: lines of text, rows with a question, or chat messages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.aliases import MESSAGES, SOME_ANSWER, fold, role_of
from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.mapping.contents import is_empty, parsed, text_of, turns_of
from pytest_ragquartet.golden.raw import Entries, Fault, Fields, RawRow, Unreadable, text_lines
from pytest_ragquartet.golden.readers import FORMATS, read_rows
from pytest_ragquartet.golden.readers.documents import flat_rows, with_paths
from pytest_ragquartet.text import listing

Turn = Mapping[str, str]

MOST_TURNS = 10
_SPEAKER, _CONVERSATION, _TEXT, _TIMES = "speaker", "conversation", "text", "times"
# Names that logs use, and golden sets do not.
_LOG_ROLES = {
    **dict.fromkeys(("role", "speaker", "sender", "author", "from", "type"), _SPEAKER),
    **dict.fromkeys(("authortype", "authorrole", "sendertype", "direction"), _SPEAKER),
    **dict.fromkeys(("count", "searches", "frequency", "timesasked"), _TIMES),
    **dict.fromkeys(("conversationid", "sessionid", "threadid", "chatid"), _CONVERSATION),
    **dict.fromkeys(("message", "text", "content", "body", "utterance", "searchterm"), _TEXT),
    **dict.fromkeys(("conversation", "conversations", "turns"), MESSAGES),
}
_USERS = (
    *("user", "human", "customer", "visitor", "client"),
    *("inbound", "incoming", "question", "q"),
)
_ASSISTANTS = (
    *("assistant", "ai", "bot", "agent", "gpt", "model", "chatbot", "support"),
    *("outbound", "outgoing", "answer"),
)
_NEITHER = ("system", "developer", "tool", "function")
_TIME = re.compile(
    r"(?:\[?\d{4}-\d\d-\d\d[T ]|\[(?=[\d:]+\]))\d\d:\d\d[\d:.,+Z-]*\]?[\s|:-]*(?:INFO\b[\s|:-]*)?"
)
_SAID_BY = re.compile(rf"({'|'.join(_USERS + _ASSISTANTS)}|A):(?: +|$)(.*)", re.IGNORECASE)


class Asked(NamedTuple):
    question: str
    history: tuple[Turn, ...] = ()
    # Only from a column that is named as the right answer. What the assistant said is none.
    reference: str | None = None
    # More than 1 where the log has counted equal questions.
    times: int = 1


class _TableFields(FieldMapping):
    """Knows "message" as a header. Else a row with a cell such as "answer" would pass for it."""

    def asks(self, column: str) -> bool:
        return super().asks(column) or _LOG_ROLES.get(fold(column)) == _TEXT


class Log:
    """Iterate over it once. It reads one row at a time, and passes over a broken one."""

    def __init__(self, path: Path, fields: Mapping[str, str]) -> None:
        self.path, self._fields = path, fields
        self._field_map = FieldMapping.of(fields)
        self._columns = lru_cache(maxsize=256)(self._best_columns)
        self._names: dict[str, None] = {}
        # The last turns of each conversation that has an id.
        self._conversations: dict[str, list[Turn]] = {}
        # The questions of each list of messages that no later row has continued.
        self._open: Counter[int] = Counter()
        self.faults: list[Fault] = []
        # Who wrote the messages that are not known to be a user's.
        self.other_speakers = Counter[str]()

    def __iter__(self) -> Iterator[Asked]:
        is_blank = True
        try:
            # In a server's log, rows with no question column have other things under "message".
            has_column = any({"question", MESSAGES} & {*cells} for cells in self._rows())
            for cells in self._rows():
                if has_column:
                    cells.pop(_TEXT, None)
                for asked in self._asked_in(cells):
                    is_blank = False
                    yield asked
        except Unreadable as fault:
            raise fault.in_file(self.path) from None
        except OSError as error:
            raise SetupError(f"{self.path}: this log cannot be read ({error.strerror}).") from None
        if is_blank:
            raise SetupError(self._why_blank())

    def _why_blank(self) -> str:
        if self.faults and not self._names:
            return f"{self.path}:{self.faults[0].line}: {self.faults[0].message}"
        known = f" Its columns are: {listing(self._names, 20)}." if self._names else ""
        return (
            f'{self.path}: this log has no questions.{known} Name their column "question", or '
            "name it in the setting fields.question, or give a text file with one on each line."
        )

    def _entries(self) -> Iterable[RawRow | Fault]:
        kind, read = FORMATS.get(self.path.suffix.lower(), (None, None))
        if read and kind == "table":
            return read(self.path, _TableFields.of(self._fields))
        return read_rows(self.path, self._fields) or _lines(self.path)

    def _rows(self) -> Iterator[Fields]:
        """Each row's cells, by their roles."""
        self.faults = []
        for entry in self._entries():
            if isinstance(entry, Fault):
                self.faults.append(entry)
                continue
            fields = with_paths(entry.fields, self._field_map)
            has_messages = MESSAGES in self._columns(tuple(fields))
            for row in [fields] if has_messages else flat_rows(fields, self._field_map):
                yield {
                    role: next((row[name] for name in names if not is_empty(row[name])), None)
                    for role, names in self._columns(tuple(row)).items()
                }

    def _best_columns(self, names: tuple[str, ...]) -> dict[str, list[str]]:
        """The columns that may hold each role, the likeliest first."""
        self._names.update(dict.fromkeys(names))
        named = set(map(fold, self._field_map.columns.values()))

        def rank(name: str) -> int:
            return -1 if fold(name) in named else role.rank if (role := role_of(name)) else 99

        columns: dict[str, list[str]] = {}
        for name in sorted(names, key=rank):
            role = self._field_map.role(name) or _LOG_ROLES.get(fold(name))
            if role and role not in self._field_map.unread:
                columns.setdefault(role, []).append(name)
        return columns

    def _asked_in(self, cells: Fields) -> Iterator[Asked]:
        said = cells.get("question") or cells.get(MESSAGES) or cells.get(_TEXT)
        if messages := _turns(said):
            yield from self._asked_in_messages(messages)
            return
        speaker = str(cells.get(_SPEAKER)).lower()
        if speaker in _NEITHER or not (text := (text_of(said) or "").strip()):
            return
        conversation = text_of(cells.get(_CONVERSATION))
        turns = self._conversations.setdefault(conversation, []) if conversation else []
        if speaker in _ASSISTANTS:
            turns.append({"role": "assistant", "content": text})
        else:
            history = _turns(cells.get("history")) or turns
            if cells.get(_SPEAKER) and cells.get(_TEXT) and speaker not in _USERS:
                self.other_speakers[str(cells[_SPEAKER])] += 1
            count = (text_of(cells.get(_TIMES)) or "").replace(",", "")
            times = max(int(count), 1) if re.fullmatch(r"\d{1,9}", count) else 1
            yield Asked(text, tuple(history[-MOST_TURNS:]), text_of(cells.get("reference")), times)
            turns.append({"role": "user", "content": text})
            if answer := text_of(cells.get("answer") or cells.get(SOME_ANSWER)):
                turns.append({"role": "assistant", "content": answer})
        del turns[:-MOST_TURNS]

    def _asked_in_messages(self, turns: list[Turn]) -> Iterator[Asked]:
        """A log of requests repeats the earlier turns in each row. They are counted once."""
        places = [at for at, turn in enumerate(turns) if turn["role"] == "user"]
        questions = tuple(turns[at]["content"] for at in places)
        if len(places) > 1 and self._open[before := hash(questions[:-1])]:
            self._open[before] -= 1
            places = places[-1:]
        self._open[hash(questions)] += 1
        for at in places:
            yield Asked(turns[at]["content"], tuple(turns[max(0, at - MOST_TURNS) : at]))


def _turns(value: Any) -> list[Turn]:
    """What the user and the assistant said. A system prompt or a tool's result is left out."""
    value = parsed(value)
    if not isinstance(value, list):
        return []
    return [
        {"role": "user" if turn["role"] in _USERS else "assistant", "content": text.strip()}
        for turn in turns_of(value)
        if isinstance(turn, dict) and turn.get("role") in (*_USERS, *_ASSISTANTS)
        if isinstance(text := turn.get("content"), str) and text.strip()
    ]


def _lines(path: Path) -> Entries:
    """A line may start with a time, and with who speaks, as in "User: "."""
    has_named_user = is_in_answer = False
    for number, line in enumerate(text_lines(path), 1):
        text = line[time.end() :] if (time := _TIME.match(line)) else line
        if said := _SAID_BY.match(text):
            is_in_answer = said[1].lower() not in _USERS
            has_named_user = has_named_user or not is_in_answer
            text = said[2]
        # Where users are named, an answer goes on until one of them speaks.
        if text.strip() and not (is_in_answer and (said or has_named_user)):
            yield RawRow(number, {"question": text})
