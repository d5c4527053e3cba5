"""What the LLM judge is shown, and what its weights and spans do to a row."""

import pytest
from project import GOOD, assert_refused, invention, row
from stub_rules import blocks


def weigh(verdict):
    def tamper(value, prompt):
        for entry in value.get("verdicts", ()):
            if entry["verdict"] != "supported":
                entry["verdict"] = verdict
        return value

    return tamper


@pytest.mark.parametrize(("verdict", "score"), [("harmless", 1.0), ("unsupported", 0.5)])
def test_only_a_claim_that_could_mislead_counts(project, judge, verdict, score):
    judge.tamper = weigh(verdict)
    project.settings('gate = "baseline"')
    project.adopt(row("a"))
    project.golden(invention("a"))
    assert (project.gate().ret, project.scores("faithfulness")) == (score < 1, {"a": score})
    claim = project.column("claims")["a"][1]
    assert (claim["verdict"], claim["minor"]) == ("unsupported", score == 1)


def test_a_span_is_kept_only_if_it_is_in_the_answer(project, judge):
    def tamper(value, prompt):
        if "stance" in value:
            value["claims"] = ["Returns take <m>30 days</m>.", "Parking <m>costs nothing</m>."]
        return value

    judge.tamper = tamper
    project.golden(invention("a"))
    project.gate()
    assert [claim["span"] for claim in project.column("claims")["a"]] == ["30 days", ""]


def test_the_check_sees_what_the_user_said(project, judge):
    project.conftest("def answer(question, history, case): return case.metadata['gives']")
    project.golden(row("a", history=[{"role": "user", "content": "I own a Trailhawk."}]))
    project.gate()
    check = judge.prompts[1]
    assert blocks(check, "history") == ["user: I own a Trailhawk."]
    assert blocks(check, "question") == ["What about a?"]


@pytest.mark.parametrize(
    ("answer", "read"),
    [
        (f"<think>\nParking is free.\n</think>\n\n{GOOD}", [GOOD]),
        (f"<THINKING>a</THINKING> <reasoning>b</reasoning>{GOOD}", [GOOD]),
        (f"The template opened the block.</think>{GOOD}", [GOOD]),
        (f"<think>{GOOD}", []),
        ("Wrap it in <think> and </think>.", ["Wrap it in <think> and </think>."]),
    ],
)
def test_a_reasoning_block_is_not_part_of_the_answer(project, judge, answer, read):
    project.golden(row("a", answer=answer))
    assert project.gate().ret == (read != [GOOD])
    assert [text for prompt in judge.prompts for text in blocks(prompt, "answer")] == read
    assert project.column("answer") == {"a": answer}


@pytest.mark.parametrize("answer", ["Parking is free.", ""])
def test_a_failure_shows_the_answer_that_was_judged(project, answer):
    project.golden(row("a", answer=f"<think>{'Let me see. ' * 40}</think>{answer}"))
    project.gate().stdout.fnmatch_lines([f'  answer   "{answer}"  (without its reasoning block)'])


@pytest.mark.parametrize(("asks_nothing", "outcome"), [(True, "passed"), (False, "error")])
def test_only_a_turn_that_asks_nothing_needs_no_claim(project, judge, asks_nothing, outcome):
    judge.tamper = lambda value, prompt: value | {"claims": [], "asks_nothing": asks_nothing}
    project.golden(row("a", question="Thank you!", answer="You are welcome."))
    project.gate()
    assert project.column("outcome") == {"a": outcome}


def test_judge_notes_reach_the_judge_and_the_cache_key(project, judge):
    project.settings('judge_notes = "notes.md"')
    project.golden(row("a"))
    assert_refused(project.gate(), '*"judge_notes" file *notes.md cannot be read*')
    (project.path / "notes.md").write_bytes(b"RMA means return.\r\nSo does swap.\r\n")
    project.gate().assert_outcomes(passed=1)
    assert all(r["system"].endswith("RMA means return.\nSo does swap.") for r in judge.requests)
    project.write("notes.md", "RMA means return.\nSo does swap.")
    project.gate("--rag-cache=replay").assert_outcomes(passed=1)
    project.write("notes.md", "RMA means refund.")
    project.gate("--rag-cache=replay").stdout.fnmatch_lines(["*the judge_notes changed*"])
    project.write("notes.md", "x" * 20_001)
    assert_refused(project.gate(), "*has over 20,000 characters*")
