import shutil
import subprocess

import pytest
from project import GOOD, assert_refused, invention, miss, program, row


def keep(project, name):
    return shutil.copy(project.path / "report.json", project.path / name)


@pytest.mark.parametrize("old", ["old.json", "old.jsonl"])
@pytest.mark.parametrize("new", ["report.json", ".ragquartet/baseline.jsonl"])
def test_reports_and_baselines_compare_alike(project, ragquartet, old, new):
    project.adopt(row("a"), row("b"), miss("c"), row("d"), row("e"))
    keep(project, "old.json")
    shutil.copy(project.baseline_file, "old.jsonl")
    project.adopt(miss("a"), invention("b"), row("c"), row("d"), row("e", question="Other?"))
    ragquartet("compare", old, new).stdout.fnmatch_lines(
        [
            "golden.jsonl: 4 rows in both",
            "  faithfulness       1.000 -> 0.875  -0.125 [[]*[]]  on 4 rows",
            "  2 worse (1 by retrieval, 1 by generation), 1 fixed (1 by retrieval), 1 unmoved",
            "      returns (wanted) fell out of the results",
            '      same context, new unsupported claim: "Parking is free."',
            "    c: fixed, by retrieval: *",
            "Not compared: 1 row of A and 1 of B*",
        ]
    )


def test_it_shows_what_a_new_judge_flips_on_the_same_answers(project, judge, ragquartet):
    def strict(value, prompt):
        for verdict in value.get("verdicts", []):
            if "receipt" in verdict["quote"]:
                verdict.update(verdict="unsupported", passage=0, quote="")
        return value

    same = [row("a", answer=f"{GOOD} Keep the receipt."), row("b")]
    project.golden(*same, row("c"))
    project.gate()
    keep(project, "old.json")
    judge.tamper = strict
    project.golden(*same, invention("c"))
    project.gate("--rag-judge=claude-haiku-5-5")
    ragquartet("compare", "old.json", "report.json").stdout.fnmatch_lines(
        [
            "B: report.json, 3 scored rows, judged by claude-haiku-5-5*",
            "  The judges differ. 2 rows had the same answer and contexts.",
            "  The other 1 are left out*",
            "  Flipped: 1 row from pass to fail, 0 from fail to pass, and 1 claim",
            "    a now fails: faithfulness 1.00 -> 0.50",
            '      supported -> unsupported: "Keep the receipt."',
        ]
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:99], "*bad.json is damaged*"),
        (lambda text: '{"name": "another tool"}', "*is no JSON report*"),
        (lambda text: text.replace('"format": 1', '"format": 2', 1), "*has format 2*"),
        (lambda text: text.replace('"faithfulness": 1.0', '"faithfulness": "1"'), "*is damaged*"),
        (lambda text: text.replace('"id": "a"', '"id": "z"'), "*share no row*"),
    ],
)
def test_a_bad_report_gets_a_clear_message(project, ragquartet, damage, message):
    project.golden(row("a"))
    project.gate()
    project.write("bad.json", damage((project.path / "report.json").read_text()))
    assert_refused(ragquartet("compare", "report.json", "bad.json"), message)


def test_the_installed_command(project):
    command = program("ragquartet")
    done = subprocess.run([command, "compare", "a.jsonl", "b"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.partition(". ")[0]) == (
        4,
        "ERROR: There is no file a.jsonl",
    )
