"""Writing the baseline, and what the `baseline` gate blocks."""

import pytest
from project import GOOD, assert_refused, invention, miss, row

LIES = " Parking is free. Tea is free. Air is free."


@pytest.fixture
def gated(project):
    project.settings('gate = "baseline"')
    return project


def test_an_imperfect_system_adopts_the_gate_on_day_one(gated):
    result = gated.adopt(row("c"), miss("a"), invention("b"))
    assert result.ret == 0
    result.stdout.fnmatch_lines(["baseline: 3 rows written to .ragquartet/baseline.jsonl*"])
    assert [line["id"] for line in gated.baseline] == ["a", "b", "c"]
    result = gated.gate("-rx")
    result.assert_outcomes(passed=1, xfailed=2)
    result.stdout.fnmatch_lines(
        ["  Since the baseline: 3 unmoved", "*low in the baseline too: faithfulness 0.50 < 1.00"]
    )


def test_updating_twice_gives_the_same_bytes(gated):
    gated.adopt(row("b"), miss("a"))
    first = gated.baseline_file.read_bytes()
    gated.adopt(miss("a"), row("b"))
    assert gated.baseline_file.read_bytes() == first


def two_labels(*got):
    return row("a", wanted=["returns", "x", "y", "z", "v", "w"], got=got)


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        (row("a"), miss("a"), "failed"),
        (row("a"), row("a", answer=f"{GOOD} Keep the receipt.{LIES}"), "failed"),
        # A label metric has no tolerance, though this falls by less than 0.2.
        (two_labels("returns", "x"), two_labels("returns"), "failed"),
        # A new unsupported claim, at the same score.
        (invention("a"), row("a", answer=f"{GOOD} Tea is free."), "failed"),
        # Faithfulness falls from 0.67 to 0.5, with the same unsupported claim.
        (row("a", answer=f"{GOOD} Keep the receipt. Parking is free."), invention("a"), "xfailed"),
        (invention("a"), row("a", answer=GOOD + LIES), "failed"),
        (invention("a"), invention("a", got=["shipping"]), "failed"),
        (miss("a"), miss("a", question="Reworded?"), "failed"),
        (miss("a"), miss("a", wanted=["other"]), "failed"),
        (miss("a"), miss("a", tags=["billing"], note="metadata"), "xfailed"),
        (miss("a"), miss("a", tags=["must_pass"]), "failed"),
        (miss("a"), miss("a", tags=["Must-Pass"]), "failed"),
        (row("b"), miss("a"), "failed"),
        (row("b"), miss("a", known_bad={"context_recall": "later"}), "xfailed"),
        (miss("a"), row("a", gives=None), "error"),
    ],
)
def test_what_blocks(gated, before, after, outcome):
    gated.adopt(before)
    gated.golden(after)
    assert gated.gate().ret == (outcome in ("failed", "error"))
    assert gated.column("outcome") == {"a": outcome}


def test_the_tolerance_is_a_setting(gated):
    gated.adopt(row("a", answer=f"{GOOD} Keep the receipt. Parking is free."))
    gated.settings('gate = "baseline"\ntolerance = 0.1')
    gated.golden(invention("a"))
    gated.gate().assert_outcomes(failed=1)


@pytest.mark.parametrize("gate", ["rows", "baseline"])
def test_known_bad_hides_no_fall_below_the_baseline(project, gate):
    known = {"known_bad": {"faithfulness": "later"}}
    project.adopt(invention("a", **known), invention("b", **known))
    project.golden(invention("a", **known), row("b", answer=GOOD + LIES, **known))
    project.gate(f"--rag-gate={gate}").stdout.fnmatch_lines(["*does not excuse a fall*"])
    assert project.column("outcome") == {"a": "xfailed", "b": "failed"}


def test_the_rows_gate_still_blocks_old_failures(project):
    result = project.adopt(miss("a"))
    result.stdout.fnmatch_lines(['To block only what gets worse, set gate = "baseline"*'])
    project.gate().assert_outcomes(failed=1)


