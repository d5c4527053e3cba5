"""The search over passages."""

import pytest

from pytest_ragquartet.drafting.passages import cut_passages
from pytest_ragquartet.drafting.search import Index
from pytest_ragquartet.model import Context

PAGES = {
    "returns.md": "Bikes can be returned within 30 days.",
    "theft.md": "# Insurance\nCall the police first.",
    "zh.md": "保修期为两年。",
    "zh2.md": "修理期间我们保管自行车。",
    "hi.md": "वारंटी दो साल की है।",
    "fr.md": "Le vélo est livré monté.",
}


@pytest.fixture(scope="module")
def index():
    return Index(cut_passages(Context(text, doc_id=name) for name, text in PAGES.items()))


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("returning a bike", "returns.md"),
        ("insurance?", "theft.md"),
        ("theft", "theft.md"),
        ("保修期多久", "zh.md"),
        ("वारंटी कितनी", "hi.md"),
        ("VELO", "fr.md"),
        ('police" NOT (title: * $ NEAR \ud800', "theft.md"),
    ],
)
def test_the_best_passage_comes_first(index, query, page):
    assert [each.source for each in index.search(query, 1)] == [page]


@pytest.mark.parametrize("query", ["", "?!", "$", "unheard"])
def test_no_shared_word_finds_nothing(index, query):
    assert index.search(query) == []
