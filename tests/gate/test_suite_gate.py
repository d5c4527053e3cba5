"""The paired test as a gate. Its arithmetic is in test_statistics.py."""

import pytest
from project import invention, row

METRICS = ("context_precision", "context_recall", "faithfulness", "answer_relevance")


def rows(*inventing, count=20, **fields):
    return [(invention if n in inventing else row)(f"r{n:02}", **fields) for n in range(count)]


@pytest.fixture
def suite(project):
    project.settings('gate = "suite"')
    assert project.adopt(*rows(0, 1)).ret == 0
    return project


def test_rows_that_flake_do_not_block(suite):
    suite.golden(*rows(2, 3, 4))
    result = suite.gate()
    result.assert_outcomes(passed=17 + 4, xfailed=3)
    result.stdout.fnmatch_lines(
        ["  The set is too small to tell whether faithfulness dropped: -0.025*could detect a drop*"]
    )


@pytest.mark.parametrize("how", ["gate", "on_two_workers"])
def test_a_real_drop_blocks(suite, how):
    suite.golden(*rows(*range(12)))
    result = getattr(suite, how)()
    result.assert_outcomes(passed=8 + 3, xfailed=12, failed=1)
    result.stdout.fnmatch_lines(
        [
            "The mean faithfulness dropped: -0.250 over 20 rows (95% interval *, p = 0.00*).",
            "FAILED golden.jsonl::gate[[]faithfulness[]]*",
        ]
    )


def test_a_drop_under_the_minimum_effect_does_not(suite):
    suite.settings('gate = "suite"\nmin_effect = 0.3')
    suite.golden(*rows(*range(12)))
    assert suite.gate().ret == 0


def test_a_selection_falls_back_to_the_baseline_rule(suite):
    suite.golden(*rows(0, 2))
    assert suite.gate("-k", "r00 or r02").ret == 1
    assert suite.column("outcome") == {"r00": "xfailed", "r02": "failed"}
    assert suite.checks() == dict.fromkeys(METRICS, "skipped")


def test_a_set_on_which_the_test_could_not_fail_falls_back_too(project):
    project.settings('gate = "suite"')
    project.adopt(*rows(count=4))
    project.golden(*rows(0, 1, 2, 3, count=4))
    result = project.gate()
    result.assert_outcomes(failed=4, skipped=4)
    result.stdout.fnmatch_lines(["  The set is too small to tell: with 4 rows*That takes 5*"])


def test_renaming_the_rows_does_not_turn_it_green(suite):
    suite.golden(*rows()[:8], *rows(*range(20), question="Reworded?")[8:])
    assert suite.gate().ret == 1


def test_a_new_row_under_the_threshold_is_named(suite):
    suite.golden(*rows(0, 1), invention("added"))
    result = suite.gate()
    assert result.ret == 0
    result.stdout.fnmatch_lines(["  No drop in faithfulness*2 of 20 rows*1 of 1 new row: added."])


def test_six_rows_of_eight_collapsing_blocks(project):
    project.settings('gate = "suite"')
    project.adopt(*rows(count=8))
    project.golden(*rows(*range(6), count=8))
    result = project.gate()
    result.assert_outcomes(passed=2 + 3, xfailed=6, failed=1)
    result.stdout.fnmatch_lines(
        ["The set collapsed on faithfulness. Of 8 rows*, 6 fell, and 0 rose."]
    )


def test_a_mass_of_reworded_rows_that_fail_blocks(project):
    project.settings('gate = "suite"')
    project.adopt(*rows(count=100))
    now = rows(*range(56), count=100)
    project.golden(*({**each, "question": each["question"] + "?"} for each in now[:50]), *now[50:])
    result = project.gate()
    assert (result.ret, project.checks()["faithfulness"]) == (1, "failed")
    assert "50 of 50 new rows" in project.checks("message")["faithfulness"]


def test_new_rows_that_are_known_bad_do_not_count(suite):
    added = [f"added{n}" for n in range(6)]
    suite.golden(*rows(0, 1), *map(invention, added))
    assert suite.gate().ret == 1
    suite.golden(*rows(0, 1), *(invention(id, known_bad={"faithfulness": "later"}) for id in added))
    assert suite.gate().ret == 0


def test_the_order_of_rows_does_not_change_the_figures(suite):
    now = rows(*range(2, 8))
    suite.golden(*now)
    suite.gate()
    messages = suite.checks("message")
    suite.golden(*reversed(now))
    suite.gate()
    assert suite.checks("message") == messages


def test_skipping_rows_does_not_turn_it_green(suite):
    suite.golden(*rows(*range(20)))
    suite.tests("def test_it(quartet, rag_case):\n    if rag_case.id > 'r03': pytest.skip()")
    result = suite.gate()
    assert (result.ret, suite.checks()["faithfulness"]) == (1, "failed")


def test_must_pass_floors_and_errors_still_block(suite):
    suite.golden(invention("r00", tags=["must_pass"]), *rows()[1:])
    suite.gate().assert_outcomes(failed=1, passed=19 + 4)
    suite.golden(row("r00", gives=None), *rows()[1:])
    assert (suite.gate().ret, suite.checks()) == (1, dict.fromkeys(METRICS, "error"))
    suite.golden(*rows(0, 1))
    suite.settings('gate = "suite"\nsuite.faithfulness = 1')
    suite.gate().assert_outcomes(failed=1, passed=18 + 3, xfailed=2)
    assert "under the floor" in suite.checks("message")["faithfulness"]
