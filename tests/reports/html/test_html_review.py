"""A reviewer disagrees on the page, and runs the copied commands in a shell."""

import json
import os
import shutil
import subprocess

from project import GOOD, PATH, invention, program, row

REASON = '--it\'s "ours" $(touch ran) `touch ran` $HOME \\ !! ; # <b>免费</b> ’'  # noqa: RUF001
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


def disagree(page, id, verdict, why):
    page.click(f"#rows tr:has(small:text-is('{id}')) a")
    page.locator(f"{verdict} .disagree").press("Enter")
    page.keyboard.insert_text(why)
    page.keyboard.press("Escape")


def copied(page):
    page.click("#copy")
    page.wait_for_selector("#copy:text-is('Copied')")
    return page.evaluate("window.clipboard.readText()")


def test_the_copied_commands_turn_the_verdicts(project, opened):
    by_reference = row("e", wanted=None, reference="Returns take a month.")
    project.settings('metrics = ["context_recall", "faithfulness", "answer_relevance"]')
    dodging = row("c", answer="Well, yes.", got=["returns"])
    dodging["gives"]["contexts"][0]["text"] = "Well, yes."
    project.golden(invention("a"), row("b"), dodging, row("d"), by_reference)
    project.gate("--rag-report=report.html")
    before = project.column("outcome")
    assert list(before.values()) == ["failed", "passed", "failed", "passed", "failed"]
    # The reviewer has the page alone, in a folder of downloads.
    shutil.rmtree(project.path / ".ragquartet/last-run")
    (project.path / "it's 100% here").mkdir()
    file = (project.path / "report.html").rename(project.path / "it's 100% here/rag (1).html")
    page = opened(file=file, **CLIPBOARD)
    disagree(page, "a", ".claim:has-text('Parking')", REASON)
    disagree(page, "b", f".claim:has-text('{GOOD}')", "Old policy.")
    disagree(page, "c", "[data-metric=answer_relevance]", "It answers.")
    disagree(page, "d", "[data-metric=answer_relevance]", "Beside the point.")
    disagree(page, "e", ".claim:has-text('a month')", "30 days are a month.")
    page.reload()
    page.evaluate("() => { window.clipboard = navigator.clipboard; }")
    shell = [program("sh"), "-ec", copied(page)]
    subprocess.run(shell, cwd=project.path, env={**os.environ, "PATH": PATH}, check=True)
    project.gate()
    assert project.column("outcome") == {
        id: "passed" if outcome == "failed" else "failed" for id, outcome in before.items()
    }
    assert project.column("overrules")["a"][0]["why"] == REASON
    assert not (project.path / "ran").exists()


def test_a_choice_needs_a_reason_and_belongs_to_one_run(project, opened):
    project.golden(invention("a"))
    project.gate("--rag-report=report.html")
    page = opened(**CLIPBOARD)
    disagree(page, "a", ".claim:has-text('Parking')", " ... ")
    assert "until you give a reason" in page.inner_text("#review")
    assert page.locator("#commands").count() == 0
    page.click("#review a")
    # It passes only claim by claim.
    assert page.locator("[data-metric=faithfulness] .disagree").count() == 0
    page.select_option(".disagreement select", "contradicted")
    page.fill(".disagreement input", "It\tcosts\x1b money.")
    page.click("#review-bar button")
    page.evaluate("""() => {
        window.clipboard = navigator.clipboard;
        Object.defineProperty(navigator, "clipboard", {value: undefined});
    }""")
    assert " contradicted --why='It costs money.' --report=" in copied(page)
    project.golden(invention("a"), row("b"))
    project.gate("--rag-report=report.html")
    page.reload()
    assert page.is_hidden("#review")
    disagree(page, "a", ".claim:has-text('Parking')", "It is.")
    page.click("#review button:text-is('Take back')")
    page.reload()
    assert page.is_hidden("#review")


def test_a_file_that_is_no_page_is_refused(project, ragquartet):
    older = f'<script id="content" type="application/json">{json.dumps({"groups": []})}</script>'
    project.write("older.html", older)
    project.write("other.html", "<p>Sign in</p>")
    for name, words in (("older", "no HTML report"), ("other", "no HTML"), ("no", "be read")):
        result = ragquartet("overrule", "1", "pass", "--why=x", f"--report={name}.html")
        assert (result.ret, words in result.stderr.str()) == (4, True)
