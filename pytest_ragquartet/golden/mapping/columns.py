"""Chooses each row's columns from that row alone, and finds the columns on which rows disagree."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from pytest_ragquartet.golden.aliases import (
    GRADE,
    MESSAGES,
    OUTPUT_ROLES,
    RETRIEVAL_LABELS,
    SOME_CONTEXTS,
    fold,
    names_answer,
    role_of,
)
from pytest_ragquartet.golden.fields_setting import NONE, FieldMapping
from pytest_ragquartet.golden.mapping.contents import is_blank
from pytest_ragquartet.golden.mapping.roles import (
    OWN,
    Content,
    Contents,
    content_of,
    content_of_unknown,
    decide_roles,
    in_our_shape,
)
from pytest_ragquartet.golden.raw import Fault, Fields, RawRow
from pytest_ragquartet.golden.schema import field_meant_by
from pytest_ragquartet.text import listing

_METADATA = "metadata"


class Layout(NamedTuple):
    # The column of each field that the row has.
    columns: dict[str, str]
    metadata: tuple[str, ...]
    # What is wrong with the names, by the field that it concerns.
    faults: dict[str, str]
    # Columns with an equal claim to a field. They must hold the same value.
    ties: dict[str, list[str]]
    # What each filled column is taken for. All rows must agree on it.
    taken_for: dict[str, str]
    # If every column has our own name, values are not converted and must match the schema.
    is_ours: bool


def setting_line(field: str, column: str) -> str:
    return f"fields.{field} = {json.dumps(column, ensure_ascii=False)}"


def name_faults(row: Fields, layout: Layout) -> Iterator[str]:
    yield from layout.faults.values()
    for field, (first, *others) in layout.ties.items():
        if any(row[column] != row[first] for column in others):
            tied = " and ".join(f'"{column}"' for column in (first, *others))
            cure = f"Choose in the settings, as in {setting_line(field, first)}."
            yield f'{tied} could each be "{field}". {cure}'


class Columns:
    """With `is_shared`, the settings also serve other files, and may name their columns."""

    def __init__(
        self, field_map: FieldMapping, *, recorded: bool, is_jsonl: bool, is_shared: bool = False
    ) -> None:
        self._field_map, self._is_shared = field_map, is_shared
        self._recorded, self._is_jsonl = recorded, is_jsonl
        # Each layout that was found, with the first line that has it.
        self.layouts: dict[tuple[tuple[str, Content], ...], tuple[int, Layout]] = {}
        self._is_known = cache(field_map.role)

    def layout_of(self, row: RawRow) -> Layout:
        contents: dict[str, Content] = {
            name: content_of(name, value) if self._is_known(name) else content_of_unknown(value)
            for name, value in row.fields.items()
        }
        if (key := tuple(contents.items())) not in self.layouts:
            self.layouts[key] = row.line, self._layout(contents)
        return self.layouts[key][1]

    def _configured(self, row: Contents) -> dict[str, str | None]:
        configured: dict[str, str | None] = dict.fromkeys(self._field_map.unread)
        for field, wanted in self._field_map.columns.items():
            alike = [wanted] if wanted in row else [c for c in row if fold(c) == fold(wanted)]
            if len(alike) == 1 or not (self._is_shared or field in row):
                configured[field] = alike[0] if len(alike) == 1 else None
        return configured

    def _layout(self, row: Contents) -> Layout:
        configured, may_be_ours = self._configured(row), self._is_jsonl and "question" in row
        roles = decide_roles(row, configured, recorded=self._recorded, may_be_ours=may_be_ours)
        filled = [column for column in row if row[column] != "empty"]
        labels = {c: role.name for c, role in roles.items() if role.name in RETRIEVAL_LABELS}
        own = [column for column in labels if fold(column) == fold(labels[column])]
        # A row's labels under our own names are never replaced by those under another name.
        is_labelled = any(column in filled for column in own)
        passed_over = [
            column
            for column, field in labels.items()
            if is_labelled and column not in own and (may_be_ours or field == "evidence")
        ]
        roles = {column: role for column, role in roles.items() if column not in passed_over}
        aside = in_our_shape(roles, recorded=self._recorded) if may_be_ours else ()
        roles = {column: role for column, role in roles.items() if column not in aside}

        columns = {field: column for field, column in configured.items() if column}
        ties = {}
        for field in dict.fromkeys(role.name for role in roles.values()):
            claims = {
                column: (column not in filled and rank != OWN, rank)
                for column, (name, rank) in roles.items()
                if name == field
            }
            best = [column for column in row if claims.get(column) == min(claims.values())]
            columns[field] = min(best)
            if len(best) > 1 and best[0] in filled:
                ties[field] = best
        # A "contexts" column that is not read as evidence holds the retrieved contexts.
        is_free = "contexts" not in (*columns, *columns.values(), *configured)
        if "contexts" in row and is_free and (may_be_ours or is_labelled):
            columns["contexts"] = "contexts"
        if "question" in columns:
            columns.pop(MESSAGES, None)

        metadata = tuple(column for column in row if column not in columns.values())
        faults = {}
        for column in metadata:
            meant = None if role_of(column) else field_meant_by(column)
            if meant and meant not in columns and meant not in configured:
                faults[meant] = (
                    f'unknown field "{column}". Did you mean "{meant}"? If not, rename the '
                    f"column, or set {setting_line(meant, NONE)}."
                )
        taken_for = {}
        for column in row:
            if not (role := role_of(column)) or column in (*passed_over, *configured.values()):
                continue
            field = roles[column].name if column in roles else _METADATA
            field = "reference" if field == "references" else field
            # Contexts that lose to gold passages in one row must not fill in for them in another.
            is_chosen = column in (columns.get(field), *ties.get(field, ()))
            if role.name == SOME_CONTEXTS and not is_chosen:
                field = _METADATA
            # An empty grade counts too, or its document would pass as relevant.
            matters = any(c in filled for c in labels) if role.name == GRADE else column in filled
            if matters and column not in configured and row[column] != "assertion":
                taken_for[column] = field
        is_ours = may_be_ours and all(c == f or f in configured for f, c in columns.items())
        return Layout(columns, metadata, faults, ties, taken_for, is_ours)

    def disagreements(self) -> Iterator[Fault]:
        readings: dict[str, dict[str, tuple[int, Layout]]] = {}
        for line, layout in self.layouts.values():
            for column, field in layout.taken_for.items():
                readings.setdefault(column, {}).setdefault(field, (line, layout))
        ignored = {_METADATA, *(() if self._recorded else OUTPUT_ROLES)}
        for column, firsts in readings.items():
            if len(firsts) > 1 and not firsts.keys() <= ignored:
                (first, (line, _)), (second, (here, _)), *_ = firsts.items()
                fields = [field for field in firsts if field != _METADATA]
                cures = [setting_line(field, column) for field in fields]
                if _METADATA in firsts:
                    instead = firsts[_METADATA][1].columns.get(fields[0], NONE)
                    cures.append(setting_line(fields[0], instead))
                yield Fault(
                    here,
                    f'"{column}" looks like {second} in this row, but like {first} on line {line}. '
                    f"Say what it is in the settings: {' or '.join(cures)}.",
                )

    def description(self, rows: Sequence[RawRow]) -> Iterator[str]:
        """Notes on how the columns were read. None are needed if they all have our own names."""
        layouts = [layout for _, layout in self.layouts.values()]
        names = list(dict.fromkeys(name for name, _ in chain.from_iterable(self.layouts)))
        filled = {name for key in self.layouts for name, content in key if content != "empty"}
        pairs = {
            (column, field)
            for key, (_, layout) in self.layouts.items()
            for field, column in layout.columns.items()
            if column not in filled or (column, "empty") not in key
        }
        used = sorted(pairs, key=lambda pair: (names.index(pair[0]), pair[1]))
        unread = {
            name
            for key, (_, layout) in self.layouts.items()
            for name in layout.metadata
            if (role_of(name) or names_answer(name)) and (name, "empty") not in key
        }
        aside = [
            name
            for name in names
            if name in unread and not all(is_blank(row.fields.get(name)) for row in rows)
        ]
        kept = [name for name in names if name not in dict(used) and name not in aside]
        is_plain = all(column == field for column, field in used) and not self._field_map.unread
        needs_note = not (is_plain and (all(each.is_ours for each in layouts) or not kept))
        output = () if self._recorded else OUTPUT_ROLES
        shown = [(field, c if c == field else f"{c} as {field}") for c, field in used]
        if needs_note:
            yield "columns: " + ", ".join(text for field, text in shown if field not in output)
        if ignored := [text for field, text in shown if field in output]:
            yield f"recorded output, which a live pipeline ignores: {', '.join(ignored)}"
        if aside:
            texts = (f"{name} in some rows" if name in dict(used) else name for name in aside)
            yield f"set aside as metadata (fields overrides this): {listing(texts, 20)}"
        if kept and needs_note:
            yield f"kept as metadata: {listing(kept, 12)}"
