"""`file://` values, and BEIR's qrels."""

import pytest
from golden_samples import Files

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.settings import Settings

TEXT = "Returns take 30 days.|Keep the receipt."
QUERIES = '{"_id": "1", "text": "Why?", "metadata": {}}\n{"_id": "2", "text": "How?"}\n'
QRELS = "query-id\tcorpus-id\tscore\n1\ta\t2\n1\tb\t0\n"


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def files(tmp_path):
    inside = {
        "docs/a b.md": f"{TEXT}\r\n",
        ".env": "x",
        ".git/a": "x",
        "a.pdf": b"\xff",
        "e.md": "",
    }
    write(tmp_path / "project", inside)
    write(tmp_path, {"outside.md": "x"})
    return Files(tmp_path / "project")


@pytest.mark.parametrize("suffix", ["yaml", "csv", "jsonl"])
def test_a_file_value_is_the_files_text(files, suffix):
    link = "file://docs/a b.md"
    row = {"query": "file:// means what?", "context": link, "ground_truths": [link]}
    [case] = files.load(suffix, [row | {"doc_id": link}]).cases
    assert (case.question, case.evidence, case.reference) == (row["query"], (TEXT,), TEXT)
    assert case.relevant_ids == (link,)


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("../outside.md", "outside the project"),
        (".env", "hidden"),
        ("docs/../.git/a", "hidden"),
        ("a.pdf", "not UTF-8"),
        ("e.md", "empty"),
        ("docs", "no such file"),
        ("gone.md", "no such file"),
        ("load.py:context", "not run"),
    ],
)
def test_a_file_that_must_not_be_read(files, name, why):
    fault = files.fault("yaml", [{"vars": {"query": "Why?", "context": f"file://{name}"}}])
    assert fault.startswith(f'g.yaml:1: "vars.context" names file://{name}, but')
    assert why in fault


@pytest.mark.parametrize(("target", "why"), [("../outside.md", "outside"), (".env", "hidden")])
def test_a_symlink_counts_as_its_target(files, target, why):
    try:
        (files.folder / "link.md").symlink_to(target)
    except OSError:
        pytest.skip("symlinks are not allowed here")
    assert why in files.fault("jsonl", [{"question": "Why?", "evidence": ["file://link.md"]}])


def beir(folder, labels, **fields):
    write(folder, {"queries.jsonl": QUERIES, **labels})
    settings = Settings(folder=folder, fields=fields)
    cases = load_golden(folder / "queries.jsonl", "queries.jsonl", (), settings).cases
    return [(case.id, case.question, case.grades) for case in cases]


@pytest.mark.parametrize("text", [QRELS, "1\ta\t2\r\n\r\n", "1 0 a 2\n1 0 b 0\n"])
def test_queries_are_joined_with_qrels(tmp_path, text):
    assert beir(tmp_path, {"qrels.tsv": text}) == [("1", "Why?", {"a": 2}), ("2", "How?", None)]


def test_one_split_is_chosen(tmp_path):
    splits = {"qrels/test.tsv": QRELS, "qrels/dev.tsv": "2\tc\t1"}
    with pytest.raises(SetupError, match=r'fields\.qrels = "qrels/test\.tsv"'):
        beir(tmp_path, splits)
    assert beir(tmp_path, splits, qrels="qrels/dev.tsv") == [("2", "How?", {"c": 1})]
    assert len(beir(tmp_path, splits, qrels="none", question="text")) == 2
    with pytest.raises(SetupError, match="not a file"):
        beir(tmp_path, splits, qrels="test")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{QRELS}2\tc\n", "qrels.tsv:4: write a query's id"),
        (f"{QRELS}1\ta\t1\n", "qrels.tsv:4: an earlier line"),
        (f"{QRELS}9\ta\t1\n", "ids that no row has: 9"),
        ("", "qrels.tsv: this file has no labels"),
    ],
)
def test_bad_qrels(tmp_path, text, message):
    with pytest.raises(SetupError, match=message):
        beir(tmp_path, {"qrels.tsv": text})


def test_shards_differ_if_their_qrels_do(project):
    project.settings('metrics = ["context_recall"]\nfields.qrels = "qrels.tsv"')
    hashes = []
    for text in (QRELS, QRELS.replace("\n", "\r\n"), f"{QRELS}1\tc\t1\n"):
        write(project.path, {"golden.jsonl": QUERIES, "qrels.tsv": text})
        project.gate("--rag-shard=1/2")
        hashes.append(project.report["sets"][0]["inputs"])
    assert hashes[0] == hashes[1] != hashes[2]
