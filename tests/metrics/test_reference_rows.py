"""Rows with only a reference answer, whose retrieval the judge scores."""

import pytest
from project import GOOD, REFUSAL, examples, row

BOTH = f"{GOOD} Frames last 5 years."


def unlabelled(id, reference=GOOD, **fields):
    return row(id, wanted=None, reference=reference, **fields)


def retrieval(project):
    return {
        id: (scores["context_precision"], scores["context_recall"])
        for id, scores in project.column("scores").items()
    }


@pytest.mark.parametrize("how", ["gate", "on_two_workers"])
def test_one_extra_request_gives_both_metrics(project, judge, how):
    project.golden(unlabelled("a", BOTH, got=["shipping", "returns"]))
    getattr(project, how)().stdout.fnmatch_lines(
        ["Retrieval miss*", '  wanted   "Frames last 5 years."', "  got      shipping, returns"]
    )
    assert (retrieval(project), len(judge.requests)) == ({"a": (0.5, 0.5)}, 4)
    rows = project.report["rows"]
    project.gate("--rag-cache=replay")
    assert project.report["rows"] == rows


def test_labels_come_first_and_some_rows_need_no_request(project, judge):
    project.settings('metrics = ["context_precision", "context_recall"]')
    project.golden(
        row("ids", reference="Unrelated."),
        unlabelled("quotes", "Unrelated.", evidence=[GOOD]),
        unlabelled("nothing", gives={"contexts": [" "]}),
        unlabelled("unanswerable", answerable=False),
        unlabelled("blank", " "),
    )
    project.gate()
    assert list(retrieval(project).values()) == [(1, 1), (1, 1), (0, 0), *[(None, None)] * 2]
    assert judge.requests == []


def test_an_empty_list_of_ids_leaves_the_row_to_its_reference(project):
    project.settings('metrics = ["context_precision", "context_recall"]')
    project.golden(unlabelled("a", got=["shipping"], reference_context_ids=[]))
    project.gate().assert_outcomes(failed=1)
    assert retrieval(project) == {"a": (0, 0)}


def test_a_reference_with_no_claim_leaves_retrieval_unscored(project):
    project.settings('metrics = ["context_recall"]')
    project.golden(unlabelled("a", REFUSAL))
    assert project.gate().ret == 1
    assert "Nothing was checked" in project.checks("message")["scored"]
    project.golden(unlabelled("a", REFUSAL), row("b"))
    assert project.gate().ret == 0
    assert project.scores("context_recall") == {"a": None, "b": 1}


def test_a_retriever_alone_needs_no_answer_and_blank_chunks_keep_their_place(project):
    project.settings('metrics = ["context_precision", "context_recall"]')
    project.golden(unlabelled("a", gives={"contexts": ["", GOOD, "Other.", GOOD]}))
    project.gate().assert_outcomes(passed=1)
    assert project.column("relevant") == {"a": [1, 3]}


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        ({"claims": []}, "yet no claim is listed"),
        ({"passages": []}, "exactly one verdict for each passage"),
    ],
)
def test_a_short_reply_is_an_error_and_the_rest_is_still_scored(project, judge, damage, why):
    judge.tamper = lambda value, _: value | damage if "passages" in value else value
    project.golden(unlabelled("a"))
    project.gate().assert_outcomes(errors=1)
    assert why in project.column("error")["a"]
    assert (retrieval(project), project.scores("faithfulness")) == ({"a": (None, None)}, {"a": 1})


@pytest.mark.parametrize("order", [1, -1])
def test_retrieval_is_scored_on_the_best_of_several_references(project, order):
    answers = [REFUSAL, BOTH, GOOD][::order]
    project.settings('metrics = ["context_precision", "context_recall"]')
    project.golden(row("a", wanted=None, references=answers, got=["shipping", "returns"]))
    project.gate("--rag-dry-run").stdout.fnmatch_lines(["*3 misses*"])
    project.gate().assert_outcomes(passed=1)
    assert retrieval(project) == {"a": (0.5, 1)}
    assert project.column("labels")["a"]["references"] == answers


def test_a_dry_run_counts_the_request(project):
    project.golden(unlabelled("a"))
    project.gate("--rag-dry-run").stdout.fnmatch_lines(["*4 misses*"])


def test_judged_recall_has_the_tolerance_of_a_judged_metric(project):
    pages = [f"p{letter}" for letter in "abcdef"]
    reference = " ".join(f"About {page}." for page in pages)
    project.settings('gate = "baseline"\nmetrics = "context_recall"')
    project.adopt(unlabelled("a", reference, got=pages[:3]))
    project.golden(unlabelled("a", reference, got=pages[:2]))
    project.gate().assert_outcomes(xfailed=1)
    project.golden(unlabelled("a", reference, got=pages[:1]))
    project.gate().stdout.fnmatch_lines(["*pb (wanted), pc (wanted) fell out of the results"])


def test_a_custom_judge_needs_no_third_method(project):
    project.conftest("\n".join(examples("reference/extending.md", "python")[:2]))
    project.settings('judge = "verbatim"')
    project.golden(unlabelled("a", gives={"answer": GOOD, "contexts": [GOOD, "Other.", GOOD]}))
    project.gate()
    assert retrieval(project) == {"a": (2 / 3, 1)}


@pytest.mark.models
def test_the_embedded_judge(project):
    asked = {"question": "How long do returns take?", "reference": "30 days"}
    project.golden(
        unlabelled("hit", got=["shipping", "returns"], **asked),
        unlabelled("miss", got=["shipping", "warranty"], **asked),
    )
    project.gate("--rag-judge=local", subprocess=True)
    assert retrieval(project) == {"hit": (0.5, 1), "miss": (0, 0)}
