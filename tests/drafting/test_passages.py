"""How pages are cut into passages."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ragquartet.drafting.passages import MOST_BYTES, cut_passages
from pytest_ragquartet.model import Context

MARKDOWN = """---
layout: page
---
# Shop

Welcome.

## Returns {#returns}

Within 30 days.

```sh
# no heading
```

### In C#
By post.

Shipping
--------
It is free.
"""


def test_a_passage_has_its_page_and_the_headings_above_it():
    passages = cut_passages([Context(MARKDOWN, doc_id="shop.md")])
    assert [(each.title, each.text) for each in passages] == [
        ("Shop", "Welcome."),
        ("Shop > Returns", "Within 30 days.\n\n```sh\n# no heading\n```"),
        ("Shop > Returns > In C#", "By post."),
        ("Shop > Shipping", "It is free."),
    ]
    assert (passages[2].heading, passages[2].source) == ("In C#", "shop.md")


def test_a_small_chunk_stays_whole():
    [passage] = cut_passages([Context("One.\n\nTwo.", id="c1"), Context(" \n--\n", id="c2")])
    assert (passage.text, passage.source, passage.heading) == ("One.\n\nTwo.", "c1", "")


@pytest.mark.parametrize(
    ("sentence", "end"),
    [("A line of a PDF\nends anywhere at all. ", "."), ("自行车可以在三十天内退货。", "。")],
)
def test_a_long_text_is_cut_evenly_between_sentences(sentence, end):
    passages = cut_passages([Context(sentence * 130)])
    assert len(passages) == 4
    for passage in passages:
        assert passage.text.endswith(end)
        assert MOST_BYTES / 2 < len(passage.text.encode()) <= MOST_BYTES


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from(["word", "Ab", "ก" * 30, " ", ". ", "\n", "\n\n", "。", "\r\n"])))
def test_no_word_is_lost_or_changed(parts):
    text = "".join(parts)
    pieces = [passage.text for passage in cut_passages([Context(text)], 40)]
    assert all(piece in text and len(piece.encode()) <= 40 for piece in pieces)
    assert list(filter(str.isalnum, "".join(pieces))) == list(filter(str.isalnum, text))
