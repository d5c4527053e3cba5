from urllib.parse import unquote

import pytest
from playwright.sync_api import sync_playwright
from project import invention, miss, program, row


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(project, browser):
    """Opens the report. The page must raise no error, and ask for no other file."""
    faults, pages = [], []

    def open_page(address="", file=project.path / "report.html", **options):
        url = file.as_uri()
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on(
            "request",
            lambda request: unquote(request.url) == unquote(url) or faults.append(request.url),
        )
        page.set_default_timeout(15_000)
        page.goto(url + address)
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
