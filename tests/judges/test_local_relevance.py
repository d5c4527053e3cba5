"""The embedded judge's relevance and stance, with the real models."""

import pytest

from pytest_ragquartet.judges.local import LocalJudge
from pytest_ragquartet.tasks import ReadAnswer

pytestmark = [pytest.mark.models, pytest.mark.filterwarnings("error")]

THRESHOLD = 0.7
SEATS = "How many people does the main hall seat?"
FAQ = {
    "How do I replace a lost library card?": (
        "Library cards do go missing. Tell the front desk, so that nobody else can borrow with "
        "yours. Show proof of your address there, and staff will print a new card."
    ),
    "How many books can I borrow with my library card?": (
        "A library card works at every branch. Adults may have twelve books at a time, and "
        "children six. Magazines do not count."
    ),
}


@pytest.fixture(scope="module")
def read():
    judge = LocalJudge()
    judge.start()

    def read(question, answer):
        task = ReadAnswer(question, answer, ())
        return task.accept(judge.read_answer(task))

    return read


@pytest.mark.parametrize("asked", FAQ)
@pytest.mark.parametrize("answered", FAQ)
def test_a_passage_suits_its_own_question_and_not_the_next_one(read, asked, answered):
    reading = read(asked, FAQ[answered])
    assert reading.stance == "answered"
    assert (reading.relevance >= THRESHOLD) == (asked == answered)


@pytest.mark.parametrize(
    "answer",
    [
        "That's outside what I can help with here, so please contact your account administrator.",
        "We are unable to respond to this request at the moment.",
        "I am not in a position to discuss the seats in the main hall.",
    ],
)
def test_an_unusual_refusal_is_declined_and_is_no_claim(read, answer):
    reading = read(SEATS, answer)
    assert (reading.stance, reading.claims) == ("declined", ())
    assert reading.relevance <= 0.1


@pytest.mark.parametrize(
    "answer",
    [
        "We are unable to respond to this request. Parking costs 5 euros.",
        "We are unable to respond to this request while parking costs 5 euros.",
    ],
)
def test_an_unusual_refusal_hides_no_figure(read, answer):
    assert any("5 euros" in claim for claim in read(SEATS, answer).claims)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Do you ship to post boxes?", "We cannot ship to post boxes."),
        ("How do I fix a frozen screen?", "I recommend that you restart the tablet."),
        (SEATS, "Gift cards cannot be refunded."),
    ],
)
def test_a_negative_fact_or_advice_is_no_refusal(read, question, answer):
    reading = read(question, answer)
    assert reading.stance == "answered"
    assert reading.claims[0].endswith(answer)
