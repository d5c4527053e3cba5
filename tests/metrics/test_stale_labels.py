"""A label that is out of date is told from a search that missed."""

import json

import pytest
from project import GOOD, REFUSAL, assert_refused, miss, row

from pytest_ragquartet import evaluate
from pytest_ragquartet.engine.stale_labels import corpus
from pytest_ragquartet.golden.declining import all_decline

QUOTE = "You can return a bike within 30 days"
CHANGED = "You can return a bike within 60 days."
REWORDED = "Bikes may be returned for up to 30 days."
SHIPPING = "Shipping is free."
RETRIEVER = 'metrics = ["context_recall"]\n'
DOCS = RETRIEVER + 'docs = "kb"'
LONG = [f"Part {n} tells how gear number {n} is cleaned, oiled and then stored." for n in range(9)]


def asked(*chunks, id="a", **labels):
    contexts = [{"doc_id": name, "text": text} for name, text in chunks]
    return {"id": id, "question": f"{id}?", "gives": {"contexts": contexts}, **labels}


def cause(project, files, golden, settings=DOCS):
    for name, text in files.items():
        project.write(f"kb/{name}", text)
    project.settings(settings)
    project.golden(golden)
    result = project.gate()
    result.assert_outcomes(failed=1)
    return project.column("diagnosis")["a"], result.stdout.str()


@pytest.mark.parametrize("text", [CHANGED, REWORDED])
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("returns.md", "# Returns\n\n{} Keep the receipt."),
        ("returns.html", f"<script>{QUOTE}</script><h1>Returns</h1><p>{{}}</p>"),
        ("chunks.jsonl", '{{"text": "{}", "metadata": {{"source": "returns.md"}}}}'),
    ],
)
def test_an_edited_document_makes_a_quote_stale(project, name, form, text):
    golden = asked(("returns.md", text), evidence=[QUOTE])
    diagnosis, output = cause(project, {name: form.format(text), "s.txt": SHIPPING}, golden)
    assert diagnosis == "stale_label"
    assert f'now says "{text}"' in output
    assert "fix the search" not in output


@pytest.mark.parametrize(
    ("files", "got", "expected", "shown"),
    [
        ({"r.md": QUOTE, "s.md": CHANGED}, CHANGED, "retrieval_miss", "r.md still holds"),
        (
            {"r.jsonl": "\n".join(json.dumps({"text": t}) for t in (QUOTE[:14], QUOTE[14:]))},
            SHIPPING,
            "retrieval_miss",
            "still holds",
        ),
        ({"s.md": SHIPPING}, SHIPPING, "stale_label", "nor anything like it"),
        ({"s.md": SHIPPING, "r.pdf": "%"}, SHIPPING, "miss_or_stale_label", "r.pdf (a broken PDF"),
        ({"r.jsonl": "{"}, SHIPPING, "retrieval_miss", "r.jsonl (line 1 is not JSON)"),
    ],
)
def test_a_quote_is_stale_only_if_no_document_can_hold_it(project, files, got, expected, shown):
    diagnosis, output = cause(project, files, asked(("s.md", got), evidence=[QUOTE]))
    assert diagnosis == expected
    assert shown in output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CHANGED, "miss_or_stale_label"),
        (REWORDED, "miss_or_stale_label"),
        (SHIPPING, "retrieval_miss"),
        ("Hello. You can return a bike within", "retrieval_miss"),
    ],
)
def test_without_docs_a_near_match_allows_for_both(project, text, expected):
    diagnosis, output = cause(project, {}, asked(("r.md", text), evidence=[QUOTE]), RETRIEVER)
    assert diagnosis == expected
    assert (f'near match in r.md: "{text}"' in output) == (expected != "retrieval_miss")


@pytest.mark.parametrize(
    ("label", "got", "expected"),
    [
        ("returns.md", "refunds.md", "stale_label"),
        ("returns", "refunds", "stale_label"),
        ("kb/returns.md", "kb/refunds.md", "stale_label"),
        ("returns.md#2", "refunds.md#2", "stale_label"),
        ("shipping.md", "refunds.md", "retrieval_miss"),
        ("kb/shipping.md#top", "refunds.md", "retrieval_miss"),
        ("kb-17", "kb-18", "retrieval_miss"),
        ("kb-17", "refunds.md", "retrieval_miss"),
        ("returns", "billing", "retrieval_miss"),
        ("returns.pdf", "refunds.pdf", "retrieval_miss"),
        ("refunds.md", "kb/refunds.md", "miss_or_stale_label"),
    ],
)
def test_an_id_is_stale_only_in_the_scheme_of_the_documents(project, label, got, expected):
    files = {"refunds.md": GOOD, "shipping.md": SHIPPING}
    assert cause(project, files, asked((got, GOOD), relevant_ids=[label]))[0] == expected


