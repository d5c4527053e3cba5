import re

import pytest
from project import GOOD, assert_refused, examples, invention, miss, row

METRIC, JUDGE = examples("reference/extending.md", "python")[:2]


def test_the_documented_metric(project):
    project.conftest(METRIC)
    project.settings("suite.brevity = 0.5")
    project.golden(row("short"), row("long", answer=" ".join([GOOD] * 20)))
    project.tests("def test_it(brevity): assert brevity >= 0.5")
    result = project.gate()
    result.assert_outcomes(passed=4, failed=1)
    result.stdout.fnmatch_lines(["Low brevity*", "  generator   brevity            0.50  < 0.80*"])
    assert project.scores("brevity") == {"short": 1, "long": 0.5}
    assert project.column("diagnosis")["long"] == "low_brevity"
    assert project.gate("--rag-threshold=brevity=0.5").ret == 0
    project.pytest().assert_outcomes(skipped=1)


def test_the_documented_judge(project, judge):
    project.no_conftest()
    project.conftest(METRIC + JUDGE, "services/bot/conftest.py")
    project.settings('judge = "verbatim"\nthresholds.brevity = 1')
    project.golden(row("a"), invention("b"), miss("c"))
    project.gate()
    diagnoses = {"a": "healthy", "b": "hallucination", "c": "retrieval_miss"}
    assert (project.column("diagnosis"), project.report["judge"]) == (diagnoses, "verbatim")
    project.on_two_workers("--rag-cache=replay")
    assert (project.column("diagnosis"), judge.requests) == (diagnoses, [])

    project.conftest(METRIC + JUDGE.replace('= "1"', '= "2"'), "services/bot/conftest.py")
    project.gate("--rag-cache=replay").assert_outcomes(errors=3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("relevance=1.0", "relevance=7", "relevance 7 is not from 0 to 1"),
        ("in task.claims", "in []", "0 verdicts came for 1 claims"),
        ("passage=index", "passage=None", "no passage is named"),
        ("return Rulings(", "return (", "the reply is a tuple, not Rulings"),
        ("in task.claims", "in task.typo", "The judge verbatim raised AttributeError"),
    ],
)
def test_a_broken_judge_never_passes_a_row(project, old, new, message):
    project.conftest(JUDGE.replace(old, new))
    project.golden(row("a"))
    result = project.gate("--rag-judge=verbatim")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([f"golden.jsonl:1: *{message}*"])


def test_what_a_judge_prints_as_it_starts_reaches_the_terminal(project):
    start = "    def start(self):\n        print('Downloading')\n\n    def rule("
    project.conftest(JUDGE.replace("    def rule(", start))
    project.golden(row("a"), row("b"))
    result = project.gate("--rag-judge=verbatim", subprocess=True)
    result.assert_outcomes(passed=2)
    assert result.stdout.str().count("Downloading") == 1


@pytest.mark.parametrize("score", ["float('nan')", "None", "1.5", "1 / 0"])
def test_a_broken_metric_never_passes_a_row(project, score):
    project.conftest(re.sub(r"return min.*", f"return {score}", METRIC))
    project.golden(row("a"))
    result = project.gate()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["golden.jsonl:1: The metric brevity r*"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name="brevity"', 'name="faithfulness"', 'Two metrics are named "faithfulness"'),
        ("threshold=0.8", "threshold=80", "must have a threshold from 0 to 1"),
        ('needs="answer"', 'needs="judge"', "must have needs from"),
        ('needs="answer"', "applies=lambda case: 1 / 0", "`applies` of the metric brevity raised"),
        ("return [Metric(", "return [dict(", "must return a list of Metric objects"),
    ],
)
def test_a_badly_declared_metric_is_refused(project, old, new, message):
    project.conftest(METRIC.replace(old, new))
    project.golden(row("a"))
    assert_refused(project.gate(), f"*{message}*")