@pytest.mark.parametrize("flag", ["--rag-gate=baseline", "--rag-gate=suite", "--rag-baseline=x"])
def test_no_baseline_is_an_error_that_gives_the_command(project, flag):
    project.golden(row("a"))
    assert_refused(
        project.pytest("--rag", "-k", "a", flag, "--lf"),
        "*There is no baseline for golden.jsonl*",
        f"  pytest *--rag {flag} *--rag-update-baseline",
    )
    assert project.calls == []


def test_another_version_of_the_judge_is_compared_on_labels_only(gated):
    gated.adopt(row("a"), invention("b"))
    gated.settings('gate = "baseline"\njudge_label = "x"')
    gated.golden(miss("a"), invention("b"))
    result = gated.gate()
    assert (gated.column("outcome"), gated.checks()) == (
        {"a": "failed", "b": "xfailed"},
        {"judge": "failed"},
    )
    assert gated.column("blocking")["a"] == ["context_recall"]
    result.stdout.fnmatch_lines(["*cannot be compared on faithfulness, answer_relevance*"])
    assert gated.gate("--rag-update-baseline").ret == gated.gate().ret == 0


def test_another_judges_baseline_is_never_compared(project):
    table, by = 'judge = "claude-haiku-5-5"', "claude-haiku-4-5"
    project.adopt(row("a"), row("b"))
    project.settings(table)
    project.golden(miss("a"), row("b"))
    project.gate().stdout.fnmatch_lines([f"The baseline * was judged by {by}, so*"])
    assert project.column("baseline") == {"a": None, "b": None}
    assert_refused(project.gate("--rag-gate=baseline"), f"*was judged by {by}, so*")
    before = project.baseline
    result = project.gate("--rag-update-baseline", "-k", "[b]")
    assert (result.ret, project.baseline) == (4, before)
    project.gate("--rag-update-baseline")
    project.gate("--rag-gate=baseline").assert_outcomes(passed=1, xfailed=1)


def test_the_judge_does_not_matter_to_a_retriever_only_baseline(project):
    project.settings('metrics = "context_recall"\ngate = "baseline"')
    project.adopt(miss("a"))
    project.gate("--rag-judge=claude-haiku-5-5").assert_outcomes(xfailed=1)


@pytest.mark.parametrize(
    ("second", "flags", "why"),
    [(row("b", gives=None), [], "some rows could not be scored"), (row("b"), ["-x"], "*early")],
)
def test_a_flawed_run_is_not_written(project, second, flags, why):
    project.adopt(row("a"), row("b"))
    before = project.baseline
    project.golden(miss("a"), second)
    result = project.gate("--rag-update-baseline", *flags)
    result.stdout.fnmatch_lines([f"ERROR: The baseline was not updated, since {why}."])
    assert (result.ret, project.baseline) == (1, before)


def test_an_interrupted_run_is_not_written(project):
    project.golden(row("a"), row("b"))
    project.tests("def test_it(quartet, rag_case):\n    if rag_case.id == 'b': pytest.exit('', 0)")
    assert project.gate("--rag-update-baseline").ret != 0
    assert not project.baseline_file.exists()


def test_a_selection_changes_only_its_own_rows(gated):
    gated.adopt(row("a"), row("b"), row("gone"))
    gated.golden(miss("a"), miss("b"))
    gated.gate("--rag-update-baseline", "-k", "[a]")
    recalls = {line["id"]: line["scores"]["context_recall"] for line in gated.baseline}
    assert recalls == {"a": 0, "b": 1, "gone": 1}
    gated.gate("--rag-update-baseline").stdout.fnmatch_lines(["*Since the baseline:*1 removed"])
    assert [line["id"] for line in gated.baseline] == ["a", "b"]


