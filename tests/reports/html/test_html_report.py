"""The HTML report, in a real browser."""

from dataclasses import replace

import pytest
from project import GOOD, invention, row

from pytest_ragquartet.reports import wording
from pytest_ragquartet.reports.files import write_report
from pytest_ragquartet.reports.json_report import read_report
from pytest_ragquartet.reports.overview import Overview
from pytest_ragquartet.results import Loss, Since

MARKUP = '</script><!--<script><img src=x onerror="window.ran=1"> $data &amp; \u2028'


def ids(page):
    return "".join(page.locator("#rows td.question small").all_text_contents())


def test_the_top_says_what_blocks_and_what_moved(regressed, opened):
    page = opened()
    assert page.inner_text("h1") == (
        "Blocked: 2 of 5 rows failed, 1 row could not be scored, 1 suite check failed"
    )
    assert "fix the search, not the prompt" in page.inner_text("#reasons")
    card = page.inner_text(".mean:has-text('faithfulness')")
    assert all(part in card for part in ("0.900", "\u22120.100", "on 5 rows"))
    assert "2 worse (1 by retrieval, 1 by generation), 1 fixed" in page.inner_text("#tally")
    marks = [path.get_attribute("d").count("M") for path in page.locator("#map path").all()]
    assert sum(marks) == 6
    assert "2 rows under 0.80" in page.inner_text("#distributions")
    assert "billing\t1\t1\t1.000" in page.inner_text("#tags")


def test_the_table_filters_and_sorts(regressed, opened):
    page = opened()
    assert ids(page) == "fabdec"
    page.select_option("#change", "worse")
    assert ids(page) == "ab"
    page.fill("#search", "PARKING")
    assert ids(page) == "b"
    page.click("#legend button:has-text('Retrieval miss')")
    assert ids(page) == "ad"
    page.select_option("#diagnosis", "")
    page.click("#rows th:has-text('faithfulness') button")
    assert ids(page) == "bacdef"
    page.click("#rows th:has-text('faithfulness') button")
    assert ids(page) == "acdebf"


def test_a_row_opens_by_keyboard_to_its_evidence(regressed, opened):
    page = opened()
    page.focus("#rows tbody tr:nth-child(2) a")
    page.keyboard.press("Enter")
    shown = page.inner_text("dialog")
    assert all(part in shown for part in ("missing returns", "1. shipping", "fell out of the"))
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    assert page.inner_text("dialog mark") == page.inner_text("dialog ins") == "Parking is free."
    assert GOOD in page.inner_text("dialog blockquote")
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.textContent") == "What about a?"


def test_a_mark_on_the_map_opens_its_row(regressed, opened):
    page = opened()
    page.click("#map [data-kind=hallucination]")
    assert page.inner_text("#row-title") == "What about b?"


def test_dark_and_narrow(regressed, opened):
    page = opened(color_scheme="dark", viewport={"width": 380, "height": 700})
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(16, 19, 24)"
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.click("#theme")
    assert page.evaluate(background) == "rgb(245, 246, 248)"


def test_users_text_stays_text(project, opened):
    gives = {"answer": MARKUP, "contexts": [{"id": MARKUP, "text": MARKUP}]}
    project.golden(row(MARKUP, question=MARKUP, wanted=["<b>"], tags=["__proto__"], gives=gives))
    project.gate("--rag-report=report.html")
    page = opened()
    page.click("#rows tbody a")
    assert page.text_content("#row-title") == page.text_content("dialog .answer") == MARKUP
    assert (page.locator("img").count(), page.evaluate("window.ran")) == (0, None)


