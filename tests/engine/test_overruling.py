"""Which claims an overrule covers, when the judge, the answer or the chunks change."""

import pytest

from pytest_ragquartet.engine.overruling.row import RowOverrules, claims_behind, question_hash
from pytest_ragquartet.model import FAITHFULNESS, Case, Claim, Context, RagOutput, RowKey
from pytest_ragquartet.store.overrules import Overrule

CASE = Case(id="a", question="What should I know?")
CARS, OTHER = "Leave your car with us at no cost.", "Frames last 5 years."
TWO_FACTS = "Parking is free and helmets cost 5 euros."


def bad(text, span="", context=0):
    return Claim(text, "unsupported", context, span=span)


def good(text, span=""):
    return Claim(text, "supported", 0, span=span)


def output(answer, chunks=(CARS, OTHER)):
    return RagOutput(answer, [Context(text) for text in chunks])


def failing(was, old, now, new, verdict="supported", case=CASE):
    """The first of the `old` claims is overruled. Gives those of the `new` that then fail."""
    place = claims_behind(FAITHFULNESS, old, CASE, was).place(0)
    names = {"set": "s", "row": "a", "variant": None, "metric": FAITHFULNESS, "text": None}
    overrule = Overrule(
        **names, judge="", verdict=verdict, why="x", id="1", inputs=question_hash(CASE), claim=place
    )
    overrules = RowOverrules(RowKey("s", "a", None), [overrule])
    return [c.text for c in overrules.settle_claims(FAITHFULNESS, new, case, now) if c.fails]


PARKING, HELMETS = bad("Parking is free.", "Parking is free"), bad("Helmets cost 5 euros.")


@pytest.mark.parametrize(
    ("answer", "old", "new", "expected"),
    [
        ("Hi. You can park for free.", [bad("Parking is free.", "park for free")],
         [bad("You can park for free.", context=1)], []),
        ("Hi. You can park for free.", [bad("You can park for free.")],
         [bad("Parking costs nothing.", "for free")], []),
        (TWO_FACTS, [PARKING, HELMETS], [bad("Customers park free.", "is free"), HELMETS],
         [HELMETS.text]),
        (TWO_FACTS, [bad(TWO_FACTS)], [PARKING, HELMETS], []),
        ("Parking is free.", [PARKING], [bad("Cars may be left at no charge.")], []),
        ("Hi. Happily, guest parking is free.", [bad("Guest parking is free.")],
         [bad("Happily, guest parking is free.")], []),
        # The new judge may be failing the other fact.
        (TWO_FACTS, [PARKING, good(HELMETS.text)], [bad(TWO_FACTS)], [TWO_FACTS]),
        (TWO_FACTS, [PARKING], [bad(TWO_FACTS)], [TWO_FACTS]),
        ("Parking is free and guarded.", [PARKING], [bad("Parking is free and guarded.")],
         ["Parking is free and guarded."]),
        (TWO_FACTS, [PARKING], [HELMETS], [HELMETS.text]),
        ("Parking is free and guarded.", [PARKING], [bad("Parking is guarded.")],
         ["Parking is guarded."]),
        ("Parking is free and guarded.", [PARKING], [bad("Parking has a watchman.")],
         ["Parking has a watchman."]),
        ("Students get free parking.", [bad("Students get free parking."), PARKING],
         [bad("Students park free.", "Students get"), bad("Parking is free")], ["Parking is free"]),
        ("Parking is free. Parking is free at night.", [PARKING],
         [PARKING, bad("Parking is free at night.")], ["Parking is free at night."]),
    ],
)  # fmt: skip
def test_another_judge_on_the_same_answer(answer, old, new, expected):
    assert failing(output(answer), old, output(answer), new) == expected


@pytest.mark.parametrize(
    ("context", "chunks", "holds"),
    [
        (0, (OTHER, CARS), True),
        (0, (CARS, "Frames last 6 years."), True),
        (0, (CARS, OTHER, "We sell bells."), True),
        (0, ("Leave your car with us for 2 euros.", OTHER), False),
        (0, (OTHER,), False),
        (0, (CARS, OTHER, "Parking costs 2 euros."), False),
        (None, (CARS, OTHER, "We sell bells."), True),
        (None, (CARS,), False),
    ],
)
def test_other_chunks(context, chunks, holds):
    old, new = bad(PARKING.text, context=context), bad(PARKING.text, context=None)
    result = failing(output(old.text), [old], output(old.text, chunks), [new])
    assert result == ([] if holds else [new.text])


def test_another_answer_or_question():
    was, reworded = output("Hi. Parking is free."), bad("The parking is free.")
    assert failing(was, [PARKING], output("Hello. Parking is free."), [reworded]) == []
    changed = bad("Parking is not free.")
    assert failing(was, [PARKING], output(f"Hi. {changed.text}"), [changed]) == [changed.text]
    assert failing(was, [PARKING], was, [PARKING], case=Case(id="a", question="And in Rome?"))


def test_the_same_sentence_about_another_thing_is_another_claim():
    old, new = bad("Parking is free.", "It is free"), bad("Repair is free.", "It is free")
    was, now = output("We have parking. It is free."), output("We do repair. It is free.")
    assert failing(was, [old], now, [new]) == [new.text]


@pytest.mark.parametrize(
    ("answer", "holds"),
    [
        ("We have parking. It is near. It is free. Bye.", True),
        ("We do repair. It is near. It is free.", False),
        ("It is free.", False),
    ],
)
def test_a_claim_with_a_pronoun_depends_on_the_text_before_it(answer, holds):
    claim, was = bad("It is free."), output("We have parking. It is near. It is free.")
    assert failing(was, [claim], output(answer), [claim]) == ([] if holds else [claim.text])


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ([good("Parking costs nothing.", "is free"), good(HELMETS.text)], "Parking costs nothing."),
        ([good(TWO_FACTS)], TWO_FACTS),
        ([good(HELMETS.text)], TWO_FACTS),
    ],
)
def test_a_claim_that_a_person_failed_fails_under_any_judge(new, expected):
    old, answer = [good(PARKING.text), good(HELMETS.text)], output(TWO_FACTS)
    assert failing(answer, old, answer, new, "unsupported") == [expected]
