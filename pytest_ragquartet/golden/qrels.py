"""Joins a file of queries with the "qrels" file that grades their documents, as in BEIR."""

import math
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.fields_setting import NONE, FieldMapping
from pytest_ragquartet.golden.mapping.contents import parse_grade
from pytest_ragquartet.golden.raw import RawRow, Unreadable, text_lines
from pytest_ragquartet.model import canonical_id
from pytest_ragquartet.text import counted, listing

_BESIDE = "qrels.tsv"


def qrels_beside(path: Path) -> list[Path]:
    return [*path.parent.glob(_BESIDE), *sorted(path.parent.glob("qrels/*.tsv"))]


def _choose(path: Path, chosen: str | None, *, is_shared: bool) -> str | None:
    """The qrels file's path from the golden file's folder."""
    if chosen == NONE or (path.stem != "queries" and (is_shared or not chosen)):
        return None
    found = [file.relative_to(path.parent).as_posix() for file in qrels_beside(path)]
    if chosen and not (path.parent / chosen).is_file():
        raise Unreadable(
            f'fields.qrels names "{chosen}", which is not a file. Write its path from this '
            f"file's folder{f': {listing(found)}' if found else ''}."
        )
    if not chosen and len(found) > 1:
        raise Unreadable(
            f"there are several files of labels: {listing(found)}. Choose in the settings, as in "
            f'fields.qrels = "{next((each for each in found if "test" in each), found[0])}".'
        )
    return chosen or next(iter(found), None)


def _read(path: Path) -> dict[str, dict[str, float]]:
    grades: dict[str, dict[str, float]] = {}
    for number, line in enumerate(text_lines(path), 1):
        if not line.strip():
            continue
        cells = [cell.strip() for cell in line.strip().split("\t" if "\t" in line else None)]
        grade = parse_grade(cells[-1])
        if number == 1 and grade is None and len(cells) > 2:
            continue
        # TREC's files have a second column that means nothing.
        if len(cells) not in (3, 4) or not all(cells) or grade is None or not math.isfinite(grade):
            raise Unreadable(
                "write a query's id, a document's id and a grade, with tabs between them.", number
            )
        if grades.setdefault(cells[0], {}).setdefault(cells[-2], grade) != grade:
            raise Unreadable("an earlier line gives this document another grade. Keep one.", number)
    if not grades:
        raise Unreadable(f'this file has no labels. Add them, or set fields.qrels = "{NONE}".')
    return grades


def join_qrels(
    path: Path, name: str, rows: list[RawRow], field_map: FieldMapping, *, is_shared: bool
) -> list[str]:
    """Give the rows a `qrels` column, in place. Return notes that say so."""
    if not (file := _choose(path, field_map.qrels, is_shared=is_shared)):
        return []
    place = (Path(name).parent / file).as_posix()
    try:
        grades = _read(path.parent / file)
    except Unreadable as fault:
        raise fault.in_file(place) from None
    except OSError as error:
        raise SetupError(f"{place} cannot be read ({error.strerror}). Check the file.") from None
    unused, labelled = dict.fromkeys(grades), []
    for row in rows:
        fields = row.fields
        if "text" in fields and not any(map(field_map.asks, fields)):
            fields["query"] = fields.pop("text")
        ids = (canonical_id(cell) for key, cell in fields.items() if field_map.role(key) == "id")
        if id_ := next((each for each in ids if each in grades), None):
            fields["qrels"] = grades[id_]
            unused.pop(id_, None)
            labelled.append(row)
    if unused:
        raise Unreadable(
            f"{file} has labels for ids that no row has: {listing(unused)}. Add those rows, "
            f'remove their labels, or set fields.qrels = "{NONE}".'
        )
    notes = [f"qrels: from {file}"]
    # With a file for each split, the other queries belong to other splits.
    if file != _BESIDE and (others := len(rows) - len(labelled)):
        rows[:] = labelled
        notes.append(f"left out, as {file} does not list them: {counted(others, 'row')}")
    return notes
