"""`--rag-since` and `--rag-reason`, on real git repositories."""

import json
import subprocess

import pytest
from project import assert_refused, invention, miss, row

from pytest_ragquartet import evaluate
from pytest_ragquartet.store.baseline import read_baseline

WHY = "The new index is half the price."


def git(*words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


def commit():
    git("add", "-A")
    git("commit", "-qm", "change", "--allow-empty")


@pytest.fixture
def branch(project):
    """Call it with the settings and rows of main. The project is then on a new branch."""

    def start(*rows, settings='gate = "baseline"'):
        git("init", "-qb", "main")
        project.write(".gitignore", "report.*\ncalls.txt\n__pycache__\n")
        project.settings(settings)
        assert project.adopt(*rows).ret == 0
        commit()
        git("switch", "-qc", "work")

    return start


def losses(project, *flags):
    project.gate("--rag-since=main", *flags)
    return [(e["kind"], e["row"], e["text"]) for e in project.report["since"]["losses"]]


def reasons(project):
    return {key.id: row.accepted for key, row in read_baseline(project.baseline_file, "").items()}


def test_an_updated_baseline_is_at_the_top_of_every_report(project, branch, ragquartet):
    branch(row("a"), row("b"), row("c"), row("d"))
    assert losses(project) == []
    project.golden(miss("a"), row("b"), row("c"), row("d"))
    project.gate("--rag-update-baseline", "--rag-reason", WHY)
    commit()

    result = project.gate("--rag-since", "main", "--rag-report=report.md")
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        [
            "*= ragquartet =*",
            "Since main (*), this branch gives up: * lower means, 1 accepted regression.",
        ],
        consecutive=True,
    )
    result.stdout.fnmatch_lines(
        [
            "    context_recall 1.00 -> 0.75 on 4 rows",
            f"    a: *context_recall 1.00 -> 0.00* Reason: {WHY}",
        ]
    )
    markdown = (project.path / "report.md").read_text("utf-8")
    assert "What this branch gives up since" in markdown.split("\n")[2]
    assert WHY in markdown
    assert list(project.report)[:3] == ["format", "passed", "since"]
    assert WHY in ragquartet("report", "report.json").stdout.str()


def test_what_main_gained_later_is_not_given_up(project, branch):
    branch(miss("a"), row("b"))
    git("switch", "-q", "main")
    project.adopt(row("a"), row("b"), row("c"))
    commit()
    git("switch", "-q", "work")
    assert losses(project) == []


def test_a_reason_stays_until_its_row_is_fixed_or_gets_worse_again(project, branch):
    branch(row("a"), row("b"), row("c"), row("d"))
    project.golden(invention("a"), invention("b"), invention("c"), row("d"))
    project.gate("--rag-update-baseline", f"--rag-reason={WHY}")
    assert reasons(project) == {"a": WHY, "b": WHY, "c": WHY, "d": None}
    result = project.adopt(invention("a"), row("b"), miss("c"), row("d"))
    assert reasons(project) == {"a": WHY, "b": None, "c": None, "d": None}
    result.stdout.fnmatch_lines(["Accepted as worse: c.", "*--rag-since=HEAD --rag-reason*"])

    late = ("--rag-update-baseline", "--rag-reason=Later.")
    project.gate(*late).stdout.fnmatch_lines(["No row got worse, so the reason was not stored.*"])
    project.gate(*late, "--rag-since=HEAD")
    assert reasons(project) == {"a": WHY, "b": None, "c": "Later.", "d": None}


def test_rows_that_are_deleted_edited_excused_or_accepted_failing(project, branch):
    branch(
        *(row(id) for id in ("gone", "excused", "relabelled", "reworded", "renamed")),
        row("key", tags=["must_pass"], must_contain=["30 days"]),
    )
    project.adopt(
        row("excused", known_bad={"faithfulness": "later"}),
        row("relabelled", got=["shipping"], wanted=["shipping"], answer="Shipping is free."),
        row("reworded", question="What about this?"),
        miss("other", question="What about renamed?"),
        row("key"),
    )
    found = losses(project)
    assert {(kind, id) for kind, id, _ in found} == {
        ("deleted", "gone"),
        ("known_bad", "excused"),
        *(("edited", id) for id in ("relabelled", "reworded", "renamed", "key")),
        ("failing", "other"),
        ("threshold", None),
    }
    assert ("edited", "key", "must_contain lost 30 days; no longer must_pass") in found
    assert ("edited", "relabelled", "relevant_ids lost returns and gained shipping") in found


