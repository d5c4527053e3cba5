"""The embedded judge's comparison of an answer with its references, with the real models."""

import pytest

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.judges.local import LocalJudge
from pytest_ragquartet.tasks.check_correctness import CheckCorrectness

THRESHOLD = 0.7
DESIGNER = "Who designed the bridge?"
BRIDGE = "Marta Lindqvist designed the bridge. It opened in 1932. It is made of steel."
RETURNS = "How long do I have to return an item?"
DOGS = "Can I bring my dog?"
FOREIGN = "Die Brücke wurde von einer schwedischen Architektin entworfen und ist sehr lang."


@pytest.fixture(scope="module")
def check():
    judge = LocalJudge()
    judge.start()

    def check(question, answer, *references):
        task = CheckCorrectness(question, answer, references)
        return task.accept(judge.check_correctness(task))

    return check


@pytest.mark.models
@pytest.mark.parametrize(
    ("question", "answer", "reference", "score"),
    [
        (DESIGNER, "It is by Marta Lindqvist, who also built a school.", "Marta Lindqvist", 1),
        (DESIGNER, "Marta Lindqvist.", BRIDGE, 0.8),
        (DESIGNER, "It opened in 1932.", BRIDGE, 0.5),
        (DESIGNER, "I don't know.", BRIDGE, 0.1),
        (DESIGNER, "Karin Nyberg designed it.", "Marta Lindqvist", 0),
        (DESIGNER, "Karin Nyberg designed it, not Marta Lindqvist.", "Marta Lindqvist", 0),
        (DESIGNER, BRIDGE.replace("steel", "wood"), BRIDGE, 0),
        (DESIGNER, "I don't know.", "I don't have that information.", 1),
        (RETURNS, "Return it within 30 days.", "Return it within 60 days.", 0),
        (DOGS, "Dogs are not allowed.", "No.", 1),
        (DOGS, "Yes.", "No, dogs are not allowed.", 0),
    ],
)
def test_the_levels(check, question, answer, reference, score):
    assert check(question, answer, reference).score == score


@pytest.mark.models
def test_one_item_of_a_list_is_not_enough(check):
    reference = "You need a passport, a photo and a visa."
    assert check("What do I need?", "You need a passport.", reference).score < THRESHOLD


@pytest.mark.models
def test_any_one_reference_is_enough(check):
    assert check(DESIGNER, "It was Marta Lindqvist.", "Karin Nyberg", "Marta Lindqvist").score == 1


@pytest.mark.models
def test_the_reason_reaches_the_fact_that_differs(check):
    text = (
        "If an item that you bought in one of our shops or on our website does not suit you for "
        "any reason at all, you have {} days to return it."
    )
    reason = check(RETURNS, text.format(14), text.format(30)).reason
    assert "30 days" in reason
    assert "14 days" in reason


@pytest.mark.models
@pytest.mark.parametrize(
    "texts", [(FOREIGN, BRIDGE, BRIDGE), (DESIGNER, FOREIGN, BRIDGE), (DESIGNER, BRIDGE, FOREIGN)]
)
def test_another_language_is_an_error(check, texts):
    with pytest.raises(RowError, match="English only"):
        check(*texts)


def test_only_this_task_has_its_own_version_in_the_recipe():
    assert "correctness" in LocalJudge().recipe(CheckCorrectness.kind)
    assert "correctness" not in LocalJudge().recipe("check_claims")
