"""Turns a golden file into cases, or reports all its faults at once."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pytest_ragquartet.golden.aliases import GRADE, MESSAGES, RETRIEVAL_LABELS, fold, role_of
from pytest_ragquartet.golden.declining import all_decline
from pytest_ragquartet.golden.fields_setting import FieldMapping, check_fields
from pytest_ragquartet.golden.ids import (
    grades_of,
    references_of,
    relevant_ids_of,
    row_ids,
    rules_of,
)
from pytest_ragquartet.golden.linked_files import LinkedFiles
from pytest_ragquartet.golden.mapping.columns import Columns, Layout, name_faults
from pytest_ragquartet.golden.mapping.conversion import RowConverter
from pytest_ragquartet.golden.mapping.joins import (
    join_graded_lines,
    join_numbered_columns,
    join_passage_lines,
)
from pytest_ragquartet.golden.mapping.unread import unread_label_faults
from pytest_ragquartet.golden.qrels import join_qrels
from pytest_ragquartet.golden.raw import Fault, Fields, RawRow, Unreadable, setup_error
from pytest_ragquartet.golden.readers import read_rows
from pytest_ragquartet.golden.schema import row_faults
from pytest_ragquartet.golden.sources import read_source
from pytest_ragquartet.model import Case, canonical_id
from pytest_ragquartet.settings import RECORDED, TABLE, Settings
from pytest_ragquartet.text import counted, listing


class Golden(NamedTuple):
    cases: list[Case]
    # Lines that say how the file was read. Empty if it is in our own shape.
    notes: tuple[str, ...]


def load_golden(
    path: Path,
    name: str,
    metrics: Collection[str],
    settings: Settings,
    hook: Callable[..., Iterable[object] | None] = read_rows,
) -> Golden:
    """Load the rows that `hook` gives for `path`, which need not exist if they are in memory.

    `name` is what messages call the set. `metrics` are the metric names that rows may use.
    """
    check_fields(settings.fields, f"{settings.file}: tool.{TABLE}.fields")
    field_map, recorded = FieldMapping.of(settings.fields), settings.pipeline == RECORDED
    # All sets share the `fields` setting, so a column that it names may be in another set.
    is_shared = bool(set(settings.golden_paths) - {path})
    try:
        kind, rows, faults = read_source(path, settings.fields, hook)
        new_columns = partial(
            Columns, field_map, recorded=recorded, is_jsonl=kind == "lines", is_shared=is_shared
        )
        # `trial` sees lines before they are joined, so its layouts must not count as the file's.
        columns, trial = new_columns(), new_columns()
        joined = [
            *([] if faults else join_qrels(path, name, rows, field_map, is_shared=is_shared)),
            *join_numbered_columns(rows, field_map),
            *join_passage_lines(rows, field_map, lambda row: GRADE in trial.layout_of(row).columns),
        ]
        layouts = list(map(columns.layout_of, rows))
        missing = list(_missing_columns(columns, field_map, may_lack=is_shared)) if rows else []
    except Unreadable as fault:
        raise fault.in_file(name) from None

    converter = RowConverter(field_map, is_typed=kind != "table")
    linked = LinkedFiles(path.parent, settings.folder)
    converted, reported = [], set[str]()
    for row, layout in zip(rows, layouts, strict=True):
        fields, messages = converter.convert(row, layout)
        messages += linked.read_into(fields, layout.columns)
        converted.append(fields)
        if "question" not in fields and not messages and "question" not in layout.faults:
            messages.append('the row has no "question". Add one.')
        messages += row_faults(fields, layout.columns, metrics)
        # Report a wrong column name once, not for every row.
        new = [fault for fault in name_faults(row.fields, layout) if fault not in reported]
        reported.update(() if layout.is_ours else new)
        messages += new
        faults += [Fault(row.line, message) for message in messages]
    faults += [*columns.disagreements(), *converter.disagreements()]
    description = list(columns.description(rows))
    is_graded = any(GRADE in layout.columns for layout in layouts)
    if is_graded and not faults:
        firsts = join_graded_lines(rows, converted, faults)
        if len(firsts) < len(rows):
            joined.append(
                f"{len(rows)} graded lines were joined into {counted(len(firsts), 'row')}"
            )
        rows, layouts = [rows[at] for at in firsts], [layouts[at] for at in firsts]
        converted = [converted[at] for at in firsts]
    # Until they are joined, the lines of one question repeat its id.
    if not (is_graded and faults):
        faults += _repeated_ids(rows, converted, layouts)
    if not faults:
        faults += unread_label_faults(rows, converted, layouts, field_map)
    if not faults:
        lines = [row.line for row in rows]
        ids, faults = row_ids(converted, lines, from_labels=bool(field_map.id_from))
    if faults:
        raise setup_error(name, faults)
    joined += _mark_declining(rows, converted)
    cases = list(map(_case, ids, rows, converted, layouts))
    return Golden(cases, (*description, *joined, *missing, *converter.notes(), *linked.notes()))


def _mark_declining(rows: Sequence[RawRow], converted: Sequence[Fields]) -> list[str]:
    """Makes a row unanswerable if its reference declines, unless it says that it is answerable."""
    lines = []
    for row, fields in zip(rows, converted, strict=True):
        if fields.get("answerable") is None and all_decline(references_of(fields)):
            for label in RETRIEVAL_LABELS:
                fields.pop(label, None)
            fields["answerable"] = False
            lines.append(str(row.line))
    note = f'the reference declines on line {listing(lines)}: read as "answerable": false'
    return [note] if lines else []


def _missing_columns(columns: Columns, field_map: FieldMapping, *, may_lack: bool) -> Iterator[str]:
    names = dict.fromkeys(name for key in columns.layouts for name, _ in key)
    layouts = [layout for _, layout in columns.layouts.values()]
    known = f"Its columns are: {listing(names, 20)}."
    for field, column in field_map.columns.items():
        if field not in names and not any(fold(name) == fold(column) for name in names):
            message = f'fields.{field} names the column "{column}", which this file lacks'
            # A name that only grew, such as "Labels v2", is the same column and must not be lost.
            is_renamed = any(not role_of(n) and fold(n).startswith(fold(column)) for n in names)
            if is_renamed or not may_lack:
                raise Unreadable(f"{message}. {known}")
            yield message
    if not any({"question", MESSAGES} & {*each.columns, *each.faults} for each in layouts):
        raise Unreadable(
            f'this file has no "question". {known} Add a header or a key of that name, or name '
            "the column in the setting fields.question.",
        )


def _repeated_ids(
    rows: Sequence[RawRow], converted: Sequence[Fields], layouts: Sequence[Layout]
) -> Iterator[Fault]:
    firsts: dict[str, RawRow] = {}
    for row, fields, layout in zip(rows, converted, layouts, strict=True):
        id_ = canonical_id(fields.get("id"))
        if id_ is not None and (first := firsts.setdefault(id_, row)) is not row:
            cure = "Rename one" if layout.is_ours else 'Rename one, or set fields.id = "none"'
            yield Fault(row.line, f'duplicate id "{id_}", first used on line {first.line}. {cure}.')


def _case(id_: str, row: RawRow, fields: Fields, layout: Layout) -> Case:
    given = {name: value for name, value in fields.items() if value is not None}
    turns = given.get("history", ())
    return Case(
        id=id_,
        line=row.line,
        question=given["question"],
        relevant_ids=relevant_ids_of(given),
        grades=grades_of(given),
        evidence=tuple(given.get("evidence", ())) or None,
        references=references_of(given),
        answerable=given.get("answerable", True),
        history=tuple({"role": turn["role"], "content": turn["content"]} for turn in turns),
        tags=tuple(dict.fromkeys(given.get("tags", ()))),
        thresholds={name: float(value) for name, value in given.get("thresholds", {}).items()},
        known_bad=given.get("known_bad", {}),
        recorded={name: given[name] for name in ("answer", "contexts") if name in given},
        metadata={name: row.fields[name] for name in layout.metadata},
        **rules_of(given),
    )
