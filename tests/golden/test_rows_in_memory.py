"""Rows that a hook returns from memory, as dicts or as the records of a data frame."""

import copy

import numpy as np
import pytest
from golden_samples import Files

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.model import QUARTET
from pytest_ragquartet.settings import Settings

ROWS = [
    {"id": 7, "question": "a", "relevant_ids": [1, 2], "answerable": True, "size": 3},
    {"id": None, "question": "b", "relevant_ids": {"4": 2}, "reference": None, "size": None},
    {"question": "z", "evidence": ["x", "y"], "tags": ["t"], "reference": "N/A", "category": "c"},
    {"question": "c", "answerable": False, "thresholds": {"faithfulness": 0.5}, "tags": None},
    {"question": "d", "answer": "e", "contexts": [{"id": "f", "text": "g"}], "history": ["h", "i"]},
]
# What a data frame may hold in place of those values.
FRAME_VALUES = [
    {"id": np.float64(7), "relevant_ids": np.array([1, 2]), "size": np.int64(3)},
    {"id": np.nan, "relevant_ids": {4: np.int64(2)}, "size": np.float32("nan")},
    {"question": np.str_("z"), "evidence": np.array(["x", "y"]), "tags": ("t",)},
    {"answerable": np.False_, "thresholds": {"faithfulness": np.float32(0.5)}, "tags": np.nan},
    {"contexts": np.array([{"id": "f", "text": "g"}]), "history": ("h", "i")},
]
RECORDS = [row | values for row, values in zip(ROWS, FRAME_VALUES, strict=True)]


def load(path, rows, pipeline="fixture"):
    settings = Settings(folder=path.parent, pipeline=pipeline)
    return load_golden(path, "rows", QUARTET, settings, lambda **_: rows)


@pytest.mark.parametrize("pipeline", ["fixture", "recorded"])
@pytest.mark.parametrize("rows", [ROWS, RECORDS], ids=["dicts", "records"])
def test_rows_load_as_they_do_from_json_lines(tmp_path, rows, pipeline):
    expected = Files(tmp_path).load("jsonl", ROWS, pipeline)
    # By repr, because a numpy scalar equals the plain value.
    assert repr(load(tmp_path / "absent", rows, pipeline)) == repr(expected)


def test_the_missing_value_of_pandas_is_an_empty_cell(tmp_path):
    missing = type("NAType", (), {})()
    [case] = load(tmp_path / "absent", [{"question": "a", "reference": missing}]).cases
    assert case.reference is None


def test_the_names_of_other_tools_are_mapped(tmp_path):
    rows = [{"user_input": "a", "reference_contexts": np.array(["b", "c"])}]
    [case] = load(tmp_path / "absent", rows).cases
    assert (case.question, case.evidence) == ("a", ("b", "c"))


def test_the_given_rows_are_not_changed(tmp_path):
    rows = copy.deepcopy(ROWS)
    load(tmp_path / "absent", rows)
    assert rows == ROWS


def test_a_fault_names_the_row(tmp_path):
    with pytest.raises(SetupError, match='rows:2: "question" must be a string'):
        load(tmp_path / "absent", [{"question": "a"}, {"question": np.int64(1)}])


def test_a_file_that_a_hook_reads_has_its_cells_converted(tmp_path):
    (path := tmp_path / "g.toml").touch()
    [case] = load(path, [{"question": "a", "relevant_ids": "b|c", "category": "d"}]).cases
    assert (case.relevant_ids, case.tags) == (("b", "c"), ("d",))
