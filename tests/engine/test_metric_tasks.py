"""Metrics that ask the judge, as docs/reference/extending.md shows them."""

import pytest
from project import GOOD, assert_refused, examples, invention, row
from stub_rules import blocks

JUDGE, POLITE, JARGON = examples("reference/extending.md", "python")[1:4]
ASKS = 'YesOrNo("Is the answer polite?", answer=sample.output.final_answer)'
RUDE = "Read the manual, fool."


def by_rule(value, prompt):
    answer = "".join(blocks(prompt, "answer"))
    if blocks(prompt, "check"):
        return {"reason": "By rule.", "yes": "fool" not in answer}
    if blocks(prompt, "question") or blocks(prompt, "claim"):
        return value
    return {"terms": [word for word in answer.split() if word.isupper()]}


@pytest.fixture
def polite(project, judge):
    judge.tamper = by_rule
    project.conftest(POLITE)
    project.settings('metrics = ["polite"]')
    project.golden(row("a"), row("b", answer=RUDE), row("same_as_a"))
    return project


SCORES = {"a": 1, "b": 0, "same_as_a": 1}


def test_it_is_asked_once_and_then_cached(polite, judge):
    polite.gate().assert_outcomes(passed=2, failed=1)
    assert (polite.scores("polite"), len(judge.requests)) == (SCORES, 2)
    assert polite.column("diagnosis")["b"] == "low_polite"
    polite.golden(row("a", answer="One.\nTwo."))
    polite.gate()
    polite.golden(row("a", answer="One.\r\nTwo."), row("b", answer=RUDE))
    polite.gate("--rag-cache=replay").assert_outcomes(passed=1, failed=1)
    assert len(judge.requests) == 3


def test_a_replay_miss_is_an_error(polite, judge):
    result = polite.gate("--rag-cache=replay")
    result.assert_outcomes(errors=3)
    result.stdout.fnmatch_lines(["*The cache has no reply*it was never recorded*"])
    assert judge.requests == []


def test_a_dry_run_prices_it(polite, judge):
    assert polite.gate("--rag-dry-run").ret == 0
    usage = polite.report["usage"]
    assert (usage["misses"], judge.requests) == (2, [])
    assert usage["estimated_cost"] > 0


def test_the_budget_holds(polite, judge):
    result = polite.gate("--rag-budget=0.0001")
    result.assert_outcomes(errors=3)
    result.stdout.fnmatch_lines(["*The budget of $0.0001 does not cover*"])
    assert judge.requests == []


def test_rows_overlap(polite, judge):
    judge.tamper = lambda value, prompt: (
        judge.wait_until(lambda: judge.peak >= 2) and by_rule(value, prompt)
    )
    polite.gate().assert_outcomes(passed=2, failed=1)
    assert judge.peak == 2


def test_a_bad_reply_is_retried_and_never_scored(project, judge):
    project.conftest(JARGON)
    project.settings('metrics = ["plain_words"]')
    project.golden(row("a", answer="Use the RMA form."))
    judge.always({"terms": ["invented"]})
    project.gate().stdout.fnmatch_lines(["*no usable reply*a term is not in the answer*"])
    assert (project.column("outcome"), project.cache_files) == ({"a": "error"}, [])
    judge.requests.clear()
    judge.reply_first("not JSON", {"terms": "RMA"}, {"terms": ["RMA"]})
    project.gate()
    assert (project.scores("plain_words"), len(judge.requests)) == ({"a": 0.5}, 3)


def test_on_two_workers_with_the_same_cache_keys(polite, judge):
    polite.conftest(POLITE + JARGON.replace("[PLAIN_WORDS]", "[POLITE, PLAIN_WORDS]"))
    polite.settings('metrics = ["polite", "plain_words"]')
    polite.on_two_workers()
    assert (polite.scores("polite"), len(judge.requests)) == (SCORES, 4)
    polite.gate("--rag-cache=replay").assert_outcomes(passed=2, failed=1)


def test_it_can_ask_after_the_claims_and_on_some_rows_only(polite, judge):
    each = '[YesOrNo("Harmless?", answer=c.text) for c in sample.claims if c.context is None]'
    source = POLITE.replace(ASKS, each).replace('needs="answer"', 'needs="claims"')
    polite.conftest(source.replace("sample.result.yes", "all(r.yes for r in sample.results)"))
    polite.golden(row("a"), row("b", answer=f"{GOOD} Parking is free. {RUDE}"))
    polite.gate("--rag-dry-run")
    # Two shared requests for each row, and one for each distinct sentence.
    assert polite.report["usage"]["misses"] == 4 + 3
    polite.gate()
    assert polite.scores("polite") == {"a": 1, "b": 0}
    asked = [blocks(prompt, "answer") for prompt in judge.prompts if blocks(prompt, "check")]
    assert sorted(asked) == [["Parking is free."], [RUDE]]


