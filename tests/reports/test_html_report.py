"""The HTML report, in a real browser."""

from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright
from project import GOOD, invention, miss, program, row

from pytest_ragquartet.model import Claim
from pytest_ragquartet.reports.files import write_report
from pytest_ragquartet.reports.html.highlight import marked
from pytest_ragquartet.reports.json_report import read_report
from pytest_ragquartet.reports.overview import Overview

MARKUP = '</script><!--<script><img src=x onerror="window.ran=1"> $data &amp; \u2028'


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(project, browser):
    """Opens the report. The page must raise no error, and ask for no other file."""
    faults, pages = [], []

    def open_page(**options):
        url = (project.path / "report.html").as_uri()
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def regressed(project):
    project.settings('gate = "baseline"')
    project.adopt(row("a"), row("b"), miss("c"), miss("d"), row("e"))
    tagged = invention("b", tags=["billing"])
    project.golden(miss("a"), tagged, row("c"), miss("d"), row("e"), row("f", gives=None))
    project.gate("--rag-report=report.html")
    return project


def ids(page):
    return "".join(page.locator("#rows td.question small").all_text_contents())


def test_the_top_says_what_blocks_and_what_moved(regressed, opened):
    page = opened()
    assert page.inner_text("h1") == (
        "Blocked: 2 of 5 rows failed, 1 row could not be scored, 1 suite check failed"
    )
    assert "fix the search, not the prompt" in page.inner_text("#reasons")
    card = page.inner_text(".mean:has-text('faithfulness')")
    assert all(part in card for part in ("0.900", "\u22120.100", "95%: ", "on 5 rows"))
    assert "2 worse (1 by retrieval, 1 by generation), 1 fixed" in page.inner_text("#tally")
    marks = [path.get_attribute("d").count("M") for path in page.locator("#map path").all()]
    assert sum(marks) == 6
    assert "2 under 0.8" in page.inner_text("#distributions")
    assert "billing\t1\t1\t1.000" in page.inner_text("#tags")


def test_the_table_filters_and_sorts(regressed, opened):
    page = opened()
    assert ids(page) == "fabdec"
    page.select_option("#direction", "worse")
    assert ids(page) == "ab"
    page.fill("#search", "PARKING")
    assert ids(page) == "b"
    page.click("#legend button:has-text('Retrieval miss')")
    assert ids(page) == "ad"
    page.select_option("#kind", "")
    page.click("#rows th:has-text('faithfulness') button")
    assert ids(page) == "bacdef"
    page.click("#rows th:has-text('faithfulness') button")
    assert ids(page) == "acdebf"


def test_a_row_opens_by_keyboard_to_its_evidence(regressed, opened):
    page = opened()
    page.focus("#rows tbody tr:nth-child(2) button")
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
    page.click("#map path.hallucination")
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
    page.click("#rows tbody button")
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


def test_a_reworded_claim_marks_its_sentence():
    claims = [
        Claim("The car park costs nothing.", "unsupported"),
        Claim("Bikes fly.", "unsupported"),
    ]
    assert marked("Hello there.\nOur car park is free! Bye.", claims) == [
        ("Hello there.\n", None),
        ("Our car park is free!", "unsupported"),
        (" Bye.", None),
    ]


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


def test_the_words_that_the_judge_named_are_marked():
    claims = [
        Claim("Parking costs nothing.", "unsupported", span="is free"),
        Claim("We are nice.", "unsupported", span="Bye", minor=True),
    ]
    assert marked("Parking is free. Tea is free. Bye.", claims) == [
        ("Parking ", None),
        ("is free", "unsupported"),
        (". Tea is free. Bye.", None),
    ]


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
    page.evaluate("openRow(report.groups[0].items[0])")
    panel = page.inner_text("dialog")
    assert all(text in panel for text in ("harmless", "The judge said: unsupported", "<img src=x"))
    assert page.locator("dialog mark, dialog .badge.failed").count() == 0
