import pytest
from project import distinct, invention, miss, row


@pytest.fixture
def floors(project):
    project.settings("""
        thresholds.faithfulness = 0.5
        suite.faithfulness = 0.8
        suite.pass_rate = 1
    """)
    project.golden(row("a"), invention("b"))
    return project


def test_a_floor_fails_a_run_whose_rows_pass(floors):
    result = floors.gate()
    assert result.ret == 1
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(
        [
            "The mean faithfulness of 2 rows is 0.75, under the floor of 0.80.",
            "FAILED golden.jsonl::gate[[]faithfulness[]]*",
        ]
    )


def test_the_id_of_a_check_pastes_back(floors):
    floors.pytest("golden.jsonl::gate[faithfulness]").assert_outcomes(passed=3, failed=1)


def test_a_mean_equal_to_its_floor_passes(project):
    project.settings('metrics = "context_precision"\nsuite.context_precision = 0.4')
    project.golden(*(row(f"r{n}", wanted="a", got="a" * n + "b" * (10 - n)) for n in (1, 7)))
    assert project.gate().ret == 0
    assert project.report["summary"]["context_precision"]["mean"] < 0.4


@pytest.mark.parametrize(
    "selection",
    [["-k", "not [b]"], ["golden.jsonl::test_rag[a]"], ["--deselect=golden.jsonl::test_rag[b]"]],
)
def test_a_partial_run_skips_floors_visibly(floors, selection):
    floors.gate(*selection).assert_outcomes(passed=1, skipped=2, deselected=None)
    assert not floors.report["complete"]


def test_a_run_stopped_early_is_partial(floors):
    floors.golden(miss("a"), row("b"))
    floors.gate("-x").assert_outcomes(failed=1, skipped=2)
    assert floors.column("outcome") == {"a": "failed"}
    assert not floors.report["complete"]


def test_an_error_is_not_left_out_of_a_floor(floors):
    floors.golden(row("a"), row("b", gives=None))
    floors.gate()
    assert floors.checks() == {"faithfulness": "error", "pass_rate": "error"}


def test_a_known_bad_row_lowers_the_pass_rate(floors):
    floors.golden(row("a"), miss("b", known_bad={"context_recall": "later"}))
    floors.gate().stdout.fnmatch_lines(["The pass rate of 2 rows is 0.50, under*"])


def test_a_floor_on_a_metric_that_was_never_scored_fails(project):
    project.settings("suite.context_recall = 0.5")
    project.golden(row("a", wanted=None))
    project.gate()
    assert project.checks() == {"context_recall": "failed"}


@pytest.mark.parametrize("selection", [["-k", "unit"], ["-m", "not rag"], ["-k", "nothing_at_all"]])
def test_selecting_no_row_is_not_green(project, selection):
    project.golden(row("a"))
    project.tests("def test_unit(): pass")
    result = project.gate(*selection)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["Nothing was checked. No row was selected*"])


def test_skipping_every_row_is_not_green(project):
    project.settings('metrics = "context_recall"')
    project.golden(row("a", wanted=None))
    result = project.gate()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["Nothing was checked. No metric applies to any row*"])


def test_collecting_only_runs_nothing(floors, judge):
    result = floors.gate("--collect-only", "-q")
    assert result.ret == 0
    assert (floors.calls, judge.requests) == ([], [])


def test_a_floor_is_not_passed_by_skipping_the_bad_rows(floors):
    floors.tests("def test_it(quartet):\n    if quartet.faithfulness < 1: pytest.skip()")
    floors.gate()
    with_skips = floors.checks("message")
    floors.tests("")
    floors.gate()
    assert with_skips == floors.checks("message")


def test_a_pipeline_that_skips_is_an_error(project):
    project.conftest("def answer(question): pytest.skip('db down')")
    project.golden(row("a"))
    result = project.gate()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*raised Skipped: db down"])


def test_rows_that_the_judge_failed_on_do_not_vanish_from_the_mean(project, judge):
    judge.tamper = lambda value, prompt: value if "What about r00" in prompt else "garbage"
    project.settings('metrics = "answer_relevance"')
    result = project.adopt(*distinct(4))
    result.stdout.fnmatch_lines(["  answer_relevance  1.000 *  scored on 1 of 4"])
    assert (result.ret, project.baseline_file.exists()) == (1, False)


def test_one_failure_in_twenty_can_pass_a_bar_of_nine_in_ten(project):
    project.settings('gate = "suite"\nsuite.pass_rate = 0.9')
    project.adopt(*distinct(20))
    project.golden(*distinct(19), invention("r19"))
    assert project.gate().ret == 0
