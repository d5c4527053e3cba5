"""`ragquartet history`, on real git repositories. Its page is tested in a real browser."""

import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from project import assert_refused, program
from snapshots import Repository, snapshot

from pytest_ragquartet.baseline_row import JudgeVersion
from pytest_ragquartet.reports.history.trend import Trends, Version
from pytest_ragquartet.store import baseline
from pytest_ragquartet.store.baseline import as_json, write_baseline

A, B = snapshot("a"), snapshot("b")
LOST = snapshot("a", recall=0.0)
OTHER = JudgeVersion("judge-b", "1", {"faithfulness": "2"})
MARKUP = '</title></svg><script>window.ran=1</script><img src=x> "&amp;'


@pytest.fixture
def repository(project):
    return Repository(project.path)


@pytest.fixture
def history(ragquartet):
    """The lines, with single spaces."""

    def run(*arguments):
        result = ragquartet("history", *arguments)
        assert result.ret == 0, result.errlines
        return pytest.LineMatcher([" ".join(line.split()) for line in result.outlines])

    return run


def test_means_moves_reasons_and_flips_from_both_formats(repository, project, history):
    project.write(repository.file, "\n".join(json.dumps(as_json(row)) for row in (A, B)))
    repository.commit("Start")
    repository.commit("Only the format", [A, B])
    repository.commit("Smaller chunks", [replace(LOST, accepted="It is faster."), B])
    repository.commit("Other row", [replace(LOST, accepted="It is faster."), snapshot("b", 0.9)])
    write_baseline(repository.file, [A, snapshot("b", 0.9)])
    history().fnmatch_lines(
        [
            "commit date rows context_recall faithfulness subject",
            "* 2 1.000 1.000 Start",
            "2 added",
            "* 2 0.500 -0.500 1.000 Smaller chunks",
            "1 worse",
            'accepted for 1 row: "It is faster."',
            "a: worse, context_recall 1.00 -> 0.00",
            "* 2 0.450 -0.050 1.000 Other row",
            "1 worse",
            "b: worse, context_recall 1.00 -> 0.90",
            "now 2 0.950 +0.500 1.000 Not committed yet",
            "1 fixed",
            "a: fixed, context_recall 0.00 -> 1.00",
            "",
            "Rows that flip most often*",
            "row flips now last metrics",
            "a 2 passes now context_recall",
        ],
        consecutive=True,
    )


def test_other_rows_and_another_judge_are_no_regression(repository, history):
    repository.commit("Start", [A])
    repository.commit("Add", [A, snapshot("hard", recall=0.0)])
    repository.commit("Remove", [snapshot("hard", recall=0.0)])
    repository.commit("Reword", [snapshot("hard", recall=0.5, inputs="1")])
    repository.commit("Judge", [snapshot("hard", 0.6, faithfulness=0.0, inputs="1", judge=OTHER)])
    lines = history()
    lines.fnmatch_lines(
        [
            "* 2 0.500 other rows 1.000 other rows Add",
            "* 1 0.000 other rows 1.000 other rows Remove",
            "* 1 0.500 other rows 1.000 other rows Reword",
            "1 edited",
            "* 1 0.600 +0.100 0.000 new judge Judge",
            "The judge changed (now judge-b)*",
            "hard: better, context_recall 0.50 -> 0.60",
        ]
    )
    lines.no_fnmatch_line("*worse*")


def test_a_judge_of_the_oldest_files_is_not_compared(repository, history):
    for version, score in (("1", 1.0), ("2", 0.0)):
        judge = JudgeVersion("judge-a", version)
        repository.commit("Run", [snapshot("a", faithfulness=score, judge=judge)])
    history().fnmatch_lines(["* 0.000 new judge Run"])


def test_each_variant_has_the_commits_that_changed_it(repository, history):
    repository.commit("Start", [snapshot("a", variant=name) for name in ("large", "small")])
    repository.commit("Drop large", [snapshot("a", variant="small")])
    lines = history()
    lines.fnmatch_lines(["*small]", "* Start", "*large]", "* 0 - - Drop large", "1 removed"])
    assert lines.str().count("Drop large") == 1


def test_merges_renames_and_commits_that_cannot_be_read(repository, project, history, monkeypatch):
    for setting in ("log.diffMerges=combined", "log.showRoot=false", "color.ui=always"):
        repository.git("config", *setting.split("="))
    repository.commit("Start", [A, B])
    repository.git("checkout", "-b", "topic")
    repository.commit("On the branch", [LOST, B])
    repository.git("checkout", "main")
    repository.git("merge", "--no-ff", "-m", "Merge topic", "topic")
    repository.file.write_text("<<<<<<< HEAD\n")
    repository.commit("Break")
    repository.file.unlink()
    repository.commit("Delete")
    repository.commit("Restore", [A, B])
    repository.file = repository.file.rename(project.path / "sc\u00f6res [1].jsonl")
    project.settings(f'baseline = "{repository.file.name}"')
    repository.commit("Rename")
    repository.commit("After", [LOST, B])
    monkeypatch.chdir(".ragquartet")
    lines = history()
    lines.fnmatch_lines(
        [
            "* Start",
            "* 0.500 -0.500 1.000 Merge topic",
            "* - - - Break",
            "*:1 has an unresolved merge conflict.",
            "* - - - Delete",
            "* is missing.",
            "* 1.000 +0.500 1.000 Restore",
            "* 0.500 -0.500 1.000 After",
            "a 3 fails *",
        ]
    )
    lines.no_fnmatch_line("*On the branch")


