"""`ragquartet check --docs`."""

import json
import random

import pytest
from project import assert_refused

from pytest_ragquartet.engine.stale_labels import corpus, indexes
from pytest_ragquartet.metrics.matching.near import are_near_names

QUOTE = "You can return a bike within 30 days"
CHANGED = "You can return a bike within 60 days."
SHIPPING = "Shipping is free on all orders."


@pytest.fixture
def check(project, ragquartet):
    def run(files, *labels, flags=("--docs", "kb")):
        for name, text in files.items():
            project.write(f"kb/{name}", text)
        project.golden(
            *({"id": f"r{n}", "question": f"{n}?", **x} for n, x in enumerate(labels, 1))
        )
        return ragquartet("check", "golden.jsonl", *flags)

    return run


def test_stale_labels_and_uncovered_documents(check):
    files = {"returns.md": CHANGED, "new/shipping.md": SHIPPING, "copy.html": SHIPPING, "a.md": "A"}
    labels = [{"evidence": [SHIPPING, QUOTE]}, {"relevant_ids": ["a.md", "old/shipping.md"]}]
    result = check(files, *labels, {"reference": "Yes."}, {"relevant_ids": ["kb-17"]})
    result.stdout.fnmatch_lines(
        [
            "  stale labels: 2",
            f'    line 1 (r1): the documents no longer hold "{QUOTE}"',
            f'      returns.md now says "{CHANGED}"',
            "    line 2 (r2): * old/shipping.md; the nearest name is new/shipping.md",
            "  not checked *: line 3, 4",
            "  documents that no row covers: 1 of 4",
            "    returns.md",
        ],
        consecutive=True,
    )
    assert_refused(result, "*golden.jsonl, line 1, 2: a label is stale*")


@pytest.mark.parametrize(
    ("files", "row", "code", "shown"),
    [
        ({"r.md": QUOTE, "s.md": SHIPPING}, {}, 0, "stale labels: none"),
        ({"r.md": CHANGED}, {"known_bad": {"context_recall": "soon"}}, 0, "line 1 (r1, known_bad)"),
        ({"r.md": CHANGED}, {"known_bad": {"faithfulness": "soon"}}, 4, "line 1 (r1)"),
        ({"s.md": SHIPPING, "r.pdf": "%"}, {}, 4, "only a skipped file may hold: 1"),
        ({"r.pdf": "%"}, {}, 4, "r.pdf: a broken PDF"),
    ],
)
def test_the_exit_code(check, files, row, code, shown):
    result = check(files, {"evidence": [QUOTE], **row})
    assert result.ret == code
    assert shown in result.stdout.str()


def test_the_setting_lists_the_same_and_does_not_fail(project, check):
    project.settings('docs = "."')
    result = check({"r.md": CHANGED}, {"evidence": [QUOTE]}, flags=())
    assert result.ret == 0
    assert "stale labels: 1" in result.stdout.str()


def test_docs_that_do_not_exist(check):
    assert_refused(check({}, {"evidence": [QUOTE]}), "*--docs names kb, which does not exist*")


def test_chunks_are_covered_by_document_and_long_lists_are_cut(check):
    chunks = [{"id": f"c{n}", "doc_id": f"d{n // 2}", "text": "Hello."} for n in range(60)]
    given = {"kb.jsonl": "\n".join(map(json.dumps, chunks))}, {"relevant_ids": ["c1", "d1"]}
    check(*given).stdout.fnmatch_lines(["*covers: 28 of 30", "    d2", "    and 8 more*"])
    assert check(*given, flags=["--docs=kb", "-v"]).outlines[-1] == "    d29"


def test_a_label_in_a_book_needs_only_some_of_it_to_be_read(tmp_path, monkeypatch):
    lines = [f"Gear number {n} is cleaned with brush {n * 7} and then stored." for n in range(6000)]
    (tmp_path / "book.md").write_text(" ".join(lines))
    book = corpus.Corpus(tmp_path)
    held = [" ".join(lines[n : n + 2]) for n in range(0, 150, 3)]
    assert all(
        map(book.page_with, [*held, " ".join(lines[100:900]), f"{lines[9]}...{lines[5000]}"])
    )
    read, match = [], corpus.match_evidence
    monkeypatch.setattr(corpus, "match_evidence", lambda a, b: read.extend(b) or match(a, b))
    assert book.page_with(lines[3000].replace("21000", "5")) is None
    assert 0 < len(read) < 60


def test_the_indexes_find_what_a_full_search_finds():
    rng = random.Random(0)
    words = ["bike", "a", "return", "returns", "e", "mail", "email", "index", "1", "2"]
    texts = indexes.TextIndex(" ".join(rng.choices(words, k=40)) for _ in range(50))
    for page in texts.letters:
        for size in (3, 14, 15, 16, 40):
            part = page[(at := rng.randrange(len(page))) : at + size]
            assert texts.pages_with(part) == [n for n, x in enumerate(texts.letters) if part in x]
    names = ["/".join(rng.sample(words, rng.randint(1, 4))) + ".md" for _ in range(200)]
    known = indexes.NameIndex(names[:15])
    for name in names:
        assert known.near(name) == next((x for x in names[:15] if are_near_names(name, x)), None)
