"""The `fields` setting: which column is which field, and how cells are split."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.aliases import (
    CONTEXT_IDS,
    GRADE,
    MESSAGES,
    UNANSWERABLE,
    fold,
    role_of,
)
from pytest_ragquartet.golden.schema import FIELDS
from pytest_ragquartet.text import suggestion

NONE = "none"
ROLES = (*FIELDS, CONTEXT_IDS, UNANSWERABLE, MESSAGES, GRADE)
_OTHER_KEYS = ("rows", "qrels", "separator", "passage_separator")
# Keys that have one possible value.
_SWITCHES = {"id_format": "text", "id_from": "labels"}


def check_fields(fields: Mapping[str, str], where: str) -> None:
    known = (*ROLES, *_OTHER_KEYS, *_SWITCHES)
    faults = [
        f'{where}.{name} is not a field. Write it as field = "column". {suggestion(name, known)}'
        for name in fields
        if name not in known
    ]
    for name, only in _SWITCHES.items():
        if fields.get(name, only) != only:
            faults.append(f'{where}.{name} can only be "{only}". Write that, or remove it.')
    if fields.get("question") == NONE:
        faults.append(f'{where}.question cannot be "{NONE}". Name the column of the questions.')
    if faults:
        raise SetupError("\n".join(faults))


@dataclass(frozen=True, kw_only=True)
class FieldMapping:
    columns: Mapping[str, str] = field(default_factory=dict)
    # The fields that are set to "none".
    unread: frozenset[str] = frozenset()
    # The sheet, or the key of a document, that holds the rows.
    rows: str | None = None
    # The file that grades the documents of each query.
    qrels: str | None = None
    separator: str | None = None
    passage_separator: str | None = None
    id_format: str | None = None
    id_from: str | None = None

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> Self:
        named = {role: fields[role] for role in ROLES if role in fields}
        return cls(
            columns={role: column for role, column in named.items() if column != NONE},
            unread=frozenset(role for role, column in named.items() if column == NONE),
            **{key: fields.get(key) for key in (*_OTHER_KEYS, *_SWITCHES)},
        )

    def role(self, column: str) -> str | None:
        """The column's role, from the setting or else from its name. Values are not looked at."""
        for role, named in self.columns.items():
            if column == named or fold(column) == (fold(named) or None):
                return role
        return found.name if (found := role_of(column)) else None

    def asks(self, column: str) -> bool:
        """Whether the column holds the question."""
        return self.role(column) in ("question", MESSAGES)
