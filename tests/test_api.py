import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pandas
import pytest
from project import GOOD, MIXED_ROWS, distinct, examples, invention, miss, row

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
    return json.loads(Path("api.json").read_bytes())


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
    tables = [pandas.DataFrame(run.records()).drop(columns="set") for run in runs]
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
        together = asyncio.Barrier(4)

        async def ask_async(question, case):
            await together.wait()
            return ask(question, case)

        return evaluate(distinct(4), ask_async, pipeline_timeout=5)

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
    project.conftest(examples("extending.md", "python")[0], name="checks/rag/conftest.py")
    project.golden(row("a"))
    assert "brevity" in evaluate("golden.jsonl", ask).rows[0].scores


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
    script = project.write("script.py", examples("python.md", "python")[0])
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert (project.path / "report.html").is_file()