def test_asking_nothing_gives_no_result(polite, judge):
    polite.conftest(POLITE.replace(ASKS, "None").replace("result.yes", "result is None"))
    polite.gate().assert_outcomes(passed=3)
    assert judge.requests == []


@pytest.mark.parametrize("name", ["verbatim", "local"])
def test_a_judge_without_the_method_gives_a_row_error(polite, name):
    polite.conftest(POLITE + JUDGE)
    result = polite.gate(f"--rag-judge={name}")
    result.assert_outcomes(errors=3)
    result.stdout.fnmatch_lines([f'*The judge {name} cannot answer the task "yes_or_no"*'])


@pytest.mark.parametrize(
    ("decision", "outcomes"),
    [
        ("Decision('fool' not in task.answer)", {"passed": 2, "failed": 1}),
        ("Decision('no')", {"errors": 3}),
        ("True", {"errors": 3}),
    ],
)
def test_an_in_process_judge_with_the_method(polite, decision, outcomes):
    method = f"    def yes_or_no(self, task):\n        return {decision}\n\n    def rule("
    imports = "from pytest_ragquartet import Decision\n"
    polite.conftest(imports + POLITE + JUDGE.replace("    def rule(", method))
    polite.gate("--rag-judge=verbatim").assert_outcomes(**outcomes)


def test_a_judge_without_traits_answers_only_the_core_tasks(polite):
    polite.conftest(POLITE + JUDGE + "\nVerbatimJudge.traits = None")
    polite.settings('judge = "verbatim"')
    polite.golden(invention("a"))
    polite.gate().stdout.fnmatch_lines(['*cannot answer the task "yes_or_no"*'])
    assert polite.scores("faithfulness") == {"a": 0}


@pytest.mark.parametrize(
    ("asks", "message"),
    [
        ("1 / 0", "raised ZeroDivisionError*"),
        ('"Polite?"', "returned a str. Return a YesOrNo*"),
        ('YesOrNo("?", passages=sample.output.contexts)', "returned a YesOrNo with*passages*"),
    ],
)
def test_broken_asks_never_passes_a_row(polite, judge, asks, message):
    polite.conftest(POLITE.replace(ASKS, asks))
    result = polite.gate()
    result.assert_outcomes(errors=3)
    result.stdout.fnmatch_lines([f"*`asks` of the metric polite {message}"])
    assert judge.requests == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    task=FindJargon,\n", "", "both `asks` and `task`"),
        ("task=FindJargon", "task=Jargon", "a subclass of Task"),
        ("@dataclass(frozen=True)\nclass Find", "class Find", "with @dataclass"),
        ("    answer: str", "    sample: str", "no input named"),
        ('"find_jargon"', '"read_answer"', 'Two task classes have the kind "read_answer"'),
        ('"find_jargon"', '"find jargon"', "`kind` is a Python name"),
        ("result_type = Jargon", "", "`result_type` is a class"),
        ('"type": "object"', '"type": dict', "is a JSON object"),
    ],
)
def test_a_badly_declared_task_is_refused(project, old, new, message):
    project.conftest(JARGON.replace(old, new))
    project.golden(row("a"))
    assert_refused(project.gate(), f"*{message}*")


def test_a_new_metric_keeps_the_cache_and_baseline_and_a_new_prompt_changes_only_its_own(
    project, judge
):
    judge.tamper = by_rule
    project.settings('gate = "baseline"')
    project.adopt(invention("a"))
    [before], files = project.baseline, project.cache_files
    project.conftest(JARGON)
    project.gate().assert_outcomes(xfailed=1)
    assert (len(judge.requests), set(files) < set(project.cache_files)) == (3, True)

    project.gate("--rag-update-baseline")
    [after] = project.baseline
    assert after["judge"]["version"] == before["judge"]["version"]
    assert after["judge"]["metrics"].items() > before["judge"]["metrics"].items()
    project.conftest(JARGON.replace("a customer", "a child"))
    project.gate().stdout.fnmatch_lines(["*cannot be compared on plain_words. Scores on labels*"])
    project.settings('gate = "baseline"\nmetrics = ["faithfulness"]')
    project.gate("--rag-cache=replay")
    assert (project.column("outcome"), list(project.checks())) == ({"a": "xfailed"}, ["metrics"])


def test_a_history_with_extra_fields_reaches_the_controller(project):
    project.golden(row("a", history=[{"role": "user", "content": "Hi", "at": 3}]))
    project.on_two_workers().assert_outcomes(passed=1)
    project.gate("--rag-cache=replay").assert_outcomes(passed=1)