def test_looser_rules_are_named_and_stricter_ones_are_not(project, branch):
    strict = """
        strict_claims = true
        thresholds.answer_relevance = 0.9
        tags.legal.context_precision = 0.9
        suite.context_recall = 0.9
        limits.context_words = 100
    """
    project.tests("@pytest.mark.rag_thresholds(context_precision=0.5)\ndef test_it(quartet): pass")
    branch(row("a", tags=["legal"]), row("b", tags=["legal"]), row("c"), settings=strict)
    project.settings(
        """
        gate = "suite"
        tolerance = 0.1
        thresholds.answer_relevance = 0.6
        thresholds.context_recall = 1
        tags.legal.context_precision = 0.9
        """
    )
    project.golden(row("a", tags=["legal"]), row("b"), row("c", thresholds={"faithfulness": 0.5}))
    project.tests("@pytest.mark.rag_thresholds(faithfulness=0.2)\ndef test_it(quartet): pass")
    project.write("tox.ini", "[x]\ncommands = pytest --rag --rag-threshold faithfulness=0\n")
    commit()
    assert {text for _, _, text in losses(project)} == {
        "answer_relevance 0.90 -> 0.60 on every row",
        "context_precision 0.90 -> 0.00 on 1 row: b",
        "faithfulness 1.00 -> 0.50 on 1 row: c",
        "the suite floor of context_recall 0.90 -> 0.00",
        "the limit on context_words 100 -> none",
        "gate rows -> suite",
        "strict_claims true -> false",
        "context_precision 0.50 -> 0.00 by a marker in test_mine.py::test_it",
        "faithfulness 1.00 -> 0.20 by a marker in test_mine.py::test_it",
        "--rag-threshold faithfulness=0 is new in tox.ini",
    }


def test_a_new_overrule_and_a_metric_that_is_switched_off(project, branch, ragquartet):
    branch(invention("a"))
    claim = next(c for c in project.report["rows"][0]["claims"] if c["verdict"] != "supported")
    ragquartet("overrule", claim["id"], "supported", "--why", "It is on the sign.")
    project.settings('metrics = ["faithfulness", "context_recall", "citation_accuracy"]')
    assert losses(project) == [
        ("overrule", "a", 'faithfulness "Parking is free." is supported: It is on the sign.'),
        ("threshold", None, "answer_relevance is no longer checked on every row"),
    ]


def test_a_renamed_set_is_followed_and_a_dropped_one_is_named(project, branch):
    rows = [row(f"r{n}") for n in range(6)]
    project.write("q.txt", "What about the link?")
    project.golden(row("x"), name="hard.jsonl")
    branch(*rows, row("linked", question="file://q.txt"))
    project.settings(golden=["golden.jsonl", "hard.jsonl"])
    commit()
    git("branch", "-f", "main")
    git("mv", "golden.jsonl", "set.jsonl")
    project.golden(*rows, name="set.jsonl")
    project.settings(golden="set.jsonl")
    found = losses(project)
    assert ("deleted", "linked", '"What about the link?"') in found
    assert ("deleted", None, "the whole set hard.jsonl") in found


def test_an_earlier_file_that_cannot_be_read_is_named(project, branch):
    branch(row("a"))
    project.write("golden.jsonl", "{broken\n")
    commit()
    git("branch", "-f", "main")
    project.golden(row("a"))
    [(kind, _, text)] = losses(project)
    assert (kind, "golden.jsonl" in text, project.report["passed"]) == ("unknown", True, True)


def test_shards_and_evaluate_give_the_same(project, branch, ragquartet):
    branch(row("a"), row("b"), row("c"))
    project.golden(miss("a"), row("b"))
    for n in (1, 2):
        project.pytest("--rag", f"--rag-shard={n}/2", f"--rag-report=report.{n}.json")
    ragquartet("merge", "report.1.json", "report.2.json", "--update-baseline", "--reason", WHY)
    assert reasons(project) == {"a": WHY, "b": None}

    expected = losses(project)
    for n in (1, 2):
        project.pytest(
            "--rag", "--rag-since=main", f"--rag-shard={n}/2", f"--rag-report=report.{n}.json"
        )
    ragquartet("merge", "report.1.json", "report.2.json", "-o", "report.json")
    assert [e["text"] for e in project.report["since"]["losses"]] == [e[2] for e in expected]
    run = evaluate("golden.jsonl", lambda question, case: case.metadata["gives"], since="main")
    run.save("report.json")
    assert len(json.loads((project.path / "report.json").read_bytes())["since"]["losses"]) == len(
        expected
    )


def test_bad_flags_are_refused_before_any_row_runs(project, branch):
    project.golden(row("a"))
    assert_refused(project.gate("--rag-since=main"), '*cannot compare this branch with "main"*')
    assert_refused(project.gate("--rag-reason=x"), "*Add --rag-update-baseline.")
    assert_refused(project.gate("--rag-update-baseline", "--rag-reason=..."), "*your reason*")
    assert project.calls == []
    branch(row("a"))
    for ref in ("origin/main", "--output=x", ""):
        assert_refused(project.gate(f"--rag-since={ref}"), "*fetch the whole history*")
