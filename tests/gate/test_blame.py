"""Which stage moved a row, the evidence, and variants side by side."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from project import GOOD, PAGES, distinct, invention, miss, row

from pytest_ragquartet.reports.changes import word_diff, word_edits


def with_text(text, **fields):
    return row("a", gives={"answer": GOOD, "contexts": [{"id": "returns", "text": text}]}, **fields)


@pytest.mark.parametrize(
    ("before", "after", "direction", "stage", "evidence"),
    [
        (row("a"), miss("a"), "worse", "retrieval", "returns (wanted) fell out of the results"),
        (miss("a"), row("a"), "fixed", "retrieval", "returns (wanted) came into the results"),
        (
            row("a"),
            invention("a"),
            "worse",
            "generation",
            'same context, new unsupported claim: "Parking is free."',
        ),
        (row("a"), invention("a"), "worse", "generation", f"answer: {GOOD} {{+Parking is free.+}}"),
        (
            invention("a"),
            row("a"),
            "fixed",
            "generation",
            'no longer unsupported: "Parking is free."',
        ),
        (
            row("a"),
            with_text("Cut short."),
            "worse",
            "retrieval",
            "the text of returns (wanted) changed",
        ),
        (row("a"), row("a", got=["returns", "x"]), "worse", "retrieval", "x came into the results"),
        (
            row("a", got=["returns", "x"]),
            row("a"),
            "better",
            "retrieval",
            "x fell out of the results",
        ),
        (
            row("a"),
            invention("a", got=["returns", "x"]),
            "worse",
            "either",
            "x came into the results",
        ),
        (
            row("a", got=["returns", "x"]),
            invention("a", got=["returns", "y"]),
            "worse",
            "either",
            'new unsupported claim: "Parking is free."',
        ),
        (
            row("a", wanted=None),
            miss("a", wanted=None),
            "worse",
            "either",
            "returns fell out of the results",
        ),
    ],
)
def test_the_stage_and_its_evidence(project, before, after, direction, stage, evidence):
    project.adopt(before)
    project.golden(after)
    output = project.gate().stdout.str()
    change = project.column("change")["a"]
    assert (change["direction"], change["stage"]) == (direction, stage)
    assert evidence in change["evidence"]
    assert evidence in output


def test_the_same_text_under_another_id_is_no_new_chunk(project):
    project.adopt(row("a"))
    project.golden(
        row("a", gives={"answer": GOOD, "contexts": [{"id": 7, "text": PAGES["returns"]}]})
    )
    project.gate()
    assert project.column("change")["a"]["evidence"] == ["the same texts came under other ids"]


def test_the_other_rows_show_whether_the_generator_changed(project):
    def stage(*others):
        project.golden(invention("a", got=["returns", "y"]), *others)
        project.gate()
        return project.column("change")["a"]["stage"]

    project.adopt(row("a", got=["returns", "x"]), *distinct(5))
    assert stage(*distinct(5)) == "retrieval"
    assert stage(*distinct(5, answer="Keep the receipt.")) == "either"


def test_a_new_verdict_on_the_same_output_is_the_judges(project, judge):
    project.adopt(row("a"))
    judge.tamper = lambda value, _: value | {"relevance": "slight"} if "stance" in value else value
    project.gate("--rag-cache=refresh").stdout.fnmatch_lines(
        ["  baseline worse, by the judge or the metric: answer_relevance 1.00 -> 0.20"]
    )


def test_the_summary_is_short_unless_asked(project):
    project.adopt(*(miss(f"r{n}") for n in range(8)))
    project.golden(*(row(f"r{n}") for n in range(8)), row("added"))
    project.gate().stdout.fnmatch_lines(
        [
            "  context_recall     1.000 [[]0.*, 1.00[]]  scored on 9 of 9  change +1.000",
            "  Since the baseline: 8 fixed (8 by retrieval), 1 new",
            "    5 more fixed (-v shows them): r3, r4, r5 and 2 more",
        ]
    )
    project.gate("-v").stdout.fnmatch_lines(["    r7: fixed, by retrieval: *"])


def test_a_changed_id_scheme_is_named(project):
    project.golden(row("a", got=["doc/returns#0"]), row("b", got=["doc/shipping#0"]))
    project.gate().stdout.fnmatch_lines(
        ["*id scheme has probably changed*", '*like "returns", and * like "doc/returns#0".']
    )
    project.golden(row("a", got=["doc/returns#0"]), row("b", wanted=["x"]))
    project.gate().stdout.no_fnmatch_line("*id scheme*")


def test_a_word_diff_drops_most_of_what_stayed():
    old = "a b c d e f g h i j k l 30 m n o p q r"
    assert word_diff(old, old.replace("30", "60")) == "... i j k l [-30-] {+60+} m n o p ..."


@given(*[st.lists(st.sampled_from("abc"), max_size=12)] * 2)
def test_the_edits_give_both_texts_back(old, new):
    edits = list(word_edits(" ".join(old), " ".join(new)))
    assert [word for mark, words in edits if mark != "+" for word in words] == old
    assert [word for mark, words in edits if mark != "-" for word in words] == new


def test_variants_stand_side_by_side_and_have_their_own_baselines(project):
    project.conftest(f"""
        RANKED = [{{"id": id, "text": text}} for id, text in {PAGES!r}.items()]

        @pytest.fixture(scope="session", params=[1, 2, 3])
        def rag_pipeline(request):
            return lambda question: {{"answer": {GOOD!r}, "contexts": RANKED[:request.param]}}
    """)
    project.adopt(row("a"), row("b", wanted=["returns", "warranty"])).stdout.fnmatch_lines(
        [
            "golden.jsonl, variants side by side:",
            "                         1      2      3",
            "  context_precision  1.000  0.500  0.500",
            "  context_recall     0.750  0.750  1.000",
        ]
    )
    assert [line["variant"] for line in project.baseline] == ["1", "2", "3"] * 2
    project.gate("--rag-gate=baseline").assert_outcomes(passed=4, xfailed=2)