@pytest.mark.parametrize(
    ("settings", "expected", "stage"),
    [(DOCS, "stale_label", "labels"), (RETRIEVER, "miss_or_stale_label", "retrieval_or_labels")],
)
def test_the_baseline_shows_a_renamed_file(project, settings, expected, stage):
    project.settings(RETRIEVER)
    project.adopt(asked(("returns.md", GOOD), relevant_ids=["returns.md"]))
    golden = asked(("s.md", SHIPPING), ("refunds.md", GOOD), relevant_ids=["returns.md"])
    diagnosis, output = cause(project, {"refunds.md": GOOD, "s.md": SHIPPING}, golden, settings)
    assert (diagnosis, project.column("change")["a"]["stage"]) == (expected, stage)
    assert "its text is now in refunds.md" in output or "near match: refunds.md has" in output


@pytest.mark.parametrize("settings", [DOCS, RETRIEVER])
def test_a_whole_document_as_a_label_is_called_too_long(project, settings):
    page = " ".join(LONG)
    golden = asked(("gears.md", " ".join(LONG[2:4])), evidence=[page])
    diagnosis, output = cause(project, {"gears.md": page}, golden, settings)
    assert diagnosis == "long_label"
    assert "the label is longer than a chunk" in output


def test_a_long_label_that_the_baseline_found_was_missed(project):
    chunks = [("gears.md", sentence) for sentence in LONG]
    project.settings(RETRIEVER)
    project.adopt(asked(*chunks, evidence=[" ".join(LONG)]))
    golden = asked(*chunks[:2], evidence=[" ".join(LONG)])
    assert cause(project, {}, golden, RETRIEVER)[0] == "retrieval_miss"


def test_the_cause_comes_through_workers_and_shards(project, ragquartet):
    cause(project, {"r.md": CHANGED}, asked(("r.md", CHANGED), evidence=[QUOTE]))
    findings = project.column("findings")
    project.on_two_workers()
    assert project.column("findings") == findings
    for number in (1, 2):
        project.pytest("--rag", f"--rag-shard={number}/2", f"--rag-report={number}.json")
    assert ragquartet("merge", "1.json", "2.json", "-o", "report.json").ret == 1
    assert project.column("findings") == findings
    assert project.column("diagnosis") == {"a": "stale_label"}


def test_the_documents_are_read_once_and_only_for_a_miss(project, monkeypatch):
    reads, read = [], corpus.read_documents
    monkeypatch.setattr(corpus, "read_documents", lambda *given: reads.append(1) or read(*given))
    project.write("kb/r.md", CHANGED)
    project.settings(DOCS, golden=["one.jsonl", "two.jsonl"])
    for name in ("one.jsonl", "two.jsonl"):
        project.golden(*(asked(id=id, evidence=[QUOTE]) for id in "ab"), name=name)
    paths = ["one.jsonl", "two.jsonl"]
    assert evaluate(paths, lambda question: {"contexts": [QUOTE]}).passed
    assert not reads
    assert not evaluate(paths, lambda question: {"contexts": [CHANGED]}).passed
    assert len(reads) == 1


def test_docs_that_do_not_exist_are_refused(project):
    project.settings(DOCS)
    project.golden(row("a"))
    assert_refused(project.gate(), '*"docs" setting names *kb, which does not exist*')


@pytest.mark.parametrize(
    ("reference", "declines"),
    [
        ("The answer to given question is not present in context", True),
        ("I don\u2019t know.", True),
        ("The provided documents do not contain any information about parking.", True),
        ("This question cannot be answered based on the given context.", True),
        ("Not mentioned in the text.", True),
        ("No information available.", True),
        ("No.", False),
        ("Delivery is not available in Canada.", False),
        ("The documents do not expire.", False),
        ("It is not stated in the documents. Ask sales.", False),
    ],
)
def test_which_references_decline(reference, declines):
    assert all_decline([reference]) == declines


def test_a_declining_reference_makes_the_row_unanswerable(project, ragquartet):
    reference = "The answer to given question is not present in context"
    project.golden(row("a"), row("b", answer=REFUSAL, wanted=["x"], reference=reference))
    project.gate().assert_outcomes(passed=2)
    assert project.scores("context_recall") == {"a": 1, "b": None}
    ragquartet("check", "golden.jsonl").stdout.fnmatch_lines(["*reference declines on line 2*"])
    assert ragquartet("convert", "golden.jsonl", "-o", "again.jsonl").ret == 0
    assert ragquartet("check", "again.jsonl").ret == 0


def test_a_quote_whose_end_is_in_the_next_chunk_is_not_stale(project):
    start, end = "Returns of bikes and helmets take thirty days unless", "you ask us not to."
    texts = [*[f"Bikes and helmets, unless returns {n}." for n in range(20)], start, end]
    project.write("kb.jsonl", "\n".join(json.dumps({"text": text}) for text in texts))
    project.settings('docs = "kb.jsonl"')
    project.golden(miss("a", wanted=None, evidence=[f"{start} {end}"]))
    project.gate()
    assert project.column("diagnosis") == {"a": "retrieval_miss"}
