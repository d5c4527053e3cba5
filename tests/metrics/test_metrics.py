import pytest
from project import GOOD, REFUSAL, invention, miss, row


def test_worked_values_of_precision_and_recall(project):
    project.golden(
        row("half", wanted="a", got="ab"),
        row("none", wanted="a", got="cd"),
        row("last", wanted="a", got="cdefa"),
        row("twice", wanted="ab", got="aa"),
        row("nothing", wanted="a", got=""),
        row("no-labels-wanted", wanted=[], got="a"),
        row("repeated-label", wanted="aab", got="a"),
        row("unlabelled", wanted=None),
    )
    project.gate()
    precision, recall = project.scores("context_precision"), project.scores("context_recall")
    assert {id: (precision[id], recall[id]) for id in precision} == {
        "half": (0.5, 1),
        "none": (0, 0),
        "last": (0.2, 1),
        "twice": (1, 0.5),
        "nothing": (0, 0),
        "no-labels-wanted": (None, None),
        "repeated-label": (1, 0.5),
        "unlabelled": (None, None),
    }
    assert project.mean("context_recall") == (3 / 6, 6)


@pytest.mark.parametrize(
    ("label", "chunk"),
    [(7, {"id": "7"}), ("7", {"id": 7}), (7.0, {"id": 7}), ("a", {"id": "a#2", "doc_id": "a"})],
)
def test_a_label_matches_an_id_or_a_doc_id(project, label, chunk):
    gives = {"answer": GOOD, "contexts": [{**chunk, "text": GOOD}]}
    project.golden(row("a", wanted=[label], gives=gives))
    project.gate().assert_outcomes(passed=1)
    assert project.scores("context_precision") == {"a": 1}


@pytest.mark.parametrize("chunk", [GOOD, {"text": GOOD, "id": None}, {"text": GOOD, "id": True}])
def test_a_chunk_without_an_id_is_an_error_only_under_id_labels(project, judge, chunk):
    gives = {"answer": GOOD, "contexts": [chunk]}
    project.golden(
        row("labelled", wanted=["None", "True", 1], gives=gives),
        row("unlabelled", wanted=None, gives=gives),
    )
    project.gate().stdout.fnmatch_lines(["golden.jsonl:1: A context has no id*"])
    assert project.column("outcome") == {"labelled": "error", "unlabelled": "passed"}
    assert len(judge.requests) == 2


def test_one_invented_claim_among_six(project):
    true = [f"Fact {letter} holds." for letter in "abcde"]
    gives = {"answer": " ".join([*true, "Parking is free."]), "contexts": ["", " ".join(true)]}
    project.golden(row("a", wanted=None, gives=gives))
    project.gate().assert_outcomes(failed=1)
    assert project.scores("faithfulness") == {"a": 5 / 6}
    claims = project.column("claims")["a"]
    assert [claim["context"] for claim in claims] == [1, 1, 1, 1, 1, None]


@pytest.mark.parametrize(
    ("answer", "contexts", "faithfulness", "relevance", "requests"),
    [
        (" \n", [GOOD], 1, 0, 0),
        (REFUSAL, [GOOD], 1, 0.1, 1),
        (GOOD, [], 0, 1, 1),
        (GOOD, ["", " \n"], 0, 1, 1),
    ],
    ids=["empty-answer", "refusal", "no-context", "blank-contexts"],
)
def test_what_is_decided_in_code(
    project, judge, answer, contexts, faithfulness, relevance, requests
):
    project.golden(row("a", wanted=None, gives={"answer": answer, "contexts": contexts}))
    project.gate().assert_outcomes(failed=1)
    assert project.scores("faithfulness") == {"a": faithfulness}
    assert project.scores("answer_relevance") == {"a": relevance}
    assert len(judge.requests) == requests


def test_only_declining_passes_an_unanswerable_row(project):
    answers = {"declined": REFUSAL, "answered": GOOD, "partial": f"{GOOD} {REFUSAL}", "empty": ""}
    project.golden(*(row(id, answer=text, answerable=False) for id, text in answers.items()))
    project.gate().assert_outcomes(passed=1, failed=3)
    assert project.scores("answer_relevance") == dict.fromkeys(answers, 0) | {"declined": 1}
    assert set(project.scores("context_recall").values()) == {None}


def test_each_diagnosis(project):
    project.settings("thresholds.context_precision = 0.4")
    project.golden(
        row("should_refuse", answerable=False),
        miss("retrieval_miss"),
        invention("hallucination"),
        row("evasive", answer=REFUSAL),
        row("unanswered", answer=REFUSAL, wanted=None),
        row("noisy_context", got=["returns", "shipping", "warranty"]),
        row("healthy"),
    )
    result = project.gate()
    diagnoses = project.column("diagnosis")
    assert list(diagnoses.values()) == list(diagnoses)
    assert project.column("diagnoses")["retrieval_miss"] == ["retrieval_miss", "noisy_context"]
    result.assert_outcomes(passed=1, failed=6)
    assert result.ret == 1


def test_a_retriever_alone_needs_no_answer_and_no_judge(project, judge):
    project.settings('metrics = ["context_precision", "context_recall"]')
    project.golden(row("a", answer=None), row("unlabelled", answer=None, wanted=None))
    project.gate().assert_outcomes(passed=1, skipped=1)
    assert project.column("outcome") == {"a": "passed", "unlabelled": "skipped"}
    assert judge.requests == []


def test_answers_without_substance_are_no_hallucinations_and_no_passes(project, judge):
    judge.tamper = lambda value, _: (
        value | {"stance": "declined", "relevance": "none", "claims": []}
    )
    answers = ["I could not find that.", "Hello! Happy to help.", "The source does not say."]
    project.golden(*(row(f"r{n}", answer=answer) for n, answer in enumerate(answers)))
    project.gate().assert_outcomes(failed=3)
    assert (project.mean("faithfulness"), project.mean("answer_relevance")) == ((1, 3), (0, 3))


def test_each_of_many_claims_gets_its_verdict(project):
    facts = [f"Shop {letter} opens early." for letter in "abcdefghijklmnopqrstuvwxy"]
    gives = {"answer": " ".join(facts), "contexts": [" ".join(facts[1:])]}
    project.golden(row("a", wanted=None, gives=gives))
    project.gate()
    assert project.scores("faithfulness") == {"a": 24 / 25}
