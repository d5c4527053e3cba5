from random import Random

import pytest
from project import row

from pytest_ragquartet.metrics.matching import match_labels
from pytest_ragquartet.metrics.ranking import METRICS
from pytest_ragquartet.metrics.retrieval import recall
from pytest_ragquartet.model import QUARTET, RANKING, Case, Context, RagOutput
from pytest_ragquartet.protocols import Sample


def sample(wanted, got):
    """In `got`, "a/D" is the chunk a of the document D."""
    grades = wanted if isinstance(wanted, dict) else None
    case = Case(id="r", question="?", relevant_ids=tuple(wanted), grades=grades)
    chunks = [Context("", *chunk.split("/")) for chunk in got]
    return Sample(case, RagOutput("", chunks), matches=match_labels(case, chunks))


def scores(wanted, got):
    return [metric.score(sample(wanted, got)) for metric in METRICS]


@pytest.mark.parametrize(
    ("wanted", "got", "expected"),
    [
        ("a", "a x", [1, 1, 1, 1]),
        ("a", "x a", [1, 0.5, 0.631, 0.5]),
        ("a", "x y", [0, 0, 0, 0]),
        ("a", "", [0, 0, 0, 0]),
        ("ab", "a", [1, 1, 0.613, 0.5]),
        ("ab", "x a y b", [1, 0.5, 0.651, 0.5]),
        ("ab", "a a b", [1, 1, 0.920, 0.833]),
        ("D", "a/D b/D c/D", [1, 1, 1, 1]),
        ("aD", "a/D", [1, 1, 1, 1]),
        ("aD", "x a/D", [1, 0.5, 0.693, 0.583]),
        ({"a": 3, "b": 1}, "b a", [1, 1, 0.797, 1]),
        ({"a": 1, "D": 3}, "a/D", [1, 1, 1, 1]),
    ],
)
def test_worked_values(wanted, got, expected):
    assert scores(wanted, got.split()) == pytest.approx(expected, abs=5e-4)


def test_what_holds_for_any_list():
    rng = Random(0)
    for _ in range(500):
        labels = rng.sample("abcdDE", rng.randint(1, 6))
        wanted = {label: rng.choice([0.1, 1, 3]) for label in labels}
        got = [f"{rng.choice('abcdxy')}/{rng.choice('DEFG')}" for _ in range(rng.randrange(8))]
        hit, mrr, ndcg, precision = found = scores(wanted, got)
        assert all(0 <= score <= hit <= 1 and bool(score) == hit for score in found)
        assert precision <= recall(sample(wanted, got)) + 1e-12
        assert scores(wanted, [*got, "junk", *got]) == found
        assert scores(wanted, sorted(wanted, key=wanted.get, reverse=True)) == [1, 1, 1, 1]
        ungraded = scores(labels, got)
        assert ungraded == [hit, mrr, ungraded[2], precision]
        if hit:
            _, *later = scores(wanted, ["junk", *got])
            assert all(a < b for a, b in zip(later, (mrr, ndcg, precision), strict=True))


def test_they_are_scored_only_when_named(project):
    project.golden(row("a"))
    project.gate()
    assert tuple(project.report["summary"]) == QUARTET


def test_a_run_with_grades_and_a_threshold(project):
    project.settings(f"metrics = {list(RANKING)}\nthresholds = {{ndcg = 0.9}}")
    grades = {"returns": 3, "shipping": 1, "warranty": 0}
    project.golden(
        row("best", got=["returns", "shipping"], relevant_ids=grades),
        row("swapped", got=["shipping", "returns"], relevant_ids=grades),
        row("empty", wanted=[]),
        row("unanswerable", answerable=False),
    )
    project.gate().assert_outcomes(passed=1, failed=1, skipped=2)
    assert project.column("diagnosis")["swapped"] == "low_ndcg"
    assert project.scores("ndcg") == pytest.approx(
        {"best": 1, "swapped": 0.797, "empty": None, "unanswerable": None}, abs=5e-4
    )
