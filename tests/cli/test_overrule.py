"""`ragquartet overrule`, from a failure to the next run's reports, and `strict_claims`."""

import json
import re
import shlex
import shutil

import pytest
from judge_server import api_error
from project import GOOD, assert_refused, examples, git, invention, row

from pytest_ragquartet import evaluate

TWO = f"{GOOD} Parking is free. Bells are gold."
POLITE = """
from pytest_ragquartet import Metric, YesOrNo

def pytest_ragquartet_metrics():
    return [Metric(name="polite", half="generator", threshold=1, needs="answer", task=YesOrNo,
        asks=lambda s: YesOrNo({check!r}, answer=s.output.answer), score=lambda s: s.result.yes)]
"""


def printed(text):
    """The id and the verdict of each command in a failure."""
    return list(
        dict.fromkeys(re.findall(r'ragquartet overrule (\w+) (\w+) --why "..."', str(text)))
    )


def stored(project):
    lines = (project.path / ".ragquartet/overrules.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines))


@pytest.fixture
def settle(ragquartet):
    def run(id, verdict, *more):
        result = ragquartet("overrule", id, verdict, "--why", "I checked.", *more)
        assert result.ret == 0, result.stderr.str()

    return run


@pytest.fixture
def harmless(judge):
    def tamper(value, prompt):
        for each in value.get("verdicts", ()):
            if each["claim"] == 2:
                each["verdict"] = "harmless"
        return value

    judge.tamper = tamper


def test_the_commands_of_the_manual(project, ragquartet):
    project.golden(invention("a"))
    [(id, _)] = printed(project.gate().stdout)
    for line in "".join(examples("when-the-judge-is-wrong.md", "sh")).splitlines():
        program, *words = shlex.split(line.replace(" ID ", f" {id} "))
        result = {"pytest": project.pytest, "ragquartet": ragquartet}[program](*words)
        assert result.ret == 0, line
    result.stdout.fnmatch_lines(["overrules: 1 labelled answer", "*1 of 1 faithful answers fail"])
    assert len(stored(project)) == 1


@pytest.mark.parametrize(
    "change", [{"answer": "Keep the receipt."}, {"reference": "Within two weeks."}]
)
def test_correctness_is_settled_until_the_answer_or_reference_changes(
    project, settle, ragquartet, change
):
    fields = {"answer": GOOD, "reference": "Within a month."}
    project.golden(row("a", **fields))
    [(id, verdict)] = printed(project.gate().stdout)
    settle(id, verdict)
    project.golden(row("a", got=["returns", "shipping"], **fields))
    assert (project.gate().ret, project.scores("answer_correctness")) == (0, {"a": 1})
    measured = ragquartet("calibrate", "--overrules")
    measured.stdout.fnmatch_lines(["*1 of 1 correct answers fail"])
    project.golden(row("a", **fields | change))
    assert (project.gate().ret, project.scores("answer_correctness")) == (1, {"a": 0})


def test_one_claim_is_settled_and_the_other_still_fails(project, settle, judge):
    project.golden(row("a", answer=TWO))
    parking, bells = printed(project.pytest("--rag", "-pno:cacheprovider").stdout)
    requests = len(judge.requests)
    settle(*parking)
    project.tests("def test_it(quartet): assert [c.fails for c in quartet.claims] == [0, 0, 1]")
    result = project.gate("--rag-report=r.md")
    assert printed(result.stdout) == [bells]
    assert project.column("failure") == {"a": None}
    assert project.scores("faithfulness") == {"a": pytest.approx(2 / 3)}
    assert project.column("claims")["a"][1]["id"] == parking[0]
    assert [each["why"] for each in project.report["overrules"]["applied"]] == ["I checked."]
    result.stdout.fnmatch_lines(["Overrules: 1 applied, 0 lapsed."])
    assert "I checked." in (project.path / "r.md").read_text("utf-8")
    assert len(judge.requests) == requests
    [line] = stored(project)
    shown = [line[name] for name in ("format", "row", "text", "judge", "verdict", "why")]
    assert shown == [1, "a", "Parking is free.", "unsupported", "supported", "I checked."]


def test_git_sees_the_overrules_and_not_the_last_run(project, settle):
    project.settings("baseline_text = false")
    project.golden(invention("a"))
    settle(*printed(project.pytest("--rag").stdout)[0])
    git("init")
    status = git("status", "-suall").stdout
    assert "overrules.jsonl" in status
    assert "last-run" not in status
    assert "parki" not in str(stored(project)).lower()
    assert project.gate().ret == 0


def test_a_lapsed_overrule_is_named_and_can_be_renewed(project, settle):
    project.golden(invention("a"), invention("b"))
    for command in (commands := printed(project.gate().stdout)):
        settle(*command)
    project.golden(invention("a", got=["shipping"], wanted=["shipping"]))
    result = project.gate()
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["Overrules: 0 applied, 2 lapsed.", *(f"  lapsed: {id} *Parking*" for id, _ in commands)]
    )
    settle(*commands[0])
    project.gate().stdout.fnmatch_lines(["Overrules: 1 applied, 1 lapsed."])


