"""Chooses the column for each field. Rows that have the same keys share one `Layout`."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from pytest_ragquartet.golden.aliases import (
    MESSAGES,
    OUTPUT_ROLES,
    RETRIEVAL_LABELS,
    Role,
    fold,
    names_answer,
    role_of,
)
from pytest_ragquartet.golden.fields_setting import NONE, FieldMapping
from pytest_ragquartet.golden.mapping.contents import is_blank
from pytest_ragquartet.golden.mapping.roles import OWN, decide_roles, in_our_shape
from pytest_ragquartet.golden.raw import RawRow
from pytest_ragquartet.golden.schema import field_meant_by
from pytest_ragquartet.text import listing

Keys = tuple[str, ...]


class Layout(NamedTuple):
    # The column of each field that the row has.
    columns: dict[str, str]
    metadata: Keys
    # What is wrong with the names, by the field that it concerns.
    faults: dict[str, str]
    # Whether the row can be used as it is.
    is_ours: bool


class Columns:
    def __init__(
        self, rows: Sequence[RawRow], field_map: FieldMapping, *, recorded: bool, is_jsonl: bool
    ) -> None:
        keys_of_rows = [tuple(row.fields) for row in rows]
        key_sets = dict.fromkeys(keys_of_rows)
        self.names = dict.fromkeys(chain.from_iterable(key_sets))

        @cache
        def values(column: str) -> list[Any]:
            return [value for row in rows if not is_blank(value := row.fields.get(column))]

        self.values = values
        found = {role: self._find(column) for role, column in field_map.columns.items()}
        # Columns that the settings name but the file lacks, unless it uses our name for the field.
        self.lacking = {
            role: field_map.columns[role]
            for role, column in found.items()
            if column is None and role not in self.names
        }
        self._chosen = {role: column for role, column in found.items() if column is not None}
        self._configured = {**dict.fromkeys(field_map.unread), **self._chosen}
        self._may_be_ours = may_be_ours = is_jsonl and "question" in self.names
        self._roles = decide_roles(
            self.names, values, self._configured, recorded=recorded, may_be_ours=may_be_ours
        )
        labelled = self._labelled(rows)
        forms = list(zip(keys_of_rows, labelled, strict=True))
        distinct = dict.fromkeys(forms)
        if may_be_ours:
            unlabelled = {key for keys, own in distinct if not own for key in keys}
            self._roles = in_our_shape(self._roles, unlabelled, recorded=recorded)
        picks = {form: self._pick(*form) for form in distinct}
        # If every column has our own name, values are not converted and must match the schema.
        self.are_ours = may_be_ours and all(
            column == role or role in self._chosen
            for columns, _ in picks.values()
            for role, column in columns.items()
        )
        self.layouts = {form: self._layout(form[0], *pick) for form, pick in picks.items()}
        self.of_rows = [self.layouts[form] for form in forms]

    def _labelled(self, rows: Sequence[RawRow]) -> list[bool]:
        """Whether each row has a label under our own name. False if no other column competes."""
        labels = {c: role for c, role in self._roles.items() if role.name in RETRIEVAL_LABELS}
        own = [column for column, role in labels.items() if fold(column) == fold(role.name)]
        if len(own) in (0, len(labels)):
            return [False] * len(rows)
        return [any(not is_blank(row.fields.get(column)) for column in own) for row in rows]

    def _find(self, wanted: str) -> str | None:
        alike = [name for name in self.names if fold(name) == fold(wanted)]
        return wanted if wanted in self.names else alike[0] if len(alike) == 1 else None

    def _priority(self, column: str, role: Role) -> tuple[bool, int]:
        return role.rank != OWN and not self.values(column), role.rank

    def _pick(self, keys: Keys, is_labelled: bool) -> tuple[dict[str, str], dict[str, str]]:
        candidates: dict[str, list[tuple[tuple[bool, int], str]]] = {}
        for column in keys:
            if not (role := self._roles.get(column)):
                continue
            # Skip evidence under another name: it would be scored instead of the row's labels.
            if is_labelled and role.name == "evidence" and fold(column) != role.name:
                continue
            candidates.setdefault(role.name, []).append((self._priority(column, role), column))
        columns = {role: column for role, column in self._chosen.items() if column in keys}
        faults = {}
        for name, claims in candidates.items():
            best, columns[name] = min(claims)
            equals = [column for priority, column in claims if priority == best]
            if any(self.values(column) != self.values(equals[0]) for column in equals[1:]):
                tied = [f'"{column}"' for column in equals]
                faults[name] = (
                    f'{" and ".join(tied)} could each be "{name}". Choose in the settings, as in '
                    f"fields.{name} = {tied[0]}."
                )
        # A "contexts" column that is not read as evidence holds the retrieved contexts.
        is_free = "contexts" not in (*columns, *columns.values(), *self._configured)
        if "contexts" in keys and is_free and (self._may_be_ours or is_labelled):
            columns["contexts"] = "contexts"
        if "question" in columns:
            columns.pop(MESSAGES, None)
        return columns, faults

    def _layout(self, keys: Keys, columns: dict[str, str], faults: dict[str, str]) -> Layout:
        metadata = tuple(key for key in keys if key not in columns.values())
        for key in metadata:
            field = None if role_of(key) else field_meant_by(key)
            if field and field not in columns and field not in self._configured:
                faults[field] = (
                    f'unknown field "{key}". Did you mean "{field}"? If not, rename the column, '
                    f'or set fields.{field} = "{NONE}".'
                )
        is_ours = self.are_ours and not self._configured
        return Layout(columns, metadata, faults, is_ours)

    def used(self) -> list[tuple[str, str]]:
        """Each column that is read, with its field, in the file's order."""
        pairs = {(c, role) for each in self.layouts.values() for role, c in each.columns.items()}
        order = {name: position for position, name in enumerate(self.names)}
        return sorted(pairs, key=lambda pair: (order[pair[0]], pair[1]))

    def description(self, *, recorded: bool) -> Iterator[str]:
        """Notes on how the columns were read. None are needed if they all have our own names."""
        used = self.used()
        unread = {name for layout in self.layouts.values() for name in layout.metadata}
        aside = [
            name
            for name in self.names
            if name in unread and (role_of(name) or names_answer(name)) and self.values(name)
        ]
        kept = [name for name in self.names if name not in dict(used) and name not in aside]
        is_plain = all(column == role for column, role in used) and not self._configured
        needs_note = not (is_plain and (self.are_ours or not kept))
        output = () if recorded else OUTPUT_ROLES
        shown = {(c, role): c if c == role else f"{c} as {role}" for c, role in used}
        if needs_note:
            yield "columns: " + ", ".join(
                text for (_, role), text in shown.items() if role not in output
            )
        if ignored := [text for (_, role), text in shown.items() if role in output]:
            yield f"recorded output, which a live pipeline ignores: {', '.join(ignored)}"
        if aside:
            names = (f"{name} in some rows" if name in dict(used) else name for name in aside)
            yield f"set aside as metadata (fields overrides this): {listing(names, 20)}"
        if kept and needs_note:
            yield f"kept as metadata: {listing(kept, 12)}"
