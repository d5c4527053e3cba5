"""`--rag-since` and `--rag-reason`, on real git repositories."""

import csv
import json
import shutil

import pytest
from project import assert_refused, git, invention, miss, row

from pytest_ragquartet import evaluate
from pytest_ragquartet.store.baseline import as_json, read_baseline

WHY = "The new index is half the price."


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
        *(("edited", id) for id in ("relabelled", "reworded", "key")),
        ("mean", None),
        ("regression", "other"),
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
    assert ("deleted_set", None, "hard.jsonl") in found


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


def texts(project, *flags):
    return [text for _, _, text in losses(project, *flags)]


def rebase():
    """Makes the files as they are the start of the branch."""
    commit()
    git("branch", "-f", "main")


def test_rows_and_sets_that_the_run_leaves_out(project, branch):
    branch(row("a"), row("b"))
    project.golden(miss("a", tags=["late"]), row("b"))
    result = project.gate("--rag-since=main", "-m", "not late")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*gives up: 1 set with unchecked rows.", "*1 of 2 rows: a"])
    project.golden(row("x"), name="hard.jsonl")
    project.settings('gate = "baseline"', golden=["golden.jsonl", "hard.jsonl"])
    project.pytest("golden.jsonl", "--rag-since=main", "--rag-report=report.json")
    [loss] = project.report["since"]["losses"]
    assert loss["text"] == "this run leaves out all of hard.jsonl"


def test_a_baseline_that_was_edited_by_hand(project, branch):
    branch(row("a"))
    [good] = read_baseline(project.baseline_file, "").values()
    project.adopt(miss("a"), miss("b"))
    a, b = project.baseline
    lines = [{**as_json(good), "held_to": a["scores"]}, {**b, "low": []}]
    project.baseline_file.write_text("\n".join(map(json.dumps, lines)))
    assert [each[:2] for each in losses(project)] == [("regression", "a"), ("failing", "b")]
    assert project.report["passed"]


def test_new_labels_that_replace_the_old_ones(project, branch):
    branch(row("a"))
    project.golden(row("a", got=["shipping"], answer="Shipping is free.", evidence=["is free"]))
    assert texts(project) == ["the search is scored on evidence in place of relevant_ids"]
    assert project.report["passed"]


def test_a_row_is_followed_to_another_id_or_more_rules(project, branch):
    def three(**fields):
        return row("c", question="Why?", wanted=["returns", *"wxyz"], **fields)

    excused = {"question": "How?", "known_bad": {"context_recall": "later"}}
    branch(miss("a"), miss("b", **excused), three(got=["returns", *"wxyz"]))
    innocent = [miss("a", must_not_contain=["zebra"]), miss("b2", **excused)]
    project.adopt(*innocent, three(got=["returns", *"wxyz"]))
    assert losses(project) == []
    worse = three(got=["returns", *"wxy"], must_contain=["30"], thresholds={"faithfulness": 0})
    project.adopt(*innocent, {**worse, "id": "c2"})
    assert texts(project) == [
        "context_recall 0.33 -> 0.27 on 3 rows",
        "context_recall 1.00 -> 0.80. No reason was given.",
        "faithfulness 1.00 -> 0.00 on 1 row: c2",
    ]


@pytest.mark.parametrize("name", ["data/golden.csv", "other.csv"])
def test_a_converted_set_is_followed(project, branch, name):
    def convert(*ids):
        with project.write(name, "").open("w", newline="") as file:
            rows = ([id, f"What about {id}?", "returns"] for id in ids)
            csv.writer(file).writerows([["id", "question", "relevant_ids"], *rows])

    project.conftest(f"answer = lambda question: {row('a')['gives']}")
    branch(row("a"), row("b"))
    git("rm", "-q", "golden.jsonl")
    project.settings('gate = "baseline"', golden=name)
    convert("a", "b")
    assert losses(project, "--rag-update-baseline") == []
    convert("a")
    commit()
    assert losses(project) == [("deleted", "b", '"What about b?"')]