def test_variants_stand_side_by_side_and_the_failing_one_is_shown(project, opened):
    project.conftest("""
        @pytest.fixture(scope="session", params=["returns", "other"])
        def rag_pipeline(request):
            return lambda question: {"contexts": [{"id": request.param, "text": "A page."}]}
    """)
    project.settings('metrics = "context_recall"')
    project.golden(row("a"))
    project.gate("--rag-report=report.html")
    page = opened()
    assert page.inner_text("#tally") == "golden.jsonl [other] 1 row, 1 failed."
    assert "2 / 2 context words" in page.inner_text("#time-and-size")
    page.click("#variants button:has-text('returns')")
    assert page.inner_text("#tally") == "golden.jsonl [returns] 1 row, 1 passed."


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        ([], "Passed: 2 rows checked"),
        (["-k", "[a]"], "Partial run: 1 row checked, and none blocks"),
        (["--rag-dry-run"], "Dry run: nothing was checked"),
        (["-k", "nothing"], "Blocked: 1 suite check failed"),
    ],
)
def test_only_a_checked_run_is_called_passed(project, opened, flags, verdict):
    project.golden(row("a"), row("b"))
    project.gate("--rag-report=report.html", *flags)
    assert opened().inner_text("h1") == verdict


def test_ten_thousand_rows_are_drawn_a_page_at_a_time(regressed, opened):
    run = read_report(regressed.path / "report.json")
    write_report(regressed.path / "report.html", Overview(replace(run, rows=run.rows[:5] * 2000)))
    page = opened()
    page.click("#more")
    assert page.inner_text("#count") == "Showing 100 of 10,000 rows"
    assert page.locator("*").count() < 3000


def test_a_rows_panel_shows_an_agents_searches(project, opened):
    call = {"type": "function_call", "call_id": "1", "name": "find", "arguments": "<b>x</b>"}
    result = {"type": "function_call_output", "call_id": "1", "output": "[]"}
    reply = {"role": "assistant", "content": GOOD}
    project.golden(row("a", gives=[call, result, reply]), row("b", gives=[reply]))
    project.gate("--rag-report=report.html")
    page = opened()
    for id, words in (("a", "find <b>x</b> -> 0 results"), ("b", "the agent called no tool")):
        page.get_by_text(f"What about {id}?").first.click()
        assert words in page.locator("dialog").inner_text()
        page.click("#close")


def test_overrules_and_harmless_claims_are_shown(project, opened, judge, ragquartet):
    def third_is_harmless(value, prompt):
        for each in value.get("verdicts", ())[2:]:
            each["verdict"] = "harmless"
        return value

    judge.tamper = third_is_harmless
    project.golden(row("a", answer=f"{GOOD} Parking is free. Bikes are fun."))
    project.gate()
    ragquartet("overrule", project.column("claims")["a"][1]["id"], "supported", "--why", MARKUP)
    project.gate("--rag-report=report.html")
    page = opened()
    assert "1 applied, 0 lapsed" in page.inner_text("#overrules")
    assert "1 harmless remark" in page.inner_text("#reasons")
    page.click("#harmless summary")
    assert page.inner_text("#harmless li") == 'harmless: a "Bikes are fun."'
    page.click("#rows tbody a")
    panel = page.inner_text("dialog")
    assert all(text in panel for text in ("harmless", "The judge said: unsupported", "<img src=x"))
    assert page.locator("dialog mark, dialog .badge.failed").count() == 0


def rewrite(project, **fields):
    """Writes the page again, from the last run with these fields changed."""
    run = read_report(project.path / "report.json")
    changed = {name: value(run) if callable(value) else value for name, value in fields.items()}
    write_report(project.path / "report.html", Overview(replace(run, **changed)))


def choices(page, select):
    return page.locator(f"{select} option").all_text_contents()[1:]


def test_the_counts_agree_and_removed_rows_are_named(project, opened):
    project.settings('metrics = "context_recall"')
    project.adopt(*map(row, "abcdxy"))
    unlabelled, reworded = row("c", wanted=None), row("d", answer="Keep the receipt.")
    project.golden(row("a"), row("b", gives=None), unlabelled, reworded, row("e"))
    project.gate("--rag-report=report.html")
    page = opened()
    assert page.inner_text("#tally .since") == (
        "Since the baseline: 1 answer changed, scores equal, 1 unmoved, 1 new, 2 removed, "
        "2 not scored."
    )
    assert choices(page, "#change") == [
        "not scored (2)",
        "unmoved (1)",
        "answer changed (1)",
        "new (1)",
    ]
    assert page.inner_text("#removed") == "Removed from the golden set: x, y."
    page.select_option("#change", "not scored")
    assert ids(page) == "bc"
    assert "\u2713 passed (0)" in choices(page, "#outcome")


