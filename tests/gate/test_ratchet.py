"""The baseline lets a row get better and stay better, and never worse unseen."""

import json

import pytest
from project import GOOD, invention, miss, row

GRADED = """
from pytest_ragquartet import Metric

def pytest_ragquartet_metrics():
    score = lambda sample: sample.case.metadata["grade"]
    return [Metric(name="grade", half="generator", threshold=0.9, score=score, needs="answer")]
"""


@pytest.fixture
def gated(project):
    project.settings('gate = "baseline"')
    return project


def test_a_new_unsupported_claim_at_the_same_score(gated):
    gated.adopt(invention("a"))
    gated.golden(row("a", answer=f"{GOOD} Your password has been reset to hunter2."))
    result = gated.gate()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        ["*worse, by generation: equal scores", '*new unsupported claim: "Your password*']
    )


@pytest.mark.parametrize(("threshold", "code"), [(0.3, 1), (0, 0)])
def test_a_new_unsupported_claim_above_the_threshold(gated, threshold, code):
    gated.settings(f'gate = "baseline"\nthresholds = {{ faithfulness = {threshold} }}')
    gated.adopt(row("a"))
    gated.golden(invention("a"))
    result = gated.gate()
    assert result.ret == code
    assert ("blocks whatever the score" in result.stdout.str()) == bool(code)
    assert gated.adopt(invention("a")).ret == gated.gate().ret == 0


def test_a_judge_that_rewords_a_claim_changes_nothing(gated):
    gated.adopt(invention("a"))
    [stored] = gated.baseline
    stored["claims"][1]["hash"] = "other"
    gated.baseline_file.write_text(json.dumps(stored))
    gated.gate().assert_outcomes(xfailed=1)


@pytest.mark.parametrize(
    ("before", "after", "metrics"),
    [
        (miss("a"), row("a"), "context_recall, answer_relevance"),
        (row("a", answer=f"{GOOD} Parking is free. Tea is free."), invention("a"), "faithfulness"),
    ],
)
def test_a_fix_fails_the_run_until_the_baseline_has_it(gated, before, after, metrics):
    gated.adopt(before)
    gated.golden(after)
    result = gated.gate()
    assert (result.ret, gated.checks()) == (1, {"fixed": "failed"})
    result.stdout.fnmatch_lines([f"Better than in the baseline: a ({metrics}).", "*--rag-update*"])
    assert gated.adopt(after).ret == gated.gate().ret == 0
    gated.golden(before)
    gated.gate().assert_outcomes(failed=1)


def test_a_copy_of_mains_baseline_need_not_have_the_fix(gated):
    gated.adopt(miss("a"))
    gated.write("main.jsonl", gated.baseline_file.read_text())
    gated.adopt(row("a"))
    assert gated.gate("--rag-baseline=main.jsonl").ret == 0


@pytest.mark.parametrize("gate", ["rows", "baseline", "suite"])
@pytest.mark.parametrize("kept", [[], [row("b")]])
def test_lost_labels_are_red(project, gate, kept):
    project.settings(f'gate = "{gate}"')
    project.adopt(row("a"), *kept)
    project.golden(row("a" if kept else "renamed", wanted=None), *kept)
    result = project.gate()
    assert (result.ret, project.checks()["metrics"]) == (1, "failed")
    result.stdout.fnmatch_lines(["The baseline has context_recall, and it no longer applies*"])
    assert project.gate("--rag-update-baseline").ret == project.gate().ret == 0


def test_a_metric_that_left_the_settings_is_red(gated):
    gated.adopt(row("a"))
    gated.settings('gate = "baseline"\nmetrics = ["context_precision", "context_recall"]')
    assert gated.gate().ret == 1
    assert "The baseline has faithfulness" in gated.checks("message")["metrics"]


def test_small_falls_add_up_across_updates(gated):
    gated.conftest(GRADED)
    gated.adopt(row("a", grade=0.8))
    gated.golden(row("a", grade=0.65))
    assert gated.gate().ret == gated.gate("--rag-update-baseline").ret == 0
    gated.golden(row("a", grade=0.5))
    result = gated.gate()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*grade is held to 0.80*"])
    assert gated.gate("--rag-update-baseline").ret == gated.gate().ret == 0
    assert "held_to" not in gated.baseline[0]


def test_small_drops_of_a_mean_add_up_across_updates(project):
    def collapsed(count):
        return [row(f"r{n}", grade=float(n >= count)) for n in range(40)]

    project.conftest(GRADED)
    project.settings('gate = "suite"\nmetrics = ["grade"]')
    project.adopt(*collapsed(0))
    codes = []
    for count in range(2, 14, 2):
        project.golden(*collapsed(count))
        codes.append(project.gate().ret)
        project.gate("--rag-update-baseline")
        assert project.gate().ret == 0
    assert codes[0] == 0
    assert 1 in codes


@pytest.mark.parametrize("gate", ["baseline", "suite"])
def test_a_variant_that_is_gone_is_red(project, gate):
    variants = "@pytest.fixture(params={})\ndef rag_pipeline(): return answer"
    project.settings(f'gate = "{gate}"')
    project.conftest(variants.format(["small", "large"]))
    project.adopt(row("a"))
    assert project.gate("-k", "small").ret == 0
    project.conftest(variants.format(["small"]))
    assert project.gate().ret == 1
    assert 'the variant "large"' in project.checks("message")["variants"]
    assert project.gate("--rag-update-baseline").ret == project.gate().ret == 0


def with_misses(count):
    return [(miss if n < count else row)(f"r{n:02}") for n in range(30)]


def test_the_suite_gate_keeps_the_fix_of_a_few_rows(project):
    project.settings('gate = "suite"')
    project.adopt(*with_misses(3))
    project.adopt(*with_misses(0))
    project.golden(*with_misses(7))
    assert (project.gate().ret, project.checks()["context_recall"]) == (1, "failed")


def test_a_selection_under_the_suite_gate_passes_the_row_that_an_update_accepted(project):
    project.settings('gate = "suite"')
    project.adopt(*with_misses(0))
    project.adopt(*with_misses(1))
    assert project.gate("-k", "r00").ret == 0
    project.golden(*with_misses(2))
    assert project.gate("-k", "r01").ret == 1


def test_an_unsaved_fix_does_not_make_a_tolerated_fall_look_blocking(project):
    project.settings('gate = "baseline"')
    two = ("returns", "warranty")
    project.adopt(miss("a"), row("b", got=two, wanted=["x"], known_bad={"context_recall": "later"}))
    project.golden(
        row("a"),
        row(
            "b",
            got=two,
            wanted=["x"],
            answer=f"Well, {GOOD}",
            thresholds={"answer_relevance": 0, "faithfulness": 0},
            known_bad={"context_recall": "later"},
        ),
    )
    project.gate("--rag-report=report.md")
    assert (project.checks(), project.column("outcome")["b"]) == ({"fixed": "failed"}, "xfailed")
    markdown = (project.path / "report.md").read_text("utf-8")
    assert ("### Regressions" in markdown, "Worse, but not blocking" in markdown) == (False, True)
