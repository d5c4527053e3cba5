"""Quotes and passages as labels."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from project import GOOD, row

from pytest_ragquartet.metrics.matching import match_labels
from pytest_ragquartet.model import Case, Context

QUOTE = "You can return a bike within 30 days."
PASSAGE = (
    "Every new frame has a warranty of 5 years from the day of delivery. It covers cracks and "
    "broken welds, and it passes on to later owners. Paint is covered only when it peels by "
    "itself. Bring the bike to any of our workshops, and we will look at it while you wait."
)


def match(evidence, *chunks):
    case = Case(id="a", question="?", evidence=(evidence,))
    return match_labels(case, [Context(chunk) for chunk in chunks])


@pytest.mark.parametrize(
    ("quote", "chunks"),
    [
        (QUOTE, ["Hello. YOU  can\nreturn a **bike** within 30\u00a0days! Bye."]),
        (QUOTE, ["within 30 days. Bye.", "Other.", "Hello. You can return a bike"]),
        (QUOTE, ["Hello. You can return a bike", "a bike within 30 days."]),
        (QUOTE, ["You can ret", "urn a bike wi", "thin 30 days."]),
        (QUOTE, ["Returns\n\nYou can return", "Returns\n\na bike within 30 days."]),
        ("the world 's \ufb01rst man - made lake", ["The world\u2019s first man-made lake"]),
        ("costs 5,000 \u20ac", ["It costs 5000\u20ac."]),
        ("Stra\u00dfe f\u00fcr alle", ["STRASSE FU\u0308R ALLE"]),
        (
            "\u8fd4\u54c1\u3067\u304d\u307e\u3059",
            ["\u81ea\u8ee2\u8eca\u306f\u8fd4\u54c1\u3067\u304d\u307e\u3059\u304b"],
        ),
        ("\U0001f6b2", ["A \U0001f6b2."]),
        (
            QUOTE,
            ["> You can [return](https://x.invalid/1) a bike.[2]\n> within <b>30&nbsp;days</b>"],
        ),
        (QUOTE, ["Returns: You can return", "Returns: a bike within 30 days."]),
        (QUOTE, [f"No. {QUOTE}"]),
        ("You can return ... within 30 days", [QUOTE]),
        ("an Acme bike", ["an Acme\u2122 bike"]),
        ("https://x.invalid/a", ["See [this](https://x.invalid/a)."]),
        ("the fee is 12.50 euros", ["the fee is 12", ".50 euros"]),
        ("the fee is 12.50 euros", ["the fee is 12.", "50 euros"]),
        ("it takes 3-5 days", ["it takes 3", "-5 days"]),
        ("5 days", ["it takes 3 \u2013 5 days"]),
        ("\u0130ade", ["iade"]),
        ("30일 이내에 반품", ["30일 이내에 반품할 수"]),
        ("截至2023", ["截至2023\uff0c5家"]),
        (PASSAGE, [PASSAGE[:170]]),
        (PASSAGE, [PASSAGE[100:200], PASSAGE[:100]]),
        (PASSAGE, [PASSAGE.replace("workshops", "shops")]),
        (PASSAGE, [PASSAGE.replace("5 years", "2 years"), PASSAGE[:-9]]),
    ],
)
def test_found(quote, chunks):
    assert match(quote, *chunks).missing == ()


@pytest.mark.parametrize(
    ("quote", "chunks"),
    [
        (QUOTE, []),
        (QUOTE, ["", " "]),
        (QUOTE, [QUOTE.replace("30", "60")]),
        (QUOTE, [QUOTE.replace("can", "cannot")]),
        (QUOTE, [QUOTE.replace("can", "can't")]),
        (QUOTE, ["You can not", "return a bike within 30 days."]),
        (QUOTE, ["You can return a bike within 30"]),
        (QUOTE, ["You can return a bike within a year.", "Pay for a bike within 30 days."]),
        ("30 days", ["130 days"]),
        ("5 days", ["1.5 days"]),
        ("15 days", ["1.5 days"]),
        ("costs $30", ["costs $300", "costs $30.50", "costs $30,000", "costs \u20ac30"]),
        ("at 5 degrees", ["at -5 degrees"]),
        ("valid abroad", ["invalid abroad"]),
        ("\u0915\u093e\u092e", ["\u0915\u092e"]),
        ("takes 35 days", ["takes 3-5 days"]),
        ("take 5 mg", ["take .5 mg"]),
        ("at 20 degrees", ["at \u201320 degrees", "at **-20** degrees"]),
        ("2 hours", ["\u00bd hours"]),
        ("about 105 cells", ["about 10\u2075 cells"]),
        ("三十天内退货", ["一百三十天内退货"]),
        ("可以退货", ["不可以退货"]),
        ("refundable for a year", ["non-refundable for a year", "not refundable for a year"]),
        ("you can", ["you can't"]),
        (
            "The warranty lasts 5 years",
            ["Ask how long the warranty lasts.", "5 years ago we began."],
        ),
        (f"{PASSAGE} It costs 15.", [f"{PASSAGE} It costs 95."]),
        (f"30 days on, {PASSAGE}", [f"90 days on, {PASSAGE}"]),
        (f"It costs $15. {PASSAGE}", [f"It costs \u20ac15. {PASSAGE}"]),
        (PASSAGE, [f"Not {PASSAGE}"]),
        (PASSAGE, [PASSAGE[:110]]),
        (PASSAGE, [PASSAGE.replace("5 years", "2 years")]),
        (PASSAGE, [PASSAGE.replace("5 years", "two years")]),
        (PASSAGE, [PASSAGE.replace("is covered", "is not covered")]),
        (PASSAGE, [PASSAGE.replace("It covers", "It doesn't cover")]),
        (PASSAGE, [PASSAGE.replace("a warranty", "no warranty")]),
        (PASSAGE, [PASSAGE[:80].replace("5", "2"), PASSAGE[80:]]),
    ],
)
def test_a_near_miss_is_no_match(quote, chunks):
    assert match(quote, *chunks).missing == (quote,)


WORDS = [f"w{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(60)]


@given(st.integers(0, 59), st.integers(1, 30), st.integers(2, 25), st.booleans(), st.data())
def test_a_sentence_is_found_just_when_its_words_were_retrieved(start, size, width, overlap, data):
    wanted = range(60)[start : start + size]
    spans = [range(60)[at : at + width] for at in range(0, 60, width // 2 if overlap else width)]
    got = data.draw(st.lists(st.sampled_from(spans), max_size=10))
    quote, *chunks = (" ".join(WORDS[at] for at in span) for span in [wanted, *got])
    assert (not match(quote, *chunks).missing) == set(wanted).issubset(set().union(*got))


def test_chunks_of_two_documents_do_not_join():
    case = Case(id="a", question="?", evidence=(QUOTE,))
    for other, missing in (("bikes", ()), ("gloves", (QUOTE,))):
        chunks = [Context(QUOTE[:14], 1, "bikes"), Context(QUOTE[14:], 2, other)]
        assert match_labels(case, chunks).missing == missing


def test_the_scores_and_the_message(project, judge):
    project.settings('metrics = ["context_precision", "context_recall", "mrr"]')
    evidence = ["returns take 30 DAYS", "Returns take 30 days.", "Frames last 5 years"]
    project.golden(row("a", got=["shipping", "returns"], wanted=["shipping"], evidence=evidence))
    project.gate().stdout.fnmatch_lines(
        ["Retrieval miss*", '  wanted   "Frames last 5 years"', "  got      shipping, returns"]
    )
    scores = {"context_precision": 0.5, "context_recall": 0.5, "mrr": 0.5}
    assert (project.column("scores"), judge.requests) == ({"a": scores}, [])


def test_a_chunk_with_part_of_a_quote_is_relevant_though_the_quote_is_missing():
    found = match(QUOTE, "Other.", "Hello. You can return a bike within", "Thank you")
    assert (found.relevant, found.missing) == ((1,), (QUOTE,))


def test_the_right_document_with_the_wrong_passage_misses_its_evidence(project):
    chunk = {"id": "returns#2", "doc_id": "returns", "text": "Keep the receipt."}
    gives = {"answer": chunk["text"], "contexts": [chunk]}
    project.golden(row("by-id", gives=gives), row("by-quote", gives=gives, evidence=[GOOD]))
    project.gate()
    assert project.scores("context_recall") == {"by-id": 1, "by-quote": 0}
