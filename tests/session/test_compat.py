"""An xdist that lacks the private names which we use gives the same verdict."""

import os
import re
import shutil
from pathlib import Path

import pytest
import xdist
from project import distinct, invention


@pytest.mark.parametrize("names", ["_send_tests|torun", "nodes|WorkerInteractor", "shutting_down"])
def test_an_xdist_with_other_names_gives_the_same_report(project, tmp_path, monkeypatch, names):
    copy = shutil.copytree(
        Path(xdist.__file__).parent, tmp_path / "xdist", ignore=shutil.ignore_patterns("*.pyc")
    )
    renamed = set()
    for file in copy.rglob("*.py"):
        source, pattern = file.read_text("utf-8"), re.compile(rf"\b({names})\b")
        renamed.update(pattern.findall(source))
        file.write_text(pattern.sub(r"\1_renamed", source), "utf-8")
    assert renamed == set(names.split("|"))

    project.golden(*distinct(12), invention("i"))
    project.gate()
    serial = project.report
    project.conftest(f"import xdist\nassert xdist.__path__ == [{str(copy)!r}]")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    project.on_two_workers().assert_outcomes(passed=12, failed=1)
    assert project.report["rows"] == serial["rows"]