def test_a_person_can_fail_what_passed_and_the_baseline_gate_sees_it(project, settle):
    project.settings('gate = "baseline"')
    project.adopt(row("a"), row("b"))
    settle(project.column("claims")["a"][0]["id"], "contradicted")
    settle(project.column("judged")["b"]["answer_relevance"]["id"], "irrelevant")
    result = project.gate()
    assert project.column("fallen") == {"a": ["faithfulness"], "b": ["answer_relevance"]}
    result.stdout.fnmatch_lines(["*failed by a person: I checked."] * 2)
    project.gate("--rag-update-baseline")
    assert project.baseline[0]["claims"][0]["verdict"] == "contradicted"


def test_relevance_outlives_other_chunks_but_not_another_answer(project, settle):
    project.settings('metrics = ["answer_relevance"]')
    project.golden(row("a", answer="Well, soon."))
    settle(printed(project.gate().stdout)[0][0], "relevant")
    project.golden(row("a", answer="Well, soon.", got=["shipping"]))
    assert project.gate().ret == 0
    project.golden(row("a", answer="Well, later."))
    assert project.gate().ret == 1


def test_a_metric_of_the_users_lapses_when_its_question_changes(project, settle, judge):
    judge.always({"reason": "By rule.", "yes": False})
    project.settings('metrics = ["polite"]')
    project.conftest(POLITE.format(check="Is it polite?"))
    project.golden(row("a"))
    settle(*printed(project.gate().stdout)[0])
    assert project.gate().ret == 0
    project.conftest(POLITE.format(check="Is it very polite?"))
    assert project.gate().ret == 1


def test_a_claim_of_the_reference(project, settle, ragquartet):
    project.settings('metrics = ["context_precision", "context_recall"]')
    project.golden(row("a", wanted=None, reference=f"{GOOD} Bring proof. Ask first."))
    proof, ask = printed(project.gate().stdout)
    settle(*proof)
    assert printed(project.gate().stdout) == [ask]
    assert project.scores("context_recall") == {"a": pytest.approx(2 / 3)}
    whole = project.column("judged")["a"]["context_recall"]["id"]
    assert_refused(ragquartet("overrule", whole, "pass", "--why=x"), "*would hide every claim*")


def test_workers_a_report_and_shards(project, settle, ragquartet):
    project.golden(invention("a"), invention("b"))
    first, second = printed(project.on_two_workers().stdout)
    project.pytest("--rag", "--rag-shard=1/2", "--rag-report=early.json")
    shutil.rmtree(project.path / ".ragquartet/last-run")
    settle(*first, "--report", "report.json")
    for number in (1, 2):
        project.pytest("--rag", f"--rag-shard={number}/2", f"--rag-report={number}.json")
    ragquartet("merge", "early.json", "2.json").stdout.fnmatch_lines(["*differ in: overrules."])
    shutil.rmtree(project.path / ".ragquartet/last-run")
    assert printed(ragquartet("merge", "1.json", "2.json").stdout) == [second]
    settle(*second)
    assert project.on_two_workers().ret == 0
    assert len(project.report["overrules"]["applied"]) == 2


