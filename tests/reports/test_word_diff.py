import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ragquartet.reports.word_diff import word_diff, word_edits

LONG = " ".join(f"w{n}" for n in range(3000))


@pytest.mark.parametrize(
    ("old", "new", "diff"),
    [
        (
            "a b c d e f 30 m n o p q r",
            "a b c d e f 60 m n o p q r",
            "... c d e f [-30-] {+60+} m n o p ...",
        ),
        ("It costs 4.50.", "It costs 4.90.", "It costs [-4.50-] {+4.90+}."),
        ("期限是三十天。", "期限是六十天。", "期限是[-三-]{+六+}十天。"),
        (LONG, f"Thanks for asking us {LONG}", "{+Thanks for asking us+} w0 w1 w2 w3 ..."),
        (
            "You have a month to send the bike back.",
            "The shop takes the goods for 45 days.",
            "[-You have a month to send the bike back.-] {+The shop takes the goods for 45 days.+}",
        ),
        ("Well Yes it is.", "Yes it is.", "[-Well-] Yes it is."),
        ("", "Yes.", "{+Yes.+}"),
    ],
    ids=["a word", "a number", "Chinese", "a prefix", "a rewrite", "no prefix", "from nothing"],
)
def test_a_diff_shows_what_changed_and_little_else(old, new, diff):
    assert word_diff(old, new) == diff


@given(*[st.text("ab.三 \n", max_size=30)] * 2)
def test_the_edits_give_both_texts_back(old, new):
    edits = list(word_edits(old, new))
    was, now = ("".join(w for mark, ws in edits if mark != other for w in ws) for other in "+-")
    assert now.strip() == new.strip()
    assert "".join(was.split()) == "".join(old.split())
