from project import row

METRIC = """
from pytest_ragquartet import Finding, Metric

def pytest_ragquartet_metrics():
    score = lambda sample: Finding(sample.case.metadata.get("grade"), ("Too shouty.",))
    return [Metric(name="tone", half="generator", threshold=1, score=score, hidden_if_unused=True)]
"""


def test_a_finding_shows_its_evidence_and_may_not_apply(project):
    project.conftest(METRIC)
    project.golden(row("a", grade=0), row("b"))
    result = project.gate()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["  found    Too shouty.", "  tone *scored on 1 of 2"])


def test_an_unused_metric_stays_out_of_sight(project):
    project.conftest(METRIC)
    project.golden(row("b"))
    project.tests("def test_it(tone): pass")
    project.gate().assert_outcomes(passed=1, skipped=1)
    assert "tone" not in {**project.report["metrics"], **project.column("thresholds")["b"]}