def test_evaluate_and_a_project_in_a_folder_below(project, settle, monkeypatch):
    project.settings(name="app/pyproject.toml")
    gives = invention("a")["gives"]

    def run():
        with monkeypatch.context() as patch:
            patch.chdir("app")
            return evaluate([{"id": "a", "question": "When?"}], lambda question: gives)

    settle(*printed(run())[0])
    assert (result := run()).passed
    assert "Overrules: 1 applied" in str(result)


def test_a_secret_in_the_question_is_not_stored(project, settle):
    project.golden(invention("a", question="Is dummy-key-4711 valid?"))
    settle(*printed(project.gate().stdout)[0])
    assert project.gate().ret == 0
    files = (path for path in project.path.glob(".ragquartet/**/*") if path.is_file())
    assert not any("dummy-key-4711" in path.read_text("utf-8") for path in files)


def test_bad_input_is_refused(project, ragquartet, settle):
    assert_refused(ragquartet("overrule", "x", "pass", "--why=x"), "*No run*Run the gate first*")
    assert_refused(ragquartet("calibrate"), "*a labelled file, or --overrules*")
    project.golden(invention("a"))
    [(id, verdict)] = printed(project.gate().stdout)
    assert_refused(ragquartet("overrule", "x", "pass", "--why=x"), '*no verdict with the id "x"*')
    assert_refused(ragquartet("overrule", id, "relevant", "--why=x"), "*or contradicted, not*")
    assert_refused(ragquartet("overrule", id, verdict, "--why=..."), "*takes your reason*")
    assert_refused(ragquartet("calibrate", "--overrules"), "*No overrule settles*")
    settle(id, verdict)
    [line] = stored(project)
    for lines, message in (
        (["<<<<<<< HEAD"], "1 has an unresolved merge conflict"),
        (["[]"], "1 is damaged"),
        ([json.dumps(line | {"verdict": "pass"})], "1 is damaged*no verdict on a claim"),
        ([json.dumps(line | {"format": 2})], "1 has format 2"),
        ([json.dumps(line), json.dumps(line | {"why": "Other."})], "2 has the id * again"),
    ):
        project.write(".ragquartet/overrules.jsonl", "\n".join(lines))
        for result in (project.gate(), ragquartet("overrule", id, verdict, "--why=x")):
            assert_refused(result, f"*overrules.jsonl:{message}*")


def test_harmless_claims_are_shown_and_count_only_when_strict(project, harmless, ragquartet):
    project.golden(invention("a"), row("b", answer=TWO))
    labelled = {"question": "When?", **invention("a")["gives"], "faithful": True}
    project.golden(labelled, name="labelled.jsonl")
    project.gate().stdout.fnmatch_lines(
        ['*unsupported: "Bells*', '  remark   harmless: "Parking*', "*2 harmless remarks*"]
    )
    assert project.column("outcome") == {"a": "passed", "b": "failed"}
    remark = 'harmless: a "Parking is free."'
    project.gate("-v", "--rag-report=r.md").stdout.fnmatch_lines([f"  {remark}"])
    assert remark in (project.path / "r.md").read_text("utf-8")
    ragquartet("calibrate", "labelled.jsonl").stdout.fnmatch_lines(["*0 of 1 faithful*"])
    project.settings("strict_claims = true")
    project.gate()
    assert project.scores("faithfulness") == {"a": 0.5, "b": pytest.approx(1 / 3)}
    ragquartet("calibrate", "labelled.jsonl").stdout.fnmatch_lines(["*1 of 1 faithful*"])


def test_calibrate_counts_two_errors_on_line_1_of_two_files(project, settle, ragquartet, judge):
    project.golden(invention("a"))
    settle(*printed(project.gate().stdout)[0])
    project.golden({"question": "When?", **row("a")["gives"], "faithful": True}, name="a.jsonl")
    judge.always(api_error(401))
    result = ragquartet("calibrate", "a.jsonl", "--overrules")
    result.stderr.fnmatch_lines(["ERROR: 2 answers could not be scored*on line 1:"])
