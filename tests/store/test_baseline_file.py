"""The baseline as git sees it: its diff, its merges and its damage."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from project import GOOD, distinct, invention, miss, row
from snapshots import Repository, snapshot

from pytest_ragquartet import evaluate
from pytest_ragquartet.baseline_row import HashedClaim, JudgeVersion
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.same_result import row_to_store
from pytest_ragquartet.results import SetPlan
from pytest_ragquartet.store.baseline import as_json, read_baseline, write_baseline

AWKWARD = [
    "a. ",
    "\n",
    "\r\n",
    "\n{",
    '], ["golden.jsonl: a", ',
    "\\",
    "\u2028",
    "\ud800",
    "\u3002",
]
TEXTS = st.lists(st.sampled_from([*AWKWARD, "x" * 170, "word " * 40, "<<<<<<<"])).map("".join)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


@settings(max_examples=60)
@given(id=TEXTS, text=TEXTS)
@example(id="a", text="".join(AWKWARD))
def test_any_text_comes_back_from_short_lines_of_json(tmp_path_factory, id, text):
    path = tmp_path_factory.mktemp("rows") / "baseline.jsonl"
    stored = snapshot(id, answer=text, got=[text, "b"], held_to={"faithfulness": 0.25}, tokens=0)
    write_baseline(path, [stored])
    assert list(read_baseline(path, "").values()) == [stored]
    _, *lines = map(json.loads, path.read_bytes().splitlines())
    assert max(len(str(line)) for line in lines) < 800


def test_the_diff_has_only_what_changed_and_names_the_row(repository):
    long = " ".join(f"This is sentence {number} of a long answer." for number in range(60))
    repository.commit("one", [snapshot(id, answer=long) for id in "abc"])
    changed = snapshot("b", recall=0.9, answer=long.replace("30", "XX"), got=("a", "new"))
    write_baseline(
        repository.file, [snapshot("a", answer=long), changed, snapshot("c", answer=long)]
    )
    diff = repository.git("diff").stdout.splitlines()
    added = [json.loads(line[1:]) for line in diff if line.startswith("+[")]
    assert {label for label, *_ in added} == {"golden.jsonl: b"}
    names = "scores retrieved answer answer.text claims claims.text checksum"
    assert [name for _, name, _ in added] == names.split()
    assert (added[0][2], added[3][2]) == (
        {"context_recall": 0.9},
        "This is sentence XX of a long answer. ",
    )
    assert max(map(len, diff)) < 160


def random_row(chance, id):
    """From few values, so that rows look alike."""
    return snapshot(
        id,
        recall=chance.choice([0.0, 1.0]),
        faithfulness=chance.choice([0.5, 1.0]),
        answer="It is so. " * chance.choice([1, 20, 21]),
        got=chance.sample("abc", chance.randint(1, 3)),
        tokens=chance.choice([None, 5]),
    )


@pytest.mark.parametrize("seed", range(6))
def test_branches_that_touch_different_rows_merge(repository, seed):
    chance = random.Random(seed)
    base, sides, merged = [], ([], []), []
    # The branch that added or deleted at this place. Git lets only one do so.
    owner = None
    for number in range(300):
        old, new = (random_row(chance, f"r{number:03}") for _ in range(2))
        action, side = (
            chance.choice(["keep", "change", "change", "add", "delete"]),
            chance.randrange(2),
        )
        owner = None if action in ("keep", "change") else side if owner is None else owner
        side = side if owner is None else owner
        before = [] if action == "add" else [old]
        after = {"keep": [old], "delete": []}.get(action, [new])
        base += before
        sides[side].extend(after)
        sides[1 - side].extend(before)
        merged += after
    algorithm = ["histogram", "myers", "patience"][seed % 3]
    options = ["-s", "recursive", f"-Xdiff-algorithm={algorithm}"] if seed >= 3 else []
    assert repository.merge(base, *sides, *options)
    assert repository.rows == merged


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([snapshot("a", recall=0.9)], [snapshot("a", tokens=5)]),
        ([snapshot("a", recall=0.9)], []),
        ([snapshot("a"), snapshot("b")], [snapshot("a"), snapshot("c")]),
    ],
)
def test_a_conflict_is_an_error_with_a_cure_that_works(repository, ours, theirs):
    assert not repository.merge([snapshot("a")], ours, theirs)
    with pytest.raises(SetupError, match=r"jsonl:\d+ has an unresolved.*\n.*git checkout main --"):
        read_baseline(repository.file, "baseline.jsonl")
    repository.git("checkout", "main", "--", repository.file)
    assert repository.rows == ours


@pytest.mark.parametrize("side", ["-Xours", "-Xtheirs"])
def test_a_row_with_lines_from_two_runs_is_refused(repository, side):
    ours, theirs = snapshot("a", recall=0.9), snapshot("a", answer="No.", tokens=5)
    assert repository.merge([snapshot("a")], [ours], [theirs], side)
    with pytest.raises(SetupError, match="a merge has mixed two runs"):
        read_baseline(repository.file, "baseline.jsonl")


def test_no_line_can_be_lost_or_doubled_unseen(tmp_path):
    write_baseline(path := tmp_path / "baseline.jsonl", [snapshot("a"), snapshot("b")])
    lines = path.read_text().splitlines(keepends=True)
    for number, line in enumerate(lines):
        for damage in ([], [line, line]):
            path.write_text("".join([*lines[:number], *damage, *lines[number + 1 :]]))
            with pytest.raises(SetupError):
                read_baseline(path, "")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda line: line.replace('"low"', '"high"'), "missing required field `low`"),
        (lambda line: line.replace("1.0", "NaN"), "Expected `float` >= 0.0"),
        (lambda line: line.replace("1.0", "0.5"), 'has the row "a" again'),
    ],
)
def test_a_damaged_row_of_format_1_is_named_by_its_line(tmp_path, damage, message):
    write_baseline(path := tmp_path / "baseline.jsonl", [snapshot("a")])
    text = path.read_text() + "\n"
    path.write_text(text + damage(json.dumps(as_json(snapshot("a")))))
    with pytest.raises(SetupError, match=f"x:{len(text.splitlines()) + 1} .*{message}"):
        read_baseline(path, "x")


def test_a_long_text_is_cut_after_its_secrets_are_hidden(tmp_path):
    answers = [f"{'x' * length}dummy-key-4711" for length in range(145, 165)]
    write_baseline(path := tmp_path / "b.jsonl", [snapshot(text, answer=text) for text in answers])
    assert all(each.answer.text.endswith("x[key]") for each in read_baseline(path, "").values())


def test_a_row_does_not_change_with_the_metrics_of_another(project):
    project.adopt(row("a"))
    before = project.baseline_file.read_text()
    project.adopt(row("a"), row("b", reference=GOOD))
    assert "answer_correctness" in project.baseline[1]["judge"]["metrics"]
    assert project.baseline_file.read_text().startswith(before)


def test_a_selection_under_the_suite_gate_keeps_what_a_row_is_held_to(project):
    project.settings('gate = "suite"')
    project.adopt(*distinct(8))
    project.adopt(invention("r00"), *distinct(8)[1:])
    assert project.baseline[0]["held_to"]["faithfulness"] == 1
    before = project.baseline_file.read_bytes()
    for selection in ([], ["-k", "r00"]):
        assert project.gate("--rag-update-baseline", *selection).ret == 0
        assert project.baseline_file.read_bytes() == before


def test_other_tokens_and_another_order_of_metrics_change_no_byte(project):
    def update(tokens, *metrics):
        def ask(question, case):
            return {**case.metadata["gives"], "usage": {"total_tokens": tokens}}

        evaluate(None, ask, update_baseline=True, metrics=list(metrics))
        return project.baseline_file.read_bytes()

    project.golden(miss("a"))
    assert update(5, "context_recall", "mrr") == update(7, "mrr", "context_recall")


@pytest.mark.parametrize(
    ("change", "is_new"),
    [
        ({"claims": (HashedClaim("1", "In other words.", verdict="supported"),)}, False),
        ({"claims": (HashedClaim("1", "Yes.", verdict="unsupported", minor=True),)}, True),
        ({"judge": JudgeVersion("judge-a", "2", {"faithfulness": "1", "other": "1"})}, False),
        ({"judge": JudgeVersion("judge-a", "1", {"faithfulness": "2"})}, True),
        ({"scores": {"context_recall": 1 - 1e-12, "faithfulness": 1.0}}, False),
        ({"scores": {"context_recall": 0.999, "faithfulness": 1.0}}, True),
        ({"scores": {"faithfulness": 1.0}}, True),
        ({"held_to": {"faithfulness": 0.5}}, True),
        ({"low": ("faithfulness",)}, True),
        ({"seconds": 3.0}, False),
        ({"inputs": "1"}, True),
        ({"accepted": "It is faster."}, True),
    ],
)
def test_what_counts_as_a_new_result(change, is_new):
    plan = SetPlan(name="golden.jsonl", judge=None, gate="baseline", compared=True)
    stored, fresh = snapshot("a"), replace(snapshot("a"), **change)
    assert row_to_store(fresh, {stored.key: stored}, plan) == (fresh if is_new else stored)
