"""The answer against the row's reference, and the cause that a wrong one is given."""

import json

import pytest
from project import GOOD, REFUSAL, miss, row

from pytest_ragquartet import evaluate

NAME, OTHER = "answer_correctness", "Frames last 5 years."


def wrong(id, **fields):
    """It is faithful to a passage that the question is not about."""
    return row(id, got=["returns", "warranty"], answer=OTHER, reference=GOOD, **fields)


def edited(id, **fields):
    """The page said 14 days when the reference was written."""
    return row(id, reference="Returns take 14 days. Ask Bob.", **fields)


@pytest.mark.parametrize("how", ["gate", "on_two_workers"])
def test_a_wrong_answer_that_is_faithful_fails(project, how):
    project.golden(wrong("a"), row("b", references=[OTHER, GOOD]))
    result = getattr(project, how)()
    result.assert_outcomes(failed=1, passed=1)
    result.stdout.fnmatch_lines(
        [
            "Wrong answer: the passage was there*",
            f"  generator   {NAME} 0.00  < 0.70*",
            f'  found    the reference is "{GOOD}"',
            "  found    The answer gives something else.",
            "  found    context 1 holds the reference",
        ]
    )
    assert project.scores("faithfulness") == {"a": 1, "b": 1}
    assert project.scores(NAME) == {"a": 0, "b": 1}


def test_the_passages_tell_the_causes_apart(project):
    project.golden(
        wrong("there"),
        miss("missed", reference=GOOD),
        row("wrong page", got=["warranty"], answer=OTHER, reference=GOOD),
        edited("edited"),
        edited("edited, no labels", wanted=None),
        row("nowhere", reference="Ask Bob."),
        row("beside", got=["returns", "x"], answer="Well, no.", reference=GOOD),
        row("dodged", answer=REFUSAL, reference=GOOD),
    )
    project.gate().stdout.fnmatch_lines([f'  found    context 1 goes against it: "{GOOD}"'])
    assert project.column("diagnoses") == {
        "there": ["wrong_answer"],
        "missed": ["retrieval_miss"],
        "wrong page": ["retrieval_miss"],
        "edited": ["reference_conflict"],
        "edited, no labels": ["reference_conflict"],
        "nowhere": ["reference_not_found"],
        "beside": ["hallucination", "wrong_answer", "evasive"],
        "dodged": ["evasive"],
    }


def test_a_right_answer_takes_one_request_and_a_new_search_takes_none(project, judge):
    project.settings(f'metrics = ["{NAME}"]')
    project.golden(row("a", reference=GOOD))
    project.gate("--rag-dry-run").stdout.fnmatch_lines(["*1 miss,*"])
    project.gate().assert_outcomes(passed=1)
    project.golden(row("a", got=["returns", "shipping"], reference=GOOD))
    project.gate().assert_outcomes(passed=1)
    assert len(judge.requests) == 1


def test_an_empty_answer_is_wrong(project):
    project.golden(row("a", answer=" ", reference=GOOD))
    project.gate().assert_outcomes(failed=1)
    assert project.scores(NAME) == {"a": 0}


def test_it_stays_out_of_sight_without_a_reference(project):
    project.golden(row("a"), row("b", answer=REFUSAL, answerable=False, reference=REFUSAL))
    result = project.gate()
    result.assert_outcomes(passed=2)
    assert NAME not in result.stdout.str() + json.dumps(project.column("scores"))


def test_known_bad_excuses_a_refusal_after_a_miss_and_no_wrong_answer(project):
    known = {"known_bad": {"context_recall": "later"}, "reference": GOOD}
    project.golden(
        miss("refused", **known),
        row("guessed", got=["warranty"], answer=OTHER, **known),
        wrong("listed", known_bad={NAME: "later"}),
    )
    project.gate()
    outcomes = {"refused": "xfailed", "guessed": "failed", "listed": "xfailed"}
    assert project.column("outcome") == outcomes


def test_the_baseline_blocks_an_answer_that_turns_wrong(project):
    project.adopt(wrong("a") | {"gives": row("a", got=["returns", "warranty"])["gives"]})
    project.golden(wrong("a"))
    project.gate().assert_outcomes(failed=1)


def test_its_fixture_and_marker(project):
    project.golden(wrong("a"))
    project.tests(f"""
        import pytest

        @pytest.mark.rag_thresholds({NAME}=0)
        def test_mine({NAME}, quartet):
            assert {NAME} == quartet.{NAME} == 0
    """)
    assert project.gate().ret == 0


def test_a_judge_that_cannot_compare_says_so(project):
    project.conftest("""
        from pytest_ragquartet import InProcessJudge, Reading

        class Mine(InProcessJudge):
            name, version = "mine", "1"

            def read_answer(self, task):
                return Reading("answered", 1.0, ())

            def check_claims(self, task):
                raise AssertionError("No claim was listed.")

        def pytest_ragquartet_judge(name):
            return Mine()
    """)
    project.golden(wrong("a"))
    project.gate("--rag-judge=mine").stdout.fnmatch_lines([f"*{NAME} is not checked: mine*"])
    project.settings(f'metrics = ["{NAME}"]')
    assert project.gate("--rag-judge=mine").ret != 0


def test_evaluate_gives_the_same_verdict(project):
    project.golden(wrong("a"))
    result = evaluate("golden.jsonl", lambda question, case: case.metadata["gives"])
    assert [each.diagnosis for each in result.rows] == ["wrong_answer"]
