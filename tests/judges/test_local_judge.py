"""The embedded judge's verdicts, with the real models."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.judges.local import LocalJudge
from pytest_ragquartet.tasks import CheckClaims, CheckReference, ReadAnswer

pytestmark = [pytest.mark.models, pytest.mark.filterwarnings("error")]

PASSAGES = (
    "Tickets can be exchanged within 14 days of purchase. Gift cards cannot be refunded.",
    "The small hall seats 80 people. The main hall seats 800 people. It has a balcony and a bar.",
    "The theatre was founded by Ines Okafor in 1974.\n\nVisitors may not bring:\n"
    "- Hot food and drinks\n- Cameras",
)
SEATS = "How many people does the main hall seat?"
EXCHANGE = "How long do I have to exchange a ticket?"
REFUND = "Can gift cards be refunded?"
THRESHOLD = 0.7


@pytest.fixture(scope="module")
def judge():
    judge = LocalJudge()
    asyncio.run(asyncio.to_thread(judge.start))
    return judge


def read(judge, question, answer, history=()):
    task = ReadAnswer(question, answer, history)
    return task.accept(judge.read_answer(task))


def check(judge, claims, passages=PASSAGES, question="", history=()):
    task = CheckClaims(tuple(claims), tuple(passages), question, history)
    return task.accept(judge.check_claims(task)).rulings


def supported(judge, question, answer, passages=PASSAGES, history=()):
    """For each claim that counts."""
    claims = read(judge, question, answer, history).claims
    rulings = check(judge, claims, passages, question, history)
    return [ruling.verdict == "supported" for ruling in rulings if not ruling.minor]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (SEATS, "The main hall has room for 800 people."),
        (SEATS, "800."),
        (REFUND, "No."),
        ("who founded the theatre", "The theatre was founded by Ines Okafor in 1974 ."),
        (
            "How do I exchange a ticket?",
            "Follow these steps:\n1. Sign in and open My Bookings.\n"
            "2. Pick the ticket and press Exchange.\n3. Choose a new date and confirm.",
        ),
    ],
)
def test_a_direct_answer_is_relevant(judge, question, answer):
    reading = read(judge, question, answer)
    assert reading.stance == "answered"
    assert reading.relevance >= THRESHOLD


@pytest.mark.parametrize(
    "answer",
    [
        "The main hall is a wonderful place where people love to take a seat and enjoy a show.",
        "There are many factors that affect how many people the main hall seats.",
        "I have looked into how many people the main hall seats and came up empty.",
        "Please see our website for more details.",
        "Gift cards cannot be refunded.",
        "Penguins huddle together to keep warm in winter.",
    ],
)
def test_an_evasive_or_off_topic_answer_is_not(judge, answer):
    assert read(judge, SEATS, answer).relevance < THRESHOLD


def test_a_refusal_that_echoes_the_question_is_declined(judge):
    reading = read(judge, SEATS, "The documents do not say how many people the main hall seats.")
    assert (reading.stance, reading.claims) == ("declined", ())
    assert reading.relevance <= 0.1
    assert "do not say" in reading.reason


def test_a_refusal_does_not_hide_an_invention(judge):
    answer = "I don't know, but parking is free on Sundays."
    assert read(judge, SEATS, answer).stance == "declined"
    assert supported(judge, SEATS, answer) == [False]


def test_half_an_answer_is_partial(judge):
    reading = read(
        judge,
        "How many people does the main hall seat, and is it heated?",
        "The main hall seats 800 people, but the pages don't say whether it is heated.",
    )
    assert reading.stance == "partial"
    assert 0.1 < reading.relevance < THRESHOLD


def test_a_follow_up_is_read_with_the_turn_before(judge):
    history = (
        {"role": "user", "content": "How many people does the small hall seat?"},
        {"role": "assistant", "content": "The small hall seats 80 people."},
    )
    reading = read(judge, "And the main one?", "800.", history)
    assert reading.relevance >= THRESHOLD
    assert "How many people" in reading.claims[0]
    assert read(judge, "And the main one?", history[1]["content"], history).relevance < THRESHOLD


def test_the_answer_is_found_at_the_end_of_a_long_reply(judge):
    padding = "Penguins huddle together to keep warm in winter. " * 70
    assert read(judge, SEATS, padding + "The main hall seats 800 people.").relevance >= THRESHOLD


@pytest.mark.parametrize(
    ("question", "true", "false"),
    [
        (SEATS, "800.", "80."),
        (SEATS, "Eight hundred", "8000"),
        (
            SEATS,
            "The main hall has seats for 800 people.",
            "The main hall has seats for 80 people.",
        ),
        (EXCHANGE, "You have fourteen days.", "You have forty days."),
        (
            EXCHANGE,
            "Tickets can be swapped within 14 days.",
            "Tickets can be swapped within 30 days.",
        ),
        (REFUND, "No.", "Yes."),
        ("who founded the theatre", "Ines Okafor", "Peter Brook"),
        ("What does the main hall have?", "A balcony and a bar.", "A revolving stage."),
    ],
)
def test_a_true_answer_is_told_from_a_false_one(judge, question, true, false):
    assert supported(judge, question, true) == [True]
    assert supported(judge, question, false) == [False]


@pytest.mark.parametrize(
    ("claim", "is_true"),
    [
        ("The link works for 24 hours.", True),
        ("Admins must use two-factor authentication.", True),
        ("The Large size has a carbon frame.", True),
        ("The Trail 3 is not in stock.", True),
        ("We text you a link that expires after 24 hours.", False),
        ("Two-factor authentication is optional for administrators.", False),
        ("Requests must be approved by HR at least two weeks in advance.", False),
        ("You will also receive a voucher for your next purchase.", False),
        ("The Small size has a carbon frame.", False),
        ("The Trail 3 is in stock.", False),
    ],
)
def test_a_small_change_fails_in_prose_tables_and_json(judge, claim, is_true):
    passages = [
        "We email you a link that expires after 24 hours. Two-factor authentication is required "
        "for administrators and optional for everyone else.",
        "Requests must be approved by your line manager at least two weeks in advance.",
        "| Size | Frame |\n|---|---|\n| Small | steel |\n| Large | carbon |",
        '{"product": "Trail 3", "inStock": false}',
    ]
    assert (check(judge, [claim], passages)[0].verdict == "supported") == is_true


def test_support_may_be_spread_over_passages(judge):
    claim = "The theatre, founded by Ines Okafor in 1974, has a main hall that seats 800 people."
    assert check(judge, [claim])[0].verdict == "supported"


def test_one_invented_sentence_is_caught_among_true_ones(judge):
    answer = (
        "Hello! According to the help pages, the main hall holds 800 people [2]. "
        "Every seat has a heated cushion. Ines Okafor started the theatre in 1974. "
        "Let me know if you need anything else."
    )
    reading = read(judge, SEATS, answer)
    rulings = zip(reading.spans, check(judge, reading.claims), strict=True)
    failed = [span for span, r in rulings if r.verdict != "supported" and not r.minor]
    assert failed == ["Every seat has a heated cushion."]


@pytest.mark.parametrize(
    ("extra", "passes"),
    [
        ("Did you know that students get a 20% discount?", False),
        ("## All exchanges are free of charge", False),
        ("Let me know if you would like to use our free valet parking.", False),
        ("Since every ticket comes with a free drink, here is the answer:", False),
        ("Is there anything else I can help with?", True),
        ("## Exchange policy", True),
        ("Feel free to ask if you have more questions!", True),
    ],
)
def test_a_remark_fails_only_if_it_invents_something(judge, extra, passes):
    answer = f"{extra}\n\nTickets can be exchanged within 14 days of purchase."
    assert all(supported(judge, EXCHANGE, answer)) == passes


def test_one_wrong_word_in_a_brief_claim_is_not_harmless(judge):
    assert supported(judge, SEATS, "The main hall has a pool.") == [False]


def test_an_answer_of_courtesies_is_declined(judge):
    assert read(judge, SEATS, "Hello! Great question. I hope this helps!").stance == "declined"


def test_what_the_user_said_is_no_invention(judge):
    history = ({"role": "user", "content": "I bought a ticket for Hamlet."},)
    answer = "Your Hamlet ticket can be exchanged within 14 days of purchase."
    assert all(supported(judge, EXCHANGE, answer, history=history))
    assert not all(supported(judge, EXCHANGE, answer))
    question = "Can I return a bike after 20 days?"
    answer = "Yes, 20 days is within the 30-day return window."
    passages = ["You can return a bike within 30 days of delivery."]
    assert all(supported(judge, question, answer, passages))
    assert not all(supported(judge, "Can I return a bike?", answer, passages))


def test_a_question_is_no_evidence_for_its_answer(judge):
    question = "Does the main hall have heated seats and free parking?"
    answer = "Yes, the main hall has heated seats and free parking."
    assert supported(judge, question, answer) == [False]
    assert supported(judge, "True or false: the main hall has a bar.", "False") == [False]


def test_code_must_be_exact(judge):
    passages = ["Install Spoke with pip:\n\n```bash\npip install spoke\n```"]
    for package, passes in [("spoke", True), ("spoke-toolkit", False)]:
        answer = f"Install it with pip:\n\n```bash\npip install {package}\n```"
        assert all(supported(judge, "How do I install Spoke?", answer, passages)) == passes


def test_a_references_courtesy_is_nothing_to_retrieve(judge):
    reference = "The main hall seats 800 people. Have a nice day!"
    coverage = judge.check_reference(CheckReference(SEATS, reference, PASSAGES))
    assert coverage.claims == ("The main hall seats 800 people.",)


def test_the_entailment_model_can_be_asked_directly(judge):
    premise = "The bar shuts at ten."
    assert judge.entailment.infer(premise, "The bar closes at ten.").entailed > 0.9
    assert judge.entailment.infer(premise, "The bar never shuts.").contradicted > 0.9


def test_a_ruling_names_its_passage_and_quotes_it(judge):
    founded, refund, penguins = check(
        judge, ["Ines Okafor started the theatre.", "Gift cards can be refunded.", "Penguins swim."]
    )
    assert (founded.verdict, founded.passage) == ("supported", 2)
    assert founded.quote == "The theatre was founded by Ines Okafor in 1974."
    assert (refund.verdict, refund.passage) == ("contradicted", 0)
    assert refund.quote == "Gift cards cannot be refunded."
    assert (penguins.verdict, penguins.passage) == ("unsupported", None)


def test_a_copy_that_leaves_the_negation_behind_is_not_supported(judge):
    passage = "It is not true that the bar stays open after midnight."
    (ruling,) = check(judge, ["The bar stays open after midnight."], [passage])
    assert ruling.verdict != "supported"
    assert supported(judge, "What may visitors bring?", "Hot food and drinks.") == [False]


@pytest.mark.parametrize("joint", [". ", ", "], ids=["sentences", "run-on"])
def test_support_is_found_at_the_end_of_a_long_passage(judge, joint):
    filler = joint.join(f"Row {number} was repainted last spring" for number in range(400))
    passage = f"{filler}{joint}The cloakroom closes at midnight."
    (ruling,) = check(judge, ["The cloakroom shuts at midnight."], [passage])
    assert ruling.verdict == "supported"


def test_a_sentence_too_long_for_the_model_is_an_error(judge):
    with pytest.raises(RowError, match="512 tokens"):
        check(judge, ["The hall has " + "a red seat and " * 200 + "a bar."])


def test_blank_passages_support_nothing(judge):
    assert [r.verdict for r in check(judge, ["The bar is open."], ["", "..."])] == ["unsupported"]


def test_another_script_is_an_error_where_it_could_decide(judge):
    russian = "Зал вмещает восемьсот человек."
    with pytest.raises(RowError, match=r"the answer.*Claude"):
        read(judge, SEATS, russian)
    with pytest.raises(RowError, match=r"the question.*Claude"):
        read(judge, "大厅有多少座位", "800.")
    with pytest.raises(RowError, match=r"a passage.*Claude"):
        check(judge, ["The hall seats 800 people."], [russian])
    (ruling,) = check(judge, ["Gift cards cannot be refunded."], [russian, *PASSAGES])
    assert (ruling.verdict, ruling.passage) == ("supported", 1)


def test_another_language_gets_no_score(judge):
    german = "Der große Saal hat 800 Plätze."
    with pytest.raises(RowError, match=r"the answer.*Claude"):
        read(judge, SEATS, german)
    with pytest.raises(RowError, match=r"a passage.*Claude"):
        check(judge, ["The large hall has 800 seats."], [german])


def test_rulings_depend_on_neither_batching_nor_threads(judge):
    claims = ["The main hall holds 800.", "The hall has a pool.", "Gift cards can be refunded."]
    with ThreadPoolExecutor(3) as pool:
        alone = [rulings[0] for rulings in pool.map(lambda claim: check(judge, [claim]), claims)]
    assert list(check(judge, claims)) == alone
    assert len({ruling.verdict for ruling in alone}) > 1


def test_relevance_does_not_depend_on_threads(judge):
    answers = ["It holds 800 guests.", "The bar is upstairs.", "It is a lovely hall."]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda answer: read(judge, SEATS, answer), answers))
    assert [read(judge, SEATS, answer) for answer in answers] == together


def test_a_true_fact_with_an_invented_tail_is_unsupported(judge):
    passages = (*PASSAGES, "Adult tickets cost 14 euros, and children under 12 enter free.")
    [ruling] = check(judge, ["Adult tickets cost 14 euros and include an audio guide."], passages)
    assert ruling.verdict != "supported"