@pytest.mark.parametrize(
    ("top", "flags"),
    [
        ("pytest.importorskip('absent')", []),
        ("", ["--ignore=test_mine.py"]),
        ("", ["golden.jsonl"]),
        ("", ["-o", "addopts=--ignore-glob=*mine*"]),
    ],
)
def test_a_test_that_was_not_collected_keeps_its_variants_lines(gated, top, flags):
    own = """
@pytest.fixture
def rag_pipeline(): return lambda question, case: case.metadata["gives"]
def test_it(quartet): pass
"""
    gated.tests(own)
    gated.adopt(row("a"))
    gated.tests(top + own)
    assert gated.gate("--rag-update-baseline", *flags).ret == bool(top)
    assert [line["variant"] for line in gated.baseline] == [None, "test_mine.py"]


def test_a_renamed_set_leaves_no_lines_behind(gated):
    gated.adopt(row("a"))
    (gated.path / "golden.jsonl").rename("new.jsonl")
    result = gated.pytest("--rag-golden=new.jsonl", "--rag-update-baseline")
    result.stdout.fnmatch_lines(["baseline: 1 row written to *, 1 removed. Commit it."])


def test_other_sets_keep_their_lines(gated):
    gated.adopt(row("a"))
    gated.golden(row("z"), name="data/more.jsonl")
    gated.pytest("--rag-golden=data/more.jsonl", "--rag-update-baseline")
    assert [line["set"] for line in gated.baseline] == ["data/more.jsonl", "golden.jsonl"]


def test_it_is_found_from_another_rootdir(project):
    project.settings('gate = "baseline"', name="app/pyproject.toml")
    project.golden(miss("a"), name="app/golden.jsonl")
    project.conftest(name="app/conftest.py")
    project.no_conftest()
    project.pytest("--rootdir=app", "app/golden.jsonl", "--rag-update-baseline")
    project.pytest("--rootdir=.", "--rag-golden=app/golden.jsonl").assert_outcomes(xfailed=1)


def test_without_text_it_holds_only_hashes(project):
    project.settings("baseline_text = false")
    project.adopt(invention("a"))
    assert "days" not in project.baseline_file.read_text()
    project.golden(row("a", answer=f"{GOOD} Parking is free. Tea is free."))
    project.gate()
    assert project.column("change")["a"]["evidence"] == [
        'same context, new unsupported claim: "Tea is free."',
        "the answer changed",
    ]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:60], "*baseline.jsonl:1 is damaged*"),
        (lambda text: '{"question": "?"}', "*is not a line of a baseline*"),
        (lambda text: "[]", "*is damaged*"),
        (lambda text: text.replace("1.0", "0.5"), "*:1 starts a row that does not match*"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "*has format 3*"),
        (lambda text: f"<<<<<<< HEAD\n{text}", "*unresolved merge conflict*"),
    ],
)
def test_a_damaged_or_newer_file_is_named_and_kept(project, damage, message):
    project.adopt(row("a"))
    project.baseline_file.write_text(damaged := damage(project.baseline_file.read_text()))
    assert_refused(project.gate("--rag-update-baseline"), message)
    assert project.baseline_file.read_text() == damaged


def test_a_windows_checkout_reads_the_same(gated):
    gated.adopt(miss("a", question="Two\nlines\u2028?"))
    text = gated.baseline_file.read_text("utf-8")
    gated.baseline_file.write_text(text, "utf-8-sig", newline="\r\n")
    gated.golden(miss("a", question="Two\r\nlines\u2028?"))
    gated.gate().assert_outcomes(xfailed=1)


def test_on_workers(gated):
    gated.golden(row("a"), miss("b"))
    assert gated.on_two_workers("--rag-update-baseline").ret == 0
    gated.golden(invention("a"), miss("b"))
    gated.on_two_workers().assert_outcomes(failed=1, xfailed=1)
    rows = gated.report["rows"]
    gated.gate()
    assert gated.report["rows"] == rows
