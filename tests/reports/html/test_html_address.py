"""What the reader chose is in the address, in a real browser."""

import pytest
from project import row

ODD = "a&b #1/é%"
CONTROLS = ("group", "search", "outcome", "diagnosis", "tag", "up")


@pytest.fixture
def variants(project):
    project.conftest("""
        @pytest.fixture(scope="session", params=[1, 5], ids=["k=1", "k=5"])
        def rag_pipeline(request):
            pages = [{"id": id, "text": f"About {id}."} for id in ("shipping", "returns")]
            return lambda question: {"contexts": pages[:request.param]}
    """)
    project.settings('metrics = ["context_recall", "context_precision"]')
    project.golden(row(ODD, tags=["x"]), row("b", tags=["x"]), row("c", wanted=["shipping"]))
    project.gate("--rag-report=report.html")


def seen(page):
    return {
        **{name: page.input_value(f"#{name}") for name in CONTROLS},
        "tally": page.inner_text("#tally"),
        "rows": page.locator("#rows td.question small").all_text_contents(),
        "sorted": page.locator("[aria-sort=descending]").all_text_contents(),
        "open": page.locator("dialog[open] #row-name").all_text_contents(),
    }


def test_every_step_survives_reload_back_and_another_variant(variants, opened):
    page = opened()
    steps = [
        lambda: page.select_option("#tag", "x"),
        lambda: page.locator("#search").press_sequentially("about"),
        lambda: page.click("#rows th:has-text('question') button"),
        lambda: page.click("#rows th:has-text('question') button"),
        lambda: page.select_option("#up", "context_precision"),
        lambda: page.select_option("#group", "1"),
        lambda: page.click("#rows tbody tr:last-child a"),
    ]
    earlier = []
    for step in steps:
        earlier.append(seen(page))
        step()
    last = seen(page)
    assert (last["tag"], last["rows"], last["sorted"]) == ("x", ["b", ODD], ["question"])
    assert last["open"] == [f"\u2713 passed {ODD} [k=5]"]
    page.reload()
    assert seen(page) == last
    for expected in reversed(earlier):
        page.go_back()
        assert seen(page) == expected


def test_back_from_another_page_shows_the_variant_that_the_control_names(variants, opened):
    page = opened()
    page.select_option("#group", "1")
    left = seen(page)
    page.goto("about:blank")
    page.go_back()
    assert seen(page) == left
    assert "[k=5]" in left["tally"]


def test_each_row_has_a_link(variants, opened):
    address = opened().get_attribute("#rows tbody a", "href")
    page = opened(address)
    assert seen(page)["open"] == [f"\u2715 failed {ODD} [k=1]"]
    page.click("#other-variants a")
    assert seen(page)["open"] == [f"\u2713 passed {ODD} [k=5]"]
    page.keyboard.press("Escape")
    assert (seen(page)["open"], "row=" in page.url) == ([], False)
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "search"


def test_an_address_of_another_report_says_what_is_missing(variants, opened):
    page = opened("#row=<b>gone&sort=x&up=y&diagnosis=constructor")
    assert page.inner_text("#lost") == 'This report has no row "<b>gone".'
    assert page.inner_text("#diagnosis :checked") == "constructor (0)"
    page.click("#clear")
    assert len(seen(page)["rows"]) == 3
