"""What a released version stored must keep opening whole. Never write these samples again.

Their verdicts are from the rule-following server of these tests, not from a model.
"""

import json
import shutil
from pathlib import Path

import pytest
from project import examples

from pytest_ragquartet.reports.json_report import json_report, read_report
from pytest_ragquartet.reports.overview import Overview

FROZEN = sorted((Path(__file__).parent / "frozen").iterdir())


@pytest.fixture(params=FROZEN, ids=lambda folder: folder.name)
def frozen(project, request):
    shutil.copytree(request.param, project.path, dirs_exist_ok=True)
    # As text, so that no tool collects or reformats them: the cache's keys hold their hash.
    for source in project.path.glob("*.txt"):
        source.replace(source.with_suffix(".py"))
    # The upgrade step: a pipeline must take the history of a row that has one.
    conftest = (project.path / "conftest.py").read_text()
    project.write("conftest.py", conftest.replace("lambda question:", "lambda question, history:"))
    project.settings('gate = "baseline"')
    return project


def holds(new, old):
    """Whether `new` has all that `old` has. Fields may be added."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


def test_the_cache_replays_and_the_baseline_is_compared(frozen):
    frozen.gate("--rag-cache=replay").assert_outcomes(xfailed=1)
    assert holds(frozen.report["rows"], json.loads(Path("stored.json").read_bytes())["rows"])


def test_the_report_is_read_whole(frozen):
    written_again = json.loads(json.dumps(json_report(Overview(read_report(Path("stored.json"))))))
    assert holds(written_again, json.loads(Path("stored.json").read_bytes()))


def test_a_new_judged_metric_keeps_the_cache_and_the_baseline(frozen, judge):
    conftest = frozen.path / "conftest.py"
    conftest.write_text(conftest.read_text() + examples("extending.md", "python")[2])
    judge.always({"reason": "By rule.", "yes": True})
    frozen.gate().assert_outcomes(xfailed=1)
    assert (frozen.scores("polite"), len(judge.requests)) == ({"refund": 1}, 1)
