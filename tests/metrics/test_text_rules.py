import json
import re
from pathlib import Path

import pytest
from project import GOOD, assert_refused, row

from pytest_ragquartet.metrics.text_rules import must_contain, must_not_contain
from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.protocols import Sample

ONLY_TEXTS = 'metrics = ["must_contain", "must_not_contain"]\n'


def documented():
    page = (Path(__file__).parents[2] / "docs/reference/rules.md").read_text("utf-8")
    table = page.partition("| Is not found in |\n")[2].partition("\n\n")[0]
    for line in table.splitlines()[1:]:
        (text,), found, not_found = (re.findall("`(.+?)`", cell) for cell in line.split("|")[1:4])
        yield from ((text, answer, answer in found) for answer in found + not_found)


@pytest.mark.parametrize(
    ("text", "answer", "is_found"),
    [
        *documented(),
        ("30 days", "30\u00a0\n days", True),
        ("caf\u00e9", "CAFE\u0301", True),
        ("cafe", "cafe\u0301", False),
        ("Stra\u00dfe", "STRASSE", True),
        ('it\'s "e-mail"', "It\u2019s \u201ce\u2011mail\u201d", True),
        ("guaranteed", "guar\u00adan\u200bteed", True),
        ("the returns page", "See the [returns](https://a.example/r) page", True),
        ("https://a.example/r", "See [this](https://a.example/r).", True),
        ("30 days", "<b>30</b> `days`", True),
        ("user_id", "user\\_id", True),
        ("**", "plain", False),
        ("**", "**bold**", True),
        ("34", "3*4", False),
        ("3", "Soon [1, 3].", False),
        ("notable", "no table", False),
        ("退款", "可以退款。", True),
        ("secret", "<think>a secret</think>No.", False),
        ("a", "", False),
    ],
)
def test_what_is_found(text, answer, is_found):
    case = Case(id="a", question="?", must_contain=(text,), must_not_contain=(text,))
    sample = Sample(case, RagOutput(answer, []))
    assert (must_contain(sample).score, must_not_contain(sample).score) == (is_found, not is_found)


def test_a_failure_names_the_texts_and_no_judge_is_asked(project, judge):
    project.settings(ONLY_TEXTS)
    project.golden(
        row("a", must_contain=[30, "receipt"]),
        row("b", must_not_contain="30 Days"),
        row("c", must_contain="x", known_bad={"must_contain": "later"}),
        row("d", must_contain=["x", "days"], thresholds={"must_contain": 0.5}),
    )
    result = project.gate()
    result.stdout.fnmatch_lines(
        ["Missing text*", '*lacks "receipt"', "Forbidden text*", '*must not have "30 Days"']
    )
    assert list(project.column("outcome").values()) == ["failed", "failed", "xfailed", "passed"]
    assert project.column("labels")["a"]["must_contain"] == ["30", "receipt"]
    assert judge.requests == []


def test_the_baseline_gate_allows_no_tolerance(project):
    project.settings(ONLY_TEXTS + 'gate = "baseline"')
    texts = list("abcdefghij")
    project.adopt(row("a", answer=" ".join(texts[1:]), must_contain=texts))
    assert project.gate().ret == 0
    project.golden(row("a", answer=" ".join(texts[2:]), must_contain=texts))
    assert project.gate().ret == 1


def test_a_project_without_rules_is_shown_none(project, ragquartet):
    shown = project.adopt(row("a")).stdout.str() + ragquartet("check", "golden.jsonl").stdout.str()
    shown += json.dumps([project.report["rows"], project.report["summary"], project.baseline])
    assert not re.search("must_|criteria", shown)


@pytest.mark.parametrize("field", ["must_contain", "must_not_contain", "criteria"])
@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ("Yes, within 30 days; or not", ["Yes, within 30 days; or not"]),
        ("a, b | c|d", ["a, b", "c", "d"]),
        ("- a\n- b", ["a", "b"]),
        ("['a|b', 'N/A']", ["a|b", "N/A"]),
        ("[1]", ["[1]"]),
        ("", None),
    ],
)
def test_cells_are_read_and_converted(project, ragquartet, field, cell, texts):
    project.write("set.csv", f'Question,{field.replace("_", " ").title()}\nWhen?,"{cell}"\n')
    (line,) = ragquartet("convert", "set.csv").outlines
    assert json.loads(line).get(field) == texts
    project.write("set.jsonl", line)
    assert ragquartet("convert", "set.jsonl").outlines == [line]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("set.csv", "question,answer_contains\nWhen?,30|days"),
        ("set.csv", "question,Must Contain 1,Must Contain 2\nWhen?,30,days"),
        ("set.yaml", "- question: When?\n  must_contain: [30, days]"),
    ],
)
def test_other_shapes(project, ragquartet, name, text):
    project.write(name, text)
    assert json.loads(*ragquartet("convert", name).outlines)["must_contain"] == ["30", "days"]
    ragquartet("check", name).stdout.fnmatch_lines(["*must_contain*applies to 1 of 1"])


def test_bad_values_are_refused(project):
    project.golden(row("a", must_contain=True), row("b", criteria=4), row("c", must_contian=GOOD))
    assert_refused(
        project.gate(), '*"must_contain" must be*', '*"criteria" must be*', "*Did you mean*"
    )
