"""What the embedded judge settles without a model."""

from decimal import Decimal

import pytest

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.judges.local.answer.claims import (
    claims_of,
    is_remark,
    sort_sentences,
    spans_of,
)
from pytest_ragquartet.judges.local.answer.question import with_history
from pytest_ragquartet.judges.local.support.verbatim import VerbatimIndex
from pytest_ragquartet.judges.local.text.language import require_readable
from pytest_ragquartet.judges.local.text.sentences import WINDOW, split, windows
from pytest_ragquartet.judges.local.text.words import figures, literals, numbers


def claims(answer, question="Is it open?"):
    return list(claims_of(sort_sentences(answer), question))


@pytest.mark.parametrize(
    "answer",
    [
        "I don't know.",
        "I\u2019m sorry, but I couldn\u2019t find that in our help pages. Please contact support.",
        "The help pages don't cover that.",
        "Unable to answer based on given passages.",
        "Unfortunately, I do not have information on opening hours.",
        "There is no mention of this in the documents. Is there anything else I can do?",
        "That isn't covered by the provided context.",
        "None of the passages discuss opening hours.",
        "No. I can't help with that.",
    ],
)
def test_a_refusal_makes_no_claim(answer):
    parts = sort_sentences(answer)
    assert parts.refusals
    assert not parts.statements


@pytest.mark.parametrize(
    "statement",
    [
        "The insurance does not cover lost luggage.",
        "We don't have a car park in Leeds.",
        "Refunds are not available for gift cards.",
        "Contact the box office to cancel a group booking.",
        "Thanks to our sponsor, the cloakroom is free.",
        "Drinks are on the house, so let me know if you want one.",
        "Feel free to contact us on 555 0100.",
        "The price depends on the row and the day of the week.",
    ],
)
def test_a_statement_is_not_mistaken_for_a_stock_phrase(statement):
    assert claims(statement) == [statement]


@pytest.mark.parametrize(
    "answer",
    [
        "Based on the provided passages, The bar is upstairs [1][2].",
        "Passage 2 states that The bar is upstairs (source: venue.md).",
        "The bar is **upstairs** [venue-map].\n\nSources:\n- venue.md",
        "The bar is upstairs [1].\n\n[1] Visitor Handbook",
        "The bar is upstairs.\n\n## References\n\n1. Visitor Handbook\n2. Floor plan",
        "Hi, I'm Ava, your virtual assistant. The bar is [upstairs](map.html).",
        "The bar is upstairs, according to the help pages.",
    ],
)
def test_trimmings_are_no_part_of_a_claim(answer):
    assert claims(answer) == ["The bar is upstairs."]


def test_a_sentence_cannot_hide_among_sources_or_behind_an_introduction():
    assert claims("Sources:\n- venue.md\n- All drinks are free.") == ["All drinks are free."]
    assert claims("I'm your assistant, and all drinks are free.") == ["all drinks are free."]


def test_questions_headings_and_courtesies_are_checked_as_remarks():
    answer = "## Where\nHi there! Here is the way:\n- The bar is upstairs.\n\nNeed a map?"
    assert {claim: is_remark(claim) for claim in claims(answer)} == {
        "# Where": True,
        "Hi there!": True,
        "Here is the way:": True,
        "The bar is upstairs.": False,
        "Need a map?": True,
    }


def test_a_polite_refusal_has_a_claim_only_if_it_says_something_specific():
    assert claims("I don't know. Let me know if you need anything else.") == []
    offer = "Let me know if you want our free lifetime warranty."
    assert claims(f"I don't know. {offer}") == [offer]


def test_a_span_is_the_answers_own_words():
    answer = "Sure, the bar is **upstairs** [1]. The bar is free.\n- It shuts at 5.30 pm!"
    assert spans_of(claims_of(sort_sentences(answer), "Where?").values(), answer) == (
        "the bar is **upstairs",
        "The bar is free.",
        "It shuts at 5.30 pm!",
    )


def test_code_and_addresses_are_literals():
    (claim,) = claims("```sh\npip install -U spoke-kit\n```")
    assert literals(claim) == ["pip", "install", "-U", "spoke-kit"]
    assert literals("A well-known page is https://a.example/b.") == ["a.example/b"]


def test_a_fragment_takes_the_question_or_its_lead_in():
    assert claims("60.", "How many?") == ["Q: How many? A: 60."]
    assert claims("Yes. The bar is upstairs.") == ["Q: Is it open? A: Yes.", "The bar is upstairs."]
    assert claims("The following are not allowed:\n1. Dogs\n2. Cameras") == [
        "The following are not allowed: Dogs",
        "The following are not allowed: Cameras",
    ]


def test_only_a_follow_up_takes_the_earlier_question():
    history = [{"role": "user", "content": "where is the bar"}]
    assert with_history("When does it close?", history) == "Where is the bar? When does it close?"
    assert with_history("Who founded the theatre?", history) == "Who founded the theatre?"


