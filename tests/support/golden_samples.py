"""Golden files of any format, written and loaded without a pytest run."""

import csv
import io
import json

import openpyxl
import pytest
import yaml

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.model import QUARTET
from pytest_ragquartet.settings import Settings

FORMATS = ("jsonl", "json", "csv", "tsv", "yaml", "xlsx")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, grid in sheets.items():
        sheet = book.create_sheet(title)
        for cells in grid:
            sheet.append(cells)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def written(rows, suffix, write_list=json.dumps):
    if suffix == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows)
    if suffix == "json":
        return json.dumps(rows, indent=1)
    if suffix == "yaml":
        return yaml.safe_dump(rows)
    names = list({name: None for row in rows for name in row})
    values = [[row.get(name) for name in names] for row in rows]
    grid = [
        names,
        *([write_list(v) if isinstance(v, list | dict) else v for v in r] for r in values),
    ]
    if suffix == "xlsx":
        return saved(workbook(Sheet=grid))
    csv.writer(text := io.StringIO(), delimiter="\t" if suffix == "tsv" else ",").writerows(grid)
    return text.getvalue()


def meaning(case):
    """The fields that the row sets, but for its id."""
    names = ("question", "relevant_ids", "grades", "evidence", "reference", "history", "tags")
    fields = {name: getattr(case, name) for name in names if getattr(case, name)}
    if len(case.references) > 1:
        fields["reference"] = case.references
    fields = {name: list(v) if isinstance(v, tuple) else v for name, v in fields.items()}
    return {**fields, **case.recorded, **({} if case.answerable else {"answerable": False})}


class Files:
    def __init__(self, folder):
        self.folder = folder

    def write(self, suffix, content):
        if not isinstance(content, str | bytes):
            content = written(content, suffix) if isinstance(content, list) else json.dumps(content)
        path = self.folder / f"g.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def load(self, suffix, content, pipeline="fixture", **fields):
        path = self.write(suffix, content)
        settings = Settings(folder=self.folder, pipeline=pipeline, fields=fields)
        return load_golden(path, path.name, QUARTET, settings)

    def read(self, *file, **how):
        return [meaning(case) for case in self.load(*file, **how).cases]

    def fault(self, *file, **how):
        with pytest.raises(SetupError) as caught:
            self.load(*file, **how)
        assert "Traceback" not in str(caught.value)
        assert " raised " not in str(caught.value)
        return str(caught.value)
