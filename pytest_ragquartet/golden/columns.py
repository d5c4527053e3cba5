"""Maps each distinct set of a file's keys to our fields, once."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from pytest_ragquartet.golden.names import MESSAGES, Role, fold, role_of
from pytest_ragquartet.golden.options import NONE, Options
from pytest_ragquartet.golden.roles import settle_roles
from pytest_ragquartet.golden.rows import RawRow
from pytest_ragquartet.golden.validation import field_meant_by
from pytest_ragquartet.golden.values import is_blank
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
        self, rows: Sequence[RawRow], options: Options, *, recorded: bool, is_jsonl: bool
    ) -> None:
        key_sets = dict.fromkeys(tuple(row.fields) for row in rows)
        self.names = dict.fromkeys(chain.from_iterable(key_sets))

        @cache
        def values(column: str) -> list[Any]:
            return [value for row in rows if not is_blank(value := row.fields.get(column))]

        self.values = values
        found = {role: self._find(column) for role, column in options.columns.items()}
        # What the settings name and the file lacks. Our own name for the field stands in.
        self.lacking = {
            role: options.columns[role]
            for role, column in found.items()
            if column is None and role not in self.names
        }
        self._chosen = {role: column for role, column in found.items() if column is not None}
        self._settled = {**dict.fromkeys(options.unread), **self._chosen}
        may_be_ours = is_jsonl and "question" in self.names
        self._roles = settle_roles(
            self.names, values, self._settled, recorded=recorded, may_be_ours=may_be_ours
        )
        picks = {keys: self._pick(keys) for keys in key_sets}
        # Then the schema alone says what our fields may hold.
        self.are_ours = may_be_ours and all(
            column == role or role in self._chosen
            for columns, _ in picks.values()
            for role, column in columns.items()
        )
        self.layouts = {keys: self._layout(keys, *pick) for keys, pick in picks.items()}

    def _find(self, wanted: str) -> str | None:
        alike = [name for name in self.names if fold(name) == fold(wanted)]
        return wanted if wanted in self.names else alike[0] if len(alike) == 1 else None

    def _standing(self, column: str, role: Role) -> tuple[bool, bool, int]:
        return column != role.name, column != role.name and not self.values(column), role.rank

    def _pick(self, keys: Keys) -> tuple[dict[str, str], dict[str, str]]:
        rivals: dict[str, list[tuple[tuple[bool, bool, int], str]]] = {}
        for column in keys:
            if role := self._roles.get(column):
                rivals.setdefault(role.name, []).append((self._standing(column, role), column))
        columns = {role: column for role, column in self._chosen.items() if column in keys}
        faults = {}
        for name, claims in rivals.items():
            best, columns[name] = min(claims)
            tied = [f'"{column}"' for standing, column in claims if standing == best]
            if len(tied) > 1 and self.values(columns[name]):
                faults[name] = (
                    f'{" and ".join(tied)} could each be "{name}". Choose in the settings, as in '
                    f"fields.{name} = {tied[0]}."
                )
        if "question" in columns:
            columns.pop(MESSAGES, None)
        return columns, faults

    def _layout(self, keys: Keys, columns: dict[str, str], faults: dict[str, str]) -> Layout:
        metadata = tuple(key for key in keys if key not in columns.values())
        for key in metadata:
            field = None if role_of(key) else field_meant_by(key)
            if field and field not in columns and field not in self._settled:
                faults[field] = (
                    f'unknown field "{key}". Did you mean "{field}"? If not, give it a name less '
                    f'alike, or set fields.{field} = "{NONE}".'
                )
        is_ours = self.are_ours and not self._settled
        return Layout(columns, metadata, faults, is_ours)

    def used(self) -> list[tuple[str, str]]:
        """Each column that is read, with its field, in the file's order."""
        pairs = {(c, role) for each in self.layouts.values() for role, c in each.columns.items()}
        order = {name: position for position, name in enumerate(self.names)}
        return sorted(pairs, key=lambda pair: (order[pair[0]], pair[1]))

    def description(self, *, recorded: bool) -> Iterator[str]:
        """How the columns were read. Nothing, if all go by our names."""
        used = self.used()
        kept = [name for name in self.names if name not in dict(used)]
        is_plain = all(column == role for column, role in used)
        if is_plain and (self.are_ours or not kept) and not self._settled:
            return
        output = () if recorded else ("answer", "contexts", "context_ids")
        shown = {(c, role): c if c == role else f"{c} as {role}" for c, role in used}
        yield "columns: " + ", ".join(
            text for (_, role), text in shown.items() if role not in output
        )
        if ignored := [text for (_, role), text in shown.items() if role in output]:
            yield f"recorded output, which a live pipeline ignores: {', '.join(ignored)}"
        if kept:
            yield f"kept as metadata: {listing(kept, 12)}"