def test_the_search_finds_errors_and_chunk_ids(regressed, opened):
    page = opened()
    for words, found in (("returned none", "f"), ("warranty", "ad"), ("billing", "b")):
        page.fill("#search", words)
        assert ids(page) == found


def test_many_tags_and_metrics_fit_a_narrow_screen(project, opened):
    tags = [f"tag-{n:02}" for n in range(48)]
    own = {"must_contain": ["x" * 200], "criteria": ["It says 'days'."], "reference": "30 days"}
    project.golden(row("a", tags=tags[:47]), invention("b" * 200, tags=tags[47:], **own))
    project.gate("--rag-report=report.html")
    page = opened()
    assert page.locator("#rows").bounding_box()["y"] < 1500
    assert page.locator("#tags tbody th").all_text_contents() == [tags[47], *tags[:5]]
    page.click("#tags button.all")
    assert page.locator("#tags tbody tr").count() == 48
    page.set_viewport_size({"width": 400, "height": 700})
    page.wait_for_selector("#rows.stacked")
    off_screen = """[...document.querySelectorAll("body *")]
        .filter((node) => node.getBoundingClientRect().right > 400).map((node) => node.tagName)"""
    assert page.evaluate(off_screen) == []
    assert page.locator("#map svg text").first.bounding_box()["height"] >= 11
    page.click("#rows th:has-text('question') button")
    page.click("#rows tbody tr:last-child a")
    page.click(".claim .disagree")
    assert page.evaluate(off_screen) == []


def test_a_rows_own_threshold_is_shown(project, opened):
    noisy = {"got": ["returns", "shipping"]}
    own = row("a", thresholds={"context_precision": 0.875}, **noisy)
    project.golden(own, row("b", **noisy), row("c"))
    project.gate("--rag-report=report.html")
    page = opened("#row=a")
    assert "1 row under its own threshold" in page.inner_text("figure:has-text('precision')")
    assert "needs 0.88" in page.inner_text("[data-metric=context_precision]")


def test_the_page_gives_the_date_and_the_commit(regressed, opened):
    rewrite(regressed, commit="0123456789abcdef", time="2026-03-04T05:06:07+00:00")
    page = opened()
    assert page.inner_text("#stamp") == "2026-03-04 05:06 UTC, commit 0123456"
    assert page.is_hidden("#given-up")


def test_what_the_branch_gives_up_is_right_under_the_verdict(regressed, opened):
    deleted = [Loss(kind="deleted", file="g", row=f"r{n}", text="<b>gone") for n in range(10)]
    rewrite(regressed, since=Since(ref="main", commit="abcdef123", losses=tuple(deleted)))
    page = opened()
    assert page.inner_text("h1 + #given-up h2") == (
        "Since main (abcdef1), this branch gives up: 10 deleted rows."
    )
    shown = page.locator("#given-up li:visible")
    assert shown.all_text_contents() == [f"r{n}: <b>gone" for n in range(3)]
    page.press("#given-up summary", "Enter")
    assert shown.count() == 10


def test_each_diagnosis_has_a_mark_of_its_own(regressed, opened):
    kinds = [*wording._WORDS, "low_tone", "low_criteria", "healthy"]
    rewrite(
        regressed,
        rows=lambda run: [replace(run.rows[2], diagnoses=(kind,)) for kind in kinds],
    )
    marks = opened().locator("#legend path")
    drawn = marks.evaluate_all("all => all.map((p) => p.getAttribute('d') + p.classList)")
    assert len(set(drawn)) == len(kinds)


def test_a_panel_explains_rules_criteria_and_correctness(project, opened):
    rules = {"must_contain": ["receipt"], "criteria": ["It says 'please'."]}
    project.golden(row("a", reference="Keep the receipt.", **rules))
    project.gate("--rag-report=report.html")
    page = opened("#row=a")
    assert 'lacks "receipt"' in page.inner_text(".short[data-metric=must_contain]")
    assert "not met: \"It says 'please'." in page.inner_text(".short[data-metric=criteria]")
    assert "something else" in page.inner_text(".short[data-metric=answer_correctness]")
    assert "7 context words" in page.inner_text("dialog")
    assert page.inner_text("dialog .preview") == "Returns take 30 days. Keep the receipt."