def test_a_moved_project_is_followed_before_git_knows_of_it(project, branch, monkeypatch):
    branch(miss("a"), row("b"))
    project.golden(miss("a"))
    (app := project.path / "app").mkdir()
    for name in ("pyproject.toml", "golden.jsonl", "conftest.py", ".ragquartet"):
        shutil.move(project.path / name, app)
    monkeypatch.chdir(app)
    assert losses(project) == [("deleted", "b", '"What about b?"')]


def test_a_linked_set_is_read_and_an_ignored_one_is_named(project, branch):
    link = project.path / "golden.jsonl"
    link.symlink_to(project.write("data/real.jsonl", "").relative_to(project.path))
    branch(row("a"), row("b"))
    project.adopt(invention("a"))
    assert {each[:2] for each in losses(project)} == {
        ("mean", None),
        ("regression", "a"),
        ("deleted", "b"),
    }
    project.write(".gitignore", "/golden.jsonl\nreport.*")
    git("rm", "--cached", "golden.jsonl")
    rebase()
    assert texts(project) == ["Git does not hold golden.jsonl, so its earlier rows are unknown."]


def test_flags_that_are_switched_on_or_taken_away(project, branch):
    project.write("ci.yml", "# --rag-update-baseline\nrun: pytest --rag-gate rows --rag-judge=x")
    project.write("tox.ini", "[x]\na = --rag-threshold faithfulness=1")
    branch(row("a"))
    url = "https://ada:hunter2@127.0.0.1/ask?key=hunter2"
    project.write("ci.yml", f"run: --rag-update-baseline --rag-judge 'x' --rag-pipeline={url}")
    project.write("tox.ini", "[x]\r\na = --rag-threshold=faithfulness=1\r\n")
    assert texts(project) == [
        "--rag-update-baseline is new in ci.yml",
        "--rag-pipeline https://127.0.0.1/ask is new in ci.yml",
        "--rag-gate rows is gone from ci.yml",
    ]


def test_a_marker_that_replaces_the_threshold_of_a_tag(project, branch):
    branch(row("a", tags=["legal"]), settings="tags.legal.context_precision = 0.9")
    project.tests("@pytest.mark.rag_thresholds(context_precision=0)\ndef test_it(quartet): pass")
    assert texts(project) == ["context_precision 0.90 -> 0.00 by a marker in test_mine.py::test_it"]


def test_an_answer_that_is_read_from_another_column(project, branch):
    given = {
        "id": "a",
        "question": "Why?",
        "ideal": "Fine.",
        "said": "Fine.",
        "contexts": ["Fine."],
    }
    branch(given, settings='pipeline = "recorded"\nfields.answer = "said"')
    project.settings('pipeline = "recorded"\nfields.answer = "ideal"')
    assert "fields.answer said -> ideal" in texts(project)


def test_overrules_are_named_as_the_cause_and_followed(project, branch, ragquartet):
    branch(invention("a"), row("b"))
    a, b = (each["claims"][-1]["id"] for each in project.report["rows"])
    ragquartet("overrule", a, "supported", "--why", "It is on the sign.")
    ragquartet("overrule", b, "unsupported", "--why", "It is 14 days.")
    project.gate("--rag-update-baseline").stdout.fnmatch_lines(["*1 fixed (1 by an overrule)*"])
    rebase()
    git("mv", "golden.jsonl", "set.jsonl")
    project.settings('gate = "baseline"', golden="set.jsonl")
    assert [each[:2] for each in losses(project, "--rag-update-baseline")][-1] == ("overrule", "b")
    file = project.path / ".ragquartet/overrules.jsonl"
    file.write_text(file.read_text().replace("golden.jsonl", "set.jsonl"))
    assert losses(project, "--rag-update-baseline") == []


def test_no_part_of_a_secret_is_shown(project, branch, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", secret := "zq81Xk29fjP0aLmN77vb")
    branch(row("a"), row("b", question=f"{'x' * 86} {secret}"))
    project.golden(row("a"))
    shown = project.gate("--rag-since=main").stdout.str()
    assert "1 deleted row" in shown
    assert secret[:6] not in shown
