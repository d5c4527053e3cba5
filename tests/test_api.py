import asyncio
import subprocess
import sys
from pathlib import Path

import pandas
import pytest
from project import GOOD, MIXED_ROWS, distinct, examples, invention, miss, row, without_times

from pytest_ragquartet import (
    InProcessJudge,
    Metric,
    Reading,
    Ruling,
    Rulings,
    SetupError,
    evaluate,
)


def ask(question, case):
    return case.metadata["gives"]


def saved(run):
    run.save("api.json")
    return without_times(Path("api.json").read_bytes())


@pytest.mark.parametrize("gate", ["rows", "baseline", "suite"])
def test_the_verdict_is_that_of_pytest_and_the_cache_is_shared(project, judge, gate):
    project.settings(f'gate = "{gate}"\nsuite = {{ faithfulness = 0.99 }}')
    project.adopt(*distinct(10), row("i"), miss("m"))
    project.golden(*distinct(10), invention("i"), miss("m"), row("new"))
    code, requests = project.gate().ret, len(judge.requests)
    run = evaluate("golden.jsonl", ask)
    assert (code, run.passed, bool(run), len(judge.requests)) == (1, False, False, requests)
    for part in ("rows", "checks", "summary"):
        assert saved(run)[part] == project.report[part]


def test_rows_as_dicts_and_as_a_data_frame_give_those_of_the_file(project):
    project.golden(*MIXED_ROWS)
    runs = [evaluate(rows, ask) for rows in (None, MIXED_ROWS, pandas.DataFrame(MIXED_ROWS))]
    tables = [pandas.DataFrame(run.records()).drop(columns=["set", "seconds"]) for run in runs]
    assert list(tables[0]["outcome"]) == ["passed", "failed", "failed", "error", "xfailed"]
    assert runs[0].rows[2].scores["faithfulness"] == tables[0]["faithfulness"][2] == 0.5
    assert all(table.equals(tables[0]) for table in tables)


def test_the_columns_of_another_tool_and_recorded_answers(project):
    table = pandas.DataFrame({"user_input": ["When?"], "response": [GOOD]})
    run = evaluate(table.assign(retrieved_contexts=[[GOOD]]), pipeline="recorded")
    assert (run.passed, run.means["faithfulness"]) == (True, 1.0)


def test_keywords_override_the_settings(project):
    project.settings("thresholds = { context_precision = 0.9 }")
    rows = [invention("i") | {"relevant_ids": ["returns"]}]
    run = evaluate(rows, ask, thresholds={"faithfulness": 0.5}, cache="off")
    assert (run.passed, project.cache_files) == (True, [])
    assert run.rows[0].thresholds["context_precision"] == 0.9


def test_the_budget_and_a_dry_run_send_nothing(project, judge):
    assert evaluate([row("a")], ask, dry_run=True).usage.misses == 2
    run = evaluate([row("a")], ask, budget=0)
    assert (run.passed, judge.requests) == (False, [])
    assert "budget" in run.rows[0].error


def test_pytest_compares_with_the_baseline_that_it_writes(project):
    project.settings('gate = "baseline"')
    project.golden(miss("m"))
    with pytest.raises(SetupError, match=r"evaluate\(..., update_baseline=True\)"):
        evaluate("golden.jsonl", ask)
    assert evaluate("golden.jsonl", ask, update_baseline=True)
    assert evaluate([row("a")], ask, update_baseline=True)
    project.gate().assert_outcomes(xfailed=1)
    project.gate("--rag-update-baseline")
    assert [line["set"] for line in project.baseline] == ["<rows>", "golden.jsonl"]


def test_an_async_pipeline_overlaps_inside_a_running_loop(project):
    async def notebook():
        together, cell = asyncio.Barrier(4), asyncio.current_task()

        async def ask_async(question, case):
            await together.wait()
            # Otherwise Python 3.14 refuses to run this task.
            assert asyncio.current_task(cell.get_loop()) is not cell
            return ask(question, case)

        run = evaluate(distinct(4), ask_async, pipeline_timeout=1)
        assert asyncio.current_task() is cell
        return run

    assert asyncio.run(notebook()).passed


def test_a_stopped_run_is_red(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "no url")
    run = evaluate(distinct(3), ask)
    assert not run.passed
    assert "ANTHROPIC_BASE_URL" in str(run)


def test_a_judge_and_a_metric_can_be_objects(project, judge):
    class Doubter(InProcessJudge):
        name, version = "doubter", "1"

        def read_answer(self, task):
            return Reading("answered", 1.0, (task.answer,))

        def check_claims(self, task):
            return Rulings((Ruling("unsupported"),))

    half = Metric(name="half", half="generator", threshold=0.4, score=lambda sample: 0.5)
    run = evaluate([row("a")], ask, judge=Doubter(), metrics=["faithfulness", half])
    assert (run.rows[0].scores, judge.requests) == ({"faithfulness": 0.0, "half": 0.5}, [])


