"""Which stage moved a row, the evidence, and variants side by side."""

import pytest
from project import GOOD, PAGES, REFUSAL, invention, miss, row

from pytest_ragquartet.reports.changes import STAGES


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
            "generation",
            "x came into the results",
        ),
        (
            row("a", got=["returns", "x"]),
            invention("a", got=["returns", "y"]),
            "worse",
            "generation",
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


def chunked(*texts, answer=GOOD, id="a", **fields):
    contexts = [{"doc_id": "returns", "text": text} for text in texts]
    return row(id, gives={"answer": answer, "contexts": contexts}, **fields)


QUOTED = {"wanted": None, "evidence": ["Keep the receipt"]}
INVENTED = f"{GOOD} Parking is free."


@pytest.mark.parametrize(
    ("before", "after", "diagnosis", "stage"),
    [
        (
            chunked(PAGES["returns"]),
            chunked("Keep the receipt.", answer=REFUSAL),
            "lost_context",
            "retrieval",
        ),
        (chunked(PAGES["returns"]), chunked("Keep the receipt."), "lost_context", "retrieval"),
        (chunked(PAGES["returns"]), chunked(GOOD, answer=INVENTED), "hallucination", "generation"),
        (row("a", got=["returns", "x"]), invention("a"), "hallucination", "generation"),
        (row("a", got=["returns", "x"]), row("a", answer=REFUSAL), "evasive", "generation"),
        (
            chunked(PAGES["returns"], **QUOTED),
            chunked(GOOD, "Keep the receipt.", answer=REFUSAL, **QUOTED),
            "evasive",
            "generation",
        ),
        (
            row("a", wanted=["returns", "x"]),
            invention("a", wanted=["returns", "x"]),
            "hallucination",
            "generation",
        ),
        (row("a", wanted=None), miss("a", wanted=None), "unanswered", "either"),
    ],
)
def test_advice_and_blame_agree(project, ragquartet, before, after, diagnosis, stage):
    project.adopt(before)
    project.golden(after)
    output = project.gate().stdout.str()
    assert project.column("diagnosis")["a"] == diagnosis
    assert project.column("change")["a"]["stage"] == stage
    assert output.count(f"worse, by {STAGES[stage]}:") == output.count("worse, by ") > 1
    compared = ragquartet("compare", str(project.baseline_file), "report.json")
    compared.stdout.fnmatch_lines([f"    a: worse, by {STAGES[stage]}: *"])


def test_chunks_of_one_document_are_told_apart(project):
    project.adopt(chunked(PAGES["returns"]))
    project.golden(chunked("Keep the receipt.", answer=REFUSAL))
    project.gate()
    assert project.column("change")["a"]["evidence"][:2] == [
        f'returns "{PAGES["returns"]}" (wanted) fell out of the results',
        'returns "Keep the receipt." (wanted) came into the results',
    ]
    project.settings("baseline_text = false")
    project.adopt(chunked(PAGES["returns"]))
    assert "receipt" not in project.baseline_file.read_text("utf-8")


def test_new_answers_are_counted_and_noise_is_not_listed(project):
    project.conftest("""
        from pytest_ragquartet import Metric

        def pytest_ragquartet_metrics():
            score = lambda sample: sample.case.metadata.get("tone", 1)
            return [Metric(name="tone", half="generator", threshold=0.7, score=score)]
    """)
    project.adopt(row("a"), row("b"), row("c"), row("d", tone=0.7))
    other = {"answer": "Keep the receipt."}
    project.golden(row("a", **other), row("b", tone=0.99, **other), row("c"), row("d", tone=0.69))
    project.gate().stdout.fnmatch_lines(
        ["  Since the baseline: 1 worse (*), 2 answers changed, scores equal, 1 unmoved"]
    )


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