def test_a_shallow_clone_says_so(repository, history, monkeypatch):
    repository.commit("Start", [A])
    repository.commit("Last", [LOST])
    repository.git("clone", "--depth=1", repository.folder.as_uri(), "clone")
    monkeypatch.chdir("clone")
    history().fnmatch_lines(["*, 1 commit", "*git fetch --unshallow*", "* 0.000 1.000 Last"])


def test_no_repository_no_baseline_no_commit_and_no_git(project, ragquartet, history, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.path.parent))
    assert_refused(ragquartet("history"), "*is read with git, which failed*", "*in a repository*")
    repository = Repository(project.path)
    assert_refused(ragquartet("history"), "*There is no baseline*", "*--rag-update-baseline*")
    write_baseline(repository.file, [A])
    history().fnmatch_lines(["*in no commit yet*", "now 1 1.000 1.000 Not committed yet"])
    monkeypatch.setenv("PATH", "")
    assert_refused(ragquartet("history"), "*git cannot be run*", "Install git*")


def test_it_replaces_only_its_own_page(repository, project, ragquartet, history):
    repository.commit("Start", [A])
    for _ in range(2):
        history("-o", "out/trend.html")
    mine = project.write("index.html", "<!doctype html>Mine")
    assert_refused(ragquartet("history", "-o", mine), "*is not replaced*")
    assert_refused(ragquartet("history", "-o", repository.file), "*name of a .html file*")
    assert_refused(ragquartet("history", "-o", "index.html/trend.html"), "*Name another file*")
    assert mine.read_text() == "<!doctype html>Mine"


def test_secrets_and_terminal_controls_are_hidden(repository, history):
    repository.commit(f"\x1b[2J{'x' * 45}dummy-key-4711 and more", [A])
    for text in (history("-o", "trend.html").str(), Path("trend.html").read_text("utf-8")):
        assert "\\x1b[2J" in text
        assert "dummy" not in text


def test_a_row_that_stays_is_parsed_once(repository, history, monkeypatch):
    others = [snapshot(f"r{number}") for number in range(20)]
    for row in (A, LOST, A):
        repository.commit("Run", [row, *others])
    parsed, parse = [], baseline._parse_row
    monkeypatch.setattr(baseline, "_parse_row", lambda text: parsed.append(text) or parse(text))
    history()
    assert len(parsed) == 23


def test_what_is_kept_of_a_commit_does_not_grow_with_its_rows():
    def kept_for_ten_commits(count):
        versions = [[snapshot(f"r{n}", recall) for n in range(count)] for recall in (0.0, 1.0)]
        trends, sizes = Trends({}), []
        tracemalloc.start()
        for number in range(14):
            trends.add(Version("0", "", ""), {row.key: row for row in versions[number % 2]})
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        return sizes[-1] - sizes[3]

    assert kept_for_ten_commits(200) < 2 * kept_for_ten_commits(20)


def test_the_page(repository, history):
    odd = snapshot(MARKUP)
    repository.commit("Start", [odd, B])
    repository.commit(MARKUP, [snapshot(MARKUP, recall=0.0, accepted=MARKUP), B])
    repository.commit("Fix", [odd, B])
    repository.commit("Add", rows := [odd, B, snapshot("hard", recall=0.0)])
    repository.commit("Judge", [replace(row, judge=OTHER) for row in rows])
    history("-o", "trend.html")
    url, faults = Path("trend.html").resolve().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 400, "height": 800})
        page.on("console", faults.append)
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.goto(url)
        recall, faithfulness = page.locator(".trend-chart").all()
        heights = [point.bounding_box()["y"] for point in recall.locator("circle").all()]
        assert heights[0] == heights[2] < heights[3] == heights[4] < heights[1]
        # The new row lowers the mean, but only the real fall is red, or a solid line down.
        assert [recall.locator(kind).count() for kind in (".bad", ".trend-rows")] == [1, 1]
        solid = recall.locator(".trend-line").nth(2)
        assert solid.get_attribute("y1") == solid.get_attribute("y2")
        assert [chart.locator(".trend-judge").count() for chart in (recall, faithfulness)] == [0, 1]
        recall.locator("a.bad rect").click()
        page.click(":target summary")
        assert page.inner_text(":target").count(MARKUP) == 3
        assert page.locator(".trend-flips td").all_inner_texts()[:3] == [MARKUP, "2", "passes"]
        assert page.locator("script, img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 400
    assert faults == []