def test_it_finds_the_hooks_that_pytest_finds(project):
    project.no_conftest()
    project.conftest(examples("reference/extending.md", "python")[0], name="checks/rag/conftest.py")
    project.golden(row("a"))
    assert "brevity" in evaluate("golden.jsonl", ask).rows[0].scores


STRICT = """
from pytest_ragquartet import Metric

def pytest_ragquartet_metrics():
    return [Metric(name="strict", half="generator", threshold=1, score=lambda sample: 0.5)]
"""


def test_it_has_the_metrics_of_the_pipelines_conftest_below_another(project):
    project.write("conftest.py", "def pytest_ragquartet_judge(name): pass")
    project.conftest(STRICT, name="tests/conftest.py")
    project.golden(row("a"))
    assert (project.gate().ret, evaluate(None, ask).rows[0].blocking) == (1, ("strict",))


def test_it_has_the_metrics_of_pytest_plugins(project):
    project.conftest("pytest_plugins = ['pytester', 'listing']")
    project.write("listing.py", "pytest_plugins = 'strict_metrics'")
    project.write("strict_metrics.py", STRICT)
    project.golden(row("a"))
    assert (project.gate().ret, evaluate(None, ask).rows[0].blocking) == (1, ("strict",))


@pytest.mark.parametrize("line", ["pytest.importorskip('absent')", "raise SystemExit(0)"])
def test_a_conftest_that_skips_or_exits_is_refused(project, line):
    project.conftest(STRICT + line)
    with pytest.raises(BaseException, match=r"Loading .*conftest\.py") as refusal:
        evaluate([row("a")], ask)
    assert refusal.type is SetupError


@pytest.mark.parametrize("golden", [None, ["a/g.jsonl", Path("b/g.jsonl")]])
def test_the_sets_of_several_projects_have_the_names_that_pytest_gives(project, golden):
    project.settings(golden=["a/g.jsonl", "b/g.jsonl"])
    for name in "ab":
        project.settings(golden="g.jsonl", name=f"{name}/pyproject.toml")
        project.golden(row(name), name=f"{name}/g.jsonl")
    project.gate()
    assert saved(evaluate(golden, ask))["rows"] == project.report["rows"]


def test_one_metric_needs_no_list_and_a_path_may_start_at_home(project):
    project.golden(row("a"), name=Path.home() / "g.jsonl")
    half = Metric(name="half", half="generator", threshold=0.4, score=lambda sample: 0.5)
    assert evaluate("~/g.jsonl", ask, metrics=half).means == {"half": 0.5}


def test_it_shows_progress_and_displays_itself_as_text(project, capsys):
    run = evaluate([invention("<b>", question="<script>?")], ask, progress=True)
    assert "1/1" in capsys.readouterr().err
    assert repr(run) == "<Evaluation Blocked: 1 of 1 row failed>"
    assert "Hallucination" in run._repr_html_()
    assert "&lt;script&gt;" in run._repr_html_()


def test_extra_output_is_kept_in_the_report(project):
    extra = {"model": "small", "cost": float("nan"), "client": object()}
    run = evaluate([row("a")], lambda question, case: ask(question, case) | extra)
    assert saved(run)["rows"][0]["metadata"] == {
        "model": "small",
        "cost": None,
        "client": "<object>",
    }


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ([[row("a")]], {}, "cannot use the rag_pipeline fixture"),
        ([[row("a")], 3], {}, "The pipeline is a int"),
        (
            [[row("a")], ask],
            {"juge": "local"},
            'evaluate.juge is not a setting. Did you mean "judge"',
        ),
        ([[row("a")], ask], {"cache": "on"}, "evaluate.cache must be"),
        ([row("a"), ask], {}, "a list of dicts"),
        ([[row("a"), 3], ask], {}, "Row 2 is a int"),
        ([pandas.Series(["When?"]), ask], {}, "Row 1 is a str"),
        ([pandas.DataFrame([["a", "b"]], columns=["question"] * 2), ask], {}, "named question"),
        ([[], ask], {}, "empty"),
        (["absent.jsonl", ask], {}, "absent.jsonl.*cannot be read"),
    ],
)
def test_bad_input_names_its_cure(project, arguments, keywords, message):
    with pytest.raises(SetupError, match=message):
        evaluate(*arguments, **keywords)


def test_the_manual_runs_without_a_pytest_session(project):
    project.golden(row("a"))
    project.write("my_app.py", f"def ask(question): return {row('a')['gives']}")
    script = project.write("script.py", examples("reference/python.md", "python")[0])
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert (project.path / "report.html").is_file()
