"""How citations are read and scored. The stub's claims are the sentences without their marks."""

import re

import pytest
from project import GOOD, PAGES, REFUSAL, row

from pytest_ragquartet import evaluate

NAME = "citation_accuracy"
A, B, C = "Returns take 30 days", "Shipping is free", "Frames last 5 years"
FACT = re.compile(f"{A}|{B}|{C}|Keep the receipt|Parking is free")
CHUNKS = [{"id": page, "doc_id": f"kb/{page}.md", "text": text} for page, text in PAGES.items()]


@pytest.fixture(autouse=True)
def claims_without_marks(judge):
    def tamper(value, prompt):
        if "stance" in value:
            facts = FACT.findall(" ".join(claim[3:-4] for claim in value["claims"]))
            value["claims"] = [f"<m>{fact}</m>." for fact in facts]
        return value

    judge.tamper = tamper


def cited(id, answer, contexts=CHUNKS, more=None, **fields):
    gives = {"answer": answer, "contexts": contexts, **(more or {})}
    return row(id, wanted=None, gives=gives, **fields)


def run_of(*rows, **settings):
    return evaluate(list(rows), lambda question, case: case.metadata["gives"], **settings)


def score_of(*arguments, **fields):
    [result] = run_of(cited("a", *arguments, **fields)).rows
    assert result.error is None
    return result.scores.get(NAME)


HEALTHY = [
    f"{A} [1]. {B} [2].",
    f"{A}. [1] {B}. [2]",
    f"{A}.[1] {B}.[2]",
    f"{A}[1]. {B}[^2].",
    f"{A} [1] and {B} [2].",
    f"{A} and {C} [1, 3].",
    f"{A} and {B} [1][2].",
    f"{A}, {B} and {C} [1-3].",
    f"- {A} [1]\n- {B} [2]",
    f"[1] {A}.\n[2] {B}.",
    f"{A} [returns]. {B} [shipping.md]. {C} (source: warranty.md).",
    f"{A} (Source 1). {B} [doc2].",
    f"According to returns.md, {A}.",
    f"{A} ([the policy](https://shop.example/kb/returns.md#top)).",
    f"{A} [0]. {B} [1].",
    f"{C} [1]. {A} [2].\n\nSources:\n1. warranty.md\n2. returns.md",
    f"{C}[^1]. {A}[^b].\n\n[^1]: warranty.md\n[^b]: returns.md",
    f"{C} [1].\n\n[1] Our warranty (kb/warranty.md)",
    f"{A}. {B}.\nSources: returns.md, shipping.md",
    f"{A} [1]. {C} [3].\nSources:\n1. returns.md\n2. warranty.md",
    f"{A}. {B}. Sources: [1], [2]",
]


@pytest.mark.parametrize("answer", HEALTHY)
def test_a_healthy_answer_passes_with_no_request_more(project, judge, answer):
    assert score_of(answer) == 1
    assert len(judge.requests) == 2


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        (f"{A} [2]. {B} [1].", 0),
        (f"{A}. [2] {B}. [1]", 0),
        (f"{A} [2]. {B} [3]. {C} [1].", 0),
        (f"{A} [1]. {B} [9].", 0.5),
        (f"{A} [1][2].", 0.5),
        (f"{A} and {B} [1].", 0),
        (f"{A} [1]. Parking is free [1].", 0.5),
        (f"{A} [shipping].", 0),
        (f"{A} [refunds.md].", 0),
        (f"{A} [1]. {B} [0].", 0),
        (f"{A} [1]. {C} [2].\n\nSources:\n[1] warranty.md\n[2] returns.md", 0),
        (f"{A} [1].\n\nSources:\n[1] refunds.md", 0),
    ],
)
def test_wrong_citations(project, answer, score):
    assert score_of(answer) == score


def test_other_brackets_are_no_citations(project):
    others = [
        *(
            "Use arr[0] or m[1][2] or data[0].",
            "Use `items[1]`.",
            "```\nrows = [1]\n```",
            "Since [2019].",
        ),
        *("It was [sic] so.", "\n- [x] Done\n- [ ] Open", "See [our shop](https://shop.example)."),
        *("It is in the range [0, 1].", "Ask us (2) times (shipping).", "![1](a.png)"),
    ]
    run = run_of(*(cited(f"r{n}", f"{A}. {text}") for n, text in enumerate(others)))
    assert [(each.outcome, each.scores.get(NAME)) for each in run.rows] == [("passed", None)] * 10


@pytest.mark.parametrize(
    ("citations", "score"),
    [
        ([1], 1),
        (["returns.md"], 1),
        ([{"id": "returns"}, {"id": "warranty"}], 0.5),
        ([9], 0),
    ],
)
def test_a_citations_field(project, citations, score):
    assert score_of(GOOD, more={"citations": citations}) == score


def test_numbers_of_documents_of_ids_and_of_the_field(project):
    by_document = [CHUNKS[0], {**CHUNKS[0], "id": "more", "text": "More."}, *CHUNKS[1:]]
    assert score_of(f"{A} [1]. {B} [2]. {C} [3].", by_document) == 1
    by_id = [{"id": 17, "text": f"{A}."}, {"id": 2019, "text": f"{B}."}]
    assert score_of(f"{A} [17]. {B} [2019].", by_id) == 1
    assert score_of(f"{C} [1]. {A} [2].", more={"citations": ["warranty", "returns"]}) == 1


