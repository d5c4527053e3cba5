import re

import pytest
from project import GOOD, assert_refused, distinct, row
from stub_rules import blocks

from pytest_ragquartet import evaluate

# The stub judge looks for the quoted words.
DAYS, NO_SUING = "Says 'days'.", "Never says 'sue'."
SUING = f"{GOOD} Or sue."
RULES_ONLY = 'metrics = ["criteria", "days", "no_suing", "must_contain"]\n'


def settings(project, more=RULES_ONLY, **criteria):
    criteria = {"days": DAYS, "no_suing": NO_SUING} | criteria
    lines = "".join(f'"{name}" = "{text}"\n' for name, text in criteria.items())
    project.settings(f"{more}\n[tool.ragquartet.criteria]\n{lines}")


def asked(judge):
    return [found for prompt in judge.prompts if (found := blocks(prompt, "criterion"))]


def test_all_criteria_of_a_row_take_one_request(project, judge):
    settings(project, "")
    history = ["Hello", "Hi"]
    own = ["Says 'receipt'.", DAYS]
    project.golden(row("a", answer=f"<think>hm</think>{SUING}", criteria=own, history=history))
    result = project.gate("--rag-report=r.html", "--rag-report=r.md")
    assert asked(judge) == [[NO_SUING, DAYS, "Says 'receipt'."]]
    (prompt,) = [each for each in judge.prompts if blocks(each, "criterion")]
    assert [len(blocks(prompt, kind)) for kind in ("history", "question", "passage")] == [2, 1, 1]
    assert blocks(prompt, "answer") == [SUING]
    scores = project.column("scores")["a"]
    assert [scores[name] for name in ("criteria", "days", "no_suing")] == [0.5, 1, 0]
    result.stdout.fnmatch_lines(["*not met:*receipt*By rule.", "*not met:*sue*By rule."])
    assert project.column("labels")["a"]["criteria"] == own
    for name in ("r.html", "r.md"):
        assert "not met:" in (project.path / name).read_text("utf-8")


def test_a_criterion_that_cannot_be_decided_is_an_error(project):
    settings(project)
    project.golden(row("a", criteria="Follows the guide.", known_bad={"criteria": "later"}))
    result = project.gate("--rag-report=r.html", "--rag-report=r.md")
    result.stdout.fnmatch_lines(['*cannot decide a criterion: "Follows the guide." By rule.'])
    assert (result.ret, project.column("outcome")) == (1, {"a": "error"})
    assert project.mean("criteria") == (None, 0)


def test_a_reply_that_skips_a_criterion_is_asked_again(project, judge):
    settings(project)
    project.golden(row("a"))
    judge.reply_first({"verdicts": [{"criterion": 1, "explanation": "", "verdict": "met"}]})
    assert (project.gate().ret, len(judge.requests)) == (0, 2)


def test_the_embedded_judge_refuses_before_anything_runs(project):
    settings(project)
    project.golden(row("a", must_contain="days"))
    result = project.gate("--rag-judge=local")
    assert_refused(result, "*cannot rule on criteria*: days, no_suing.", '*Set "judge" to an LLM*')
    assert project.calls == []
    settings(project, 'metrics = ["must_contain"]')
    result = project.gate("--rag-judge=local")
    result.stdout.fnmatch_lines(["*not checked*leaves it out: days, no_suing"])
    assert result.ret == 0


@pytest.mark.parametrize(
    "name",
    ["no advice", "request", "criteria", "faithfulness", "cache", "tmp_path", "rag_pipeline", "db"],
)
def test_bad_names_are_refused_only_with_the_gate_on(project, name):
    settings(project, **{name: DAYS})
    project.conftest("@pytest.fixture(name='db')\ndef database(): pass")
    project.golden(row("a"))
    project.tests("def test_other(): pass")
    assert_refused(project.gate(), f'*"{name}"*')
    project.pytest().assert_outcomes(passed=1)


def test_a_metric_from_a_hook_does_not_hide_a_fixture(project):
    project.conftest("""
        from pytest_ragquartet import Metric

        def pytest_ragquartet_metrics():
            return [Metric(name="tmp_path", half="generator", threshold=1, score=lambda s: 1)]
    """)
    project.tests("def test_other(tmp_path): assert tmp_path.is_dir()")
    project.pytest().assert_outcomes(passed=1)


def test_fixtures_and_markers(project, judge):
    settings(project)
    project.golden(row("a", answer=SUING, criteria=DAYS, must_contain="days"))
    project.tests("""
        def test_scores(days, no_suing, criteria, must_contain):
            assert (days, no_suing, criteria, must_contain) == (1, 0, 1, 1)

        def test_unused(must_not_contain): assert False

        @pytest.mark.rag_thresholds(no_suing=0)
        def test_marked(quartet): pass

        def test_named_alone(days): assert days == 1
    """)
    project.pytest().assert_outcomes(skipped=4)
    result = project.gate("-v")
    result.stdout.fnmatch_lines(
        ["*test_scores*PASSED*", "*marked*PASSED*", "*alone*PASSED*", "*unused*SKIPPED*"]
    )
    assert len(judge.requests) == 1


