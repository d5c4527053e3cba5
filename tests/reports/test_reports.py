import xml.etree.ElementTree as ET

from project import GOOD, REFUSAL, assert_refused, invention, miss, row


def test_a_retrieval_miss_says_what_was_wanted(project):
    project.golden(miss("refund-window"))
    result = project.gate()
    result.stdout.fnmatch_lines(
        [
            "*_ test_rag[[]refund-window[]] _*",
            "Retrieval miss: fix the search, not the prompt.              golden.jsonl:1",
            "  retriever   context_recall     0.00  < 0.80     context_precision  0.00",
            "  generator   answer_relevance   0.10  < 0.70     faithfulness       1.00",
            '  question "What about refund-window?"',
            "  wanted   returns",
            "  got      shipping, warranty",
            f'  answer   "{REFUSAL}"  (an honest refusal)',
            "=*= ragquartet =*=",
        ],
        consecutive=True,
    )


def test_a_hallucination_lists_its_claims_and_the_other_patterns(project):
    project.settings("thresholds.context_precision = 0.9")
    answer = "Keep the receipt. Returns take 90 days. Well, parking is free."
    project.golden(row("a", got=["returns", "shipping"], answer=answer))
    result = project.gate()
    result.stdout.fnmatch_lines(
        [
            "Hallucination: fix the prompt or the model*",
            "  junk     shipping",
            "  judge    By rule.",
            '  claim    contradicted: "Returns take 90 days."',
            '           returns says "Returns take 30 days."',
            '  claim    unsupported: "Well, parking is free."',
            "  also     Evasive answer*",
            "  also     Noisy context*",
        ]
    )
    result.stdout.no_fnmatch_line("  claim *receipt*")


def test_a_near_miss_shows_enough_digits(project):
    project.golden(row("a", wanted=["returns", "shipping", "x"], got=["returns", "shipping"]))
    result = project.gate("--rag-threshold=context_recall=0.67")
    result.stdout.fnmatch_lines(["*context_recall     0.667  < 0.670*", "  missing  x"])


def test_header_and_summary(project):
    project.golden(row("a"), miss("b"), invention("c", wanted=None), row("d", gives=3))
    project.gate().stdout.fnmatch_lines(
        [
            "ragquartet: golden.jsonl (4 rows)",
            "  settings: pyproject.toml",
            "  thresholds: context_precision 0, context_recall 0.8, faithfulness 1, answer_rel*0.7",
            "  judge: claude-haiku-4-5 (cache: auto, .ragquartet/cache)",
            "  pipeline: the rag_pipeline fixture (conftest.py)",
            "golden.jsonl: 4 rows, 2 failed, 1 passed, 1 error",
            "  context_recall     0.500 [[]0.09, 0.91[]]  scored on 2 of 4",
            "  faithfulness       0.833 *  scored on 3 of 4",
            "  1 retrieval_miss: fix the search, not the prompt",
            "  1 hallucination: *",
            "  1 error: The pipeline returned a value of type int.",
            "judge claude-haiku-4-5: 5 requests, 0 cache hits; 500 tokens in, 50 out; cost $0.0008",
            "5 replies did not come from the provider's own endpoint.",
        ]
    )


def test_the_json_report(project):
    project.golden(row("a", tags=["billing"]), row("b", gives=None), row("deselected"))
    project.gate("-k", "not deselected")
    report = project.report
    assert (report["format"], report["judge"], report["complete"]) == (1, "claude-haiku-4-5", False)
    good, bad = report["rows"]
    claim = {
        "text": GOOD,
        "verdict": "supported",
        "context": 0,
        "quote": GOOD,
        "reason": "By rule.",
        "span": GOOD,
        "minor": False,
        "id": "721b2888bc",
        "overrule": None,
        "judge_verdict": None,
    }
    expected = {
        "set": "golden.jsonl",
        "id": "a",
        "variant": None,
        "question": "What about a?",
        "tags": ["billing"],
        "outcome": "passed",
        "diagnosis": "healthy",
        "scores": dict.fromkeys(report["summary"], 1.0),
        "answer": GOOD,
        "claims": [claim],
        "error": None,
    }
    assert {name: good[name] for name in expected} == expected
    assert good["contexts"][0]["id"] == good["labels"]["relevant_ids"][0] == "returns"
    assert (bad["outcome"], bad["diagnosis"]) == ("error", None)
    assert set(bad["scores"].values()) == {None}
    assert bad["error"].startswith("The pipeline returned None")
    usage = {"requests": 2, "cache_hits": 0, "input_tokens": 200, "output_tokens": 20}
    assert report["usage"].items() >= usage.items()


def test_junit_holds_scores_and_suite_checks(project):
    project.settings("suite.faithfulness = 0.9")
    project.golden(invention("a", wanted=None))
    project.gate("--junitxml=junit.xml")
    first, floor = ET.parse(project.path / "junit.xml").iter("testcase")
    assert {p.get("name"): p.get("value") for p in first.iter("property")} == {
        "faithfulness": "0.5",
        "answer_relevance": "1.0",
        "diagnosis": "hallucination",
    }
    assert "Parking is free." in first.find("failure").text
    assert floor.get("name") == "gate[faithfulness]"
    assert "under the floor" in floor.find("failure").text


def test_users_text_cannot_drive_the_terminal(project):
    nasty = "Wipe \x1b[2J\x07\x9b\u202e\ud83d it."
    project.golden(row("a\x1b[31m", answer=nasty, got=[nasty], question=nasty))
    result = project.gate("--junitxml=junit.xml")
    result.assert_outcomes(failed=1)
    assert not set(result.stdout.str()) & set("\x1b\x07\x9b\u202e")
    assert r"Wipe \x1b[2J\x07" in result.stdout.str()
    ET.parse(project.path / "junit.xml")


def test_a_report_of_an_unknown_kind_is_refused(project):
    project.golden(row("a"))
    assert_refused(
        project.gate("--rag-report=golden.jsonl"), "*takes the name of a .json, .html or .md file*"
    )


def test_a_report_that_cannot_be_written_is_not_green(project):
    project.golden(row("a"))
    result = project.gate("--rag-report=golden.jsonl/report.json")
    assert result.ret == 4
    result.stdout.fnmatch_lines(["ERROR: the report * cannot be written*"])


def test_a_score_that_a_rule_decided_is_not_put_down_to_the_judge(project):
    project.golden(row("empty", answer=""), row("cites", answer="Returns take 30 days [7]."))
    result = project.gate()
    result.stdout.fnmatch_lines(
        [
            "  note     The answer is empty.",
            "  score    answer_relevance was scored 0.00",
            "  score    citation_accuracy was scored 0.00",
        ]
    )
    result.stdout.no_re_match_line(r"  judge    |.*the judge gave")