def test_a_second_passage_is_asked_about_and_may_be_needed(project, judge):
    read = judge.tamper

    def needs(*texts):
        def tamper(value, prompt):
            for verdict in value.get("verdicts", ()):
                if all(text in prompt for text in texts):
                    verdict.update(passage=1, quote="days", verdict="supported")
                else:
                    verdict.update(passage=0, quote="", verdict="unsupported")
            return read(value, prompt)

        judge.tamper = tamper

    needs("four weeks")
    history = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    assert score_of(f"{A} [2].", ["Thirty days.", "Some days: four weeks."], history=history) == 1
    assert len(judge.requests) == 3
    needs("one week", "three weeks")
    assert score_of(f"{A} [1][2].", ["Some days: one week.", "More days: three weeks."]) == 1


def test_an_unknown_numbering_is_told_unless_other_rows_settle_it(project):
    unclear, titled = cited("a", f"{B} [1]."), cited("t", f"{A} [1].\n\n[1] Our Returns Page")
    project.golden(unclear, titled, cited("b", f"{A} [0]."))
    result = project.gate()
    assert (result.ret, project.checks()) == (0, {"citations": "skipped"})
    result.stdout.fnmatch_lines(["*not scored: a. *from 0*", "*not scored: t. *"])
    project.golden(unclear, cited("b", f"{A} [1]."))
    assert (project.gate().ret, project.checks()) == (1, {"citations": "failed"})


def test_required(project):
    run = run_of(cited("a", GOOD), cited("b", REFUSAL, answerable=False), citations="required")
    assert [each.diagnosis for each in run.rows] == ["bad_citation", "healthy"]


def test_nothing_shows_or_is_asked_where_it_is_not_used(project, judge):
    project.golden(cited("a", f"{A} [3]."))
    project.settings('metrics = ["faithfulness"]')
    assert (project.gate().ret, len(judge.requests)) == (0, 2)
    project.settings()
    shown = project.adopt(row("a")).stdout.str().replace(project.path.name, "")
    assert "citation" not in f"{shown}{project.baseline}{project.report['rows']}"


@pytest.mark.parametrize("gate", ["rows", "baseline", "suite"])
def test_an_answer_that_stops_citing_has_got_worse(project, gate):
    project.settings(f'gate = "{gate}"')
    project.adopt(*(cited(f"r{n}", f"{A} [1].") for n in range(12)))
    assert project.gate().ret == 0
    project.golden(*(cited(f"r{n}", GOOD) for n in range(12)))
    result = project.gate()
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"*worse, by generation: {NAME} 1.00 -> 0.00"])
    assert "metrics" not in project.checks()
    project.gate("--rag-update-baseline")
    assert project.gate().ret == 0
    assert NAME not in str(project.baseline)


@pytest.mark.parametrize(
    ("gate", "mark"), [("rows", "[1]"), ("suite", "[1]"), ("baseline", "(source: nowhere)")]
)
def test_citations_that_can_no_longer_be_scored_have_got_worse(project, gate, mark):
    def rows(mark):
        answer = f"Returns take 30 days {mark}."
        return [row(f"r{n}", got=["shipping", "returns"], answer=answer) for n in range(12)]

    project.settings(f'gate = "{gate}"')
    project.adopt(*rows("[2]"))
    project.golden(*rows(mark))
    result = project.gate()
    assert (result.ret, project.checks()["citations"]) == (1, "failed")
    result.stdout.fnmatch_lines(["*were scored in the baseline: r0, *"])
    assert project.gate("--rag-update-baseline").ret == 0
    assert project.gate().ret == 0


def test_an_app_that_counts_from_zero_may_cite_another_passage(project):
    first = row("a", answer="Returns take 30 days [0].")
    project.adopt(first, {**first, "id": "b"})
    project.golden(first, row("b", got=["shipping", "returns"], answer="Returns take 30 days [1]."))
    assert (project.gate().ret, project.checks()) == (0, {"citations": "skipped"})


def test_a_threshold_or_floor_that_checks_no_row_fails(project):
    project.golden(row("a"))
    assert project.gate(f"--rag-threshold={NAME}=0.9").ret == 1
    assert project.checks() == {"thresholds": "failed"}
    project.settings(f"suite = {{ {NAME} = 0.9 }}")
    assert (project.gate().ret, project.checks()) == (1, {NAME: "failed"})
    project.settings()
    project.tests(f"@pytest.mark.rag_thresholds({NAME}=0.5)\ndef test_it(quartet): pass")
    assert (project.gate().ret, project.checks()) == (1, {"thresholds": "failed"})
    project.golden(row("a"), cited("b", f"{A} [1][2]."))
    project.gate("test_mine.py").assert_outcomes(passed=2)


def test_reports_workers_fixture_known_bad_and_overrules(project, judge, ragquartet):
    wrong = f"{A} [3]."
    project.golden(cited("a", wrong), cited("b", wrong, known_bad={NAME: "later"}), row("c"))
    assert (project.gate("--rag-dry-run").ret, judge.requests) == (0, [])
    result = project.on_two_workers("--rag-report=r.html", "--rag-report=r.md")
    result.assert_outcomes(passed=1, failed=1, xfailed=1)
    found = "does not support"
    result.stdout.fnmatch_lines(["Bad citation: *", f"  found * {found} *in passage 1 (returns)"])
    assert all(found in (project.path / name).read_text("utf-8") for name in ("r.html", "r.md"))
    id_ = re.search(r"overrule (\w+) pass", result.stdout.str())[1]
    assert ragquartet("overrule", id_, "pass", "--why", "It is fine.").ret == 0
    project.tests(f"def test_it({NAME}, rag_case): assert {NAME} == (rag_case.id == 'a')")
    project.gate().assert_outcomes(passed=4, xfailed=1, skipped=1)


def test_the_budget_holds_its_requests(project, judge):
    project.golden(cited("a", f"{A} [3]."))
    project.settings('metrics = ["faithfulness"]')
    project.gate()
    project.settings("budget = 0")
    assert project.gate().ret != 0
    assert (project.column("outcome"), len(judge.requests)) == ({"a": "error"}, 2)