def test_with_the_gate_off_a_nested_project_skips_and_own_fixtures_win(project):
    table = f'[tool.ragquartet.criteria]\ndays = "{DAYS}"\nmine = "{DAYS}"'
    project.write("app/pyproject.toml", table)
    project.conftest("@pytest.fixture\ndef mine(): return 7")
    project.tests("def test_a(days): pass\ndef test_b(mine): assert mine == 7", "app/test_app.py")
    project.pytest().assert_outcomes(skipped=1, passed=1)


def test_a_fixture_named_criteria_in_the_users_plugin_wins(project):
    project.write("my_fixtures.py", "import pytest\n@pytest.fixture\ndef criteria(): return 7")
    project.conftest('pytest_plugins = ["my_fixtures"]')
    project.tests("def test_a(criteria): assert criteria == 7")
    project.pytest().assert_outcomes(passed=1)


@pytest.mark.parametrize("gate", ["baseline", "suite"])
def test_gates_block_a_fall_and_do_not_compare_a_reworded_criterion(project, gate):
    more = f'{RULES_ONLY}gate = "{gate}"'
    settings(project, more)
    project.adopt(*distinct(12, answer=SUING))
    assert project.gate().ret == 0
    settings(project, more, no_suing="Never says 'Or'.")
    result = project.gate()
    result.stdout.fnmatch_lines(["*cannot be compared on no_suing.*"])
    assert result.ret == 1
    settings(project, more)
    project.golden(*distinct(12, answer="Just sue."))
    assert project.gate().ret == 1


def test_a_row_with_reworded_criteria_is_new(project):
    settings(project, f'{RULES_ONLY}gate = "baseline"')
    project.adopt(row("a", criteria="Says 'x'."))
    assert project.gate().ret == 0
    project.golden(row("a", criteria="Says 'z'."))
    assert (project.gate().ret, project.column("baseline")) == (1, {"a": None})


def test_an_overrule_lapses_only_with_its_own_criterion(project, ragquartet):
    settings(project)
    project.golden(row("a", answer=SUING))
    id_ = re.search(r"overrule (\w+) pass", project.gate().stdout.str())[1]
    assert ragquartet("overrule", id_, "pass", "--why", "A name.").ret == 0
    settings(project, days="Says '30'.")
    assert project.gate().ret == 0
    settings(project, no_suing="Never says 'Or sue'.")
    assert project.gate().ret == 1


def test_a_dry_run_and_the_budget(project, judge):
    settings(project, f"{RULES_ONLY}budget = 0")
    project.golden(*distinct(2))
    dry_run = project.gate("--rag-dry-run")
    dry_run.stdout.fnmatch_lines(["*2 misses*"])
    stopped = project.gate()
    stopped.stdout.fnmatch_lines(["*budget*"])
    assert (dry_run.ret, stopped.ret) == (0, 1)
    assert judge.requests == []


def test_workers_and_shards_give_the_same_scores(project, judge, ragquartet):
    settings(project)
    project.golden(*distinct(4, answer=SUING, criteria=DAYS, must_contain="x"))
    project.tests("def test_days(days): assert days == 1")
    project.on_two_workers().assert_outcomes(passed=4, failed=4)
    whole = [project.column(field) for field in ("scores", "labels", "findings")]
    for n in (1, 2):
        project.pytest("--rag", f"--rag-shard={n}/2", f"--rag-report={n}.json")
    (project.path / "report.json").unlink()
    assert ragquartet("merge", "1.json", "2.json", "-o", "report.json").ret == 1
    assert [project.column(field) for field in ("scores", "labels", "findings")] == whole
    assert len(judge.requests) == 4


def test_evaluate(project):
    run = evaluate(
        [{"question": "When?", "must_not_contain": "sue", "criteria": [DAYS]}],
        lambda question: {"answer": SUING, "contexts": [SUING]},
        criteria={"no_suing": NO_SUING},
    )
    scores = run.rows[0].scores
    assert [scores[name] for name in ("must_not_contain", "criteria", "no_suing")] == [0, 1, 0]
    assert not run.passed


def test_a_criterion_does_not_replace_a_column_of_the_records(project):
    settings(project, "", id=DAYS, question=NO_SUING, error=DAYS)
    run = evaluate([row("a", answer=SUING)], lambda question, case: case.metadata["gives"])
    (record,) = run.records()
    assert (record["id"], record["question"], record["error"]) == ("a", "What about a?", None)
    names = ("scores.id", "scores.question", "scores.error", "days")
    assert [record[name] for name in names] == [1, 0, 1, 1]


def test_a_criterion_is_not_taken_for_something_of_ours_with_a_like_name(project):
    settings(project, 'gate = "suite"', annotations=DAYS, citations_named=DAYS)
    project.tests("def test_fixture(annotations): assert annotations == 1")
    assert project.adopt(row("a")).ret == 0
    assert project.gate("--rag-report=r.md").ret == 0
    assert project.checks()["citations_named"] == "skipped"
    assert "citations not scored" not in (project.path / "r.md").read_text("utf-8")