@pytest.mark.parametrize(
    ("passage", "claim", "is_copy"),
    [
        ("It was Ada 's `` best '' play ( 1974 ) .", 'It was Ada\'s "best" play (1974).', True),
        ("However, the bar is shut.", "the bar is shut.", True),
        ('She said "Come in. Sit down. Be quiet." and left.', "Sit down.", True),
        ("It is not true that the bar is open.", "The bar is open.", False),
        ("It is not true that Dr. Lee owns the bar.", "Lee owns the bar.", False),
        ("No dogs or\ncats are allowed.", "Cats are allowed.", False),
        ("Entry is free if you are a member.", "Entry is free.", False),
        ("Entry is free?", "Entry is free.", False),
        ("Entry costs 5.50.", "Entry costs 5.", False),
        ("It was -5 degrees.", "It was 5 degrees.", False),
    ],
)
def test_only_a_whole_copy_skips_the_model(passage, claim, is_copy):
    originals = VerbatimIndex([[sentence.in_full for sentence in split(passage)]])
    assert (originals.find(claim) is not None) == is_copy


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,200 or 3.50", ["1200", "3.5"]),
        ("two hundred and forty-five", ["245"]),
        ("1.5 million", ["1500000"]),
        ("between five and six", ["5", "6"]),
        ("someone often", []),
    ],
)
def test_numbers_are_compared_by_value(text, values):
    assert numbers(text) == set(map(Decimal, values))


def test_a_count_of_things_needs_no_source():
    assert figures("There are two ways to pay within ten days, from 9:00.") == {10, 9}


def test_windows_lose_nothing():
    sentences = ["A short one.", "word " * 500 + "end.", "The last one."]
    cut = list(windows(sentences))
    assert " ".join(cut) == " ".join(sentences)
    assert max(map(len, cut)) <= WINDOW


def test_a_foreign_name_is_readable_and_a_foreign_sentence_is_not():
    require_readable("Tokyo (東京) has a café.", "it")
    with pytest.raises(RowError, match="Claude"):
        require_readable("iPhone的退货期限是30天", "it")


@pytest.mark.parametrize(
    "text",
    [
        "Der Versand ist kostenlos.",
        "Paris ist die Hauptstadt von Frankreich.",
        "Quel est le délai de retour ?",
        "La sala principal tiene 800 asientos.",
        "Quanto costa la spedizione?",
        "Wat is de retourtermijn?",
        "Czy to jest darmowe?",
        "Palautusaika on 30 päivää.",
    ],
)
def test_another_language_in_the_latin_script_is_an_error(text):
    with pytest.raises(RowError, match=r"another language.*Claude"):
        require_readable(text, "it")


@pytest.mark.parametrize(
    "text",
    [
        "Ludwig van der Rohe",
        "Charles de Gaulle met Konrad Adenauer in Köln.",
        'Read "Cien años de soledad" first.',
        "Rio de Janeiro, São Paulo",
        "Run kubectl get pods -n kube-system",
        "def f(x): return x + 1",
        "café au lait",
        "vpn setup mac",
        "800.",
        "",
    ],
)
def test_names_code_and_fragments_are_readable(text):
    require_readable(text, "it")


@pytest.mark.parametrize(
    ("passage", "lines"),
    [
        (
            '{"hall": {"seatCount": 80, "has_bar": false, "music": null, "doors": ["A", "B"]}}',
            ["hall seat Count: 80.", "hall has bar: no.", "hall doors: A, B."],
        ),
        ('{"row": 1}\n{"row": 2}', ["row: 1.", "row: 2."]),
        ("{not JSON}", ["{not JSON}"]),
        (
            "| Hall | Seats |\n|---|--:|\n| Main | 800 |\n| Small | 80 |\nBook early.",
            ["Hall: Main, Seats: 800.", "Hall: Small, Seats: 80.", "Book early."],
        ),
    ],
)
def test_records_are_read_with_each_value_beside_its_name(passage, lines):
    assert [sentence.text for sentence in split(passage)] == lines


def test_a_list_in_one_line_is_a_list():
    answer = "Do this: 1. Sign in to your account. 2. Pick the ticket you want."
    assert claims(answer) == [
        "Do this: Sign in to your account.",
        "Do this: Pick the ticket you want.",
    ]


def test_a_pointer_or_a_name_is_no_figure_and_the_clock_has_two_faces():
    assert figures("Passage 2 lists MP3 players from $30.") == {30}
    assert figures("It shuts at 5:30 pm.") <= numbers("Closing time: 17:30")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Non-U.S. citizens must get a visa.", ["Non-U.S. citizens must get a visa."]),
        (
            "The park is open in May. Dogs are banned.",
            ["The park is open in May.", "Dogs are banned."],
        ),
        ("](https://x.invalid/42.svg) Readers can see it.", ["Readers can see it."]),
    ],
)
def test_an_abbreviation_or_half_a_link_makes_no_claim_of_its_own(answer, expected):
    assert claims(answer) == expected
