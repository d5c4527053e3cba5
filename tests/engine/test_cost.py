import pytest
from judge_server import message
from project import distinct, row

# The server reports 100 tokens in and 10 out, and Haiku 4.5 costs $1 and $5 a million.
REPLY_COST = 0.00015


def test_the_summary_shows_tokens_and_dollars(project):
    project.golden(*distinct(10))
    project.gate().stdout.fnmatch_lines(["*20 requests*; 2,000 tokens in, 200 out; cost $0.0030"])
    assert project.report["usage"]["cost"] == pytest.approx(20 * REPLY_COST)
    project.gate()
    assert project.report["usage"]["cost"] == 0


def test_a_bad_reply_is_paid_for_too(project, judge):
    project.golden(row("a"))
    judge.reply_first("garbage")
    project.gate()
    assert project.report["usage"]["cost"] == pytest.approx(3 * REPLY_COST)


def test_an_unknown_price_is_unknown_and_the_budget_still_holds(project, judge):
    project.golden(row("a"))
    result = project.gate("--rag-judge=claude-unlisted", "--rag-budget=0.01")
    result.stdout.fnmatch_lines(["*The budget of $0.01 does not cover*"])
    assert judge.requests == []
    result = project.gate("--rag-judge=claude-unlisted")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*cost unknown", "*budget counted $0.0030: $10 for a million*"])
    assert project.report["usage"]["cost"] is None


def test_replies_of_unknown_price_use_up_the_budget(project, judge):
    project.golden(row("a"))
    long = message("garbage")
    long.body["usage"]["output_tokens"] = 4000
    judge.always(long)
    result = project.gate("--rag-judge=claude-unlisted", "--rag-budget=0.41")
    result.stdout.fnmatch_lines(["*The budget of $0.41 does not cover*"])
    assert len(judge.requests) == 2


@pytest.mark.parametrize("workers", [False, True])
def test_the_budget_holds_even_if_every_reply_is_as_long_as_it_may_be(project, judge, workers):
    project.golden(*distinct(20))
    billed = []

    def longest(value, prompt):
        [request] = [each for each in judge.requests if each["messages"][0]["content"] == prompt]
        usage = {
            "input_tokens": len(request["system"] + prompt),
            "output_tokens": request["max_tokens"],
        }
        billed.append((usage["input_tokens"] + 5 * usage["output_tokens"]) / 1e6)
        reply = message(value)
        reply.body["usage"] = usage
        return reply

    judge.tamper = longest
    result = (project.on_two_workers if workers else project.gate)("--rag-budget=0.25")
    assert 0.24 < sum(billed) <= 0.25
    assert project.report["usage"]["cost"] == pytest.approx(sum(billed))
    outcomes = list(project.column("outcome").values())
    assert (len(outcomes), set(outcomes), result.ret) == (20, {"passed", "error"}, 1)
    result.stdout.fnmatch_lines(["*The budget of $0.25 does not cover judging this row."])

    judge.tamper = lambda value, prompt: value
    project.gate().assert_outcomes(passed=20)
    assert len(judge.requests) == 40


def test_a_small_budget_is_spent_on_whole_rows(project):
    project.golden(*distinct(5))
    project.gate("--rag-budget=0.01").assert_outcomes(passed=5)


def test_a_budget_of_zero_scores_what_is_cached(project, judge):
    project.golden(row("cached"))
    project.gate()
    project.golden(row("new"), row("cached"))
    project.settings("budget = 0")
    project.gate()
    assert project.column("outcome") == {"new": "error", "cached": "passed"}
    assert len(judge.requests) == 2


@pytest.mark.parametrize("workers", [False, True])
def test_a_dry_run_counts_what_a_real_run_sends(project, judge, monkeypatch, workers):
    first, second, *rest = distinct(5)
    project.golden(first, second)
    project.gate()
    judge.requests.clear()
    project.golden(first, second | {"gives": row("x", got=["returns", "y"])["gives"]}, *rest)
    project.settings("suite.faithfulness = 1")
    stored = project.cache_files

    with monkeypatch.context() as patch:
        patch.delenv("ANTHROPIC_API_KEY")
        result = (project.on_two_workers if workers else project.gate)("--rag-dry-run")
    result.assert_outcomes(skipped=5)
    result.stdout.fnmatch_lines(
        [
            "  dry run: this calls the pipeline*",
            "Dry run of 5 rows: nothing was checked.",
            "judge claude-haiku-4-5: 7 misses, 3 cache hits; estimated cost $0.0*",
        ]
    )
    assert (result.ret, judge.requests, project.cache_files) == (0, [], stored)
    assert (project.report["dry_run"], project.report["complete"]) == (True, False)
    assert 0.002 < project.report["usage"]["estimated_cost"] < 0.02
    project.gate()
    assert len(judge.requests) == 7


def test_a_dry_run_does_not_hide_a_broken_pipeline(project):
    project.golden(row("a", gives=None))
    project.gate("--rag-dry-run").assert_outcomes(errors=1)


def test_a_row_that_the_budget_cannot_cover_leaves_room_for_smaller_ones(project):
    project.golden(row("huge", question="Why? " * 20_000), row("small"))
    project.gate("--rag-budget=0.05")
    assert project.column("outcome") == {"huge": "error", "small": "passed"}
