"""Inputs on which other evaluation tools have gone wrong, and that no other test file has."""

import asyncio
import itertools
import json

import pytest
from judge_server import Raw, api_error, message
from project import GOOD, distinct, invention, row

THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "x"}
ONLY_THINKING = Raw(200, {"content": [THINKING], "stop_reason": "max_tokens", "usage": {}})


@pytest.mark.parametrize(
    "reply",
    [
        lambda value: "Sorry, I cannot assess this.",
        lambda value: "In 1998 the rules changed. Rating: 7",
        lambda value: f"Here is my verdict:\n{json.dumps(value)}",
        lambda value: message(json.dumps(value)[:-20], "max_tokens"),
        lambda value: ONLY_THINKING,
        lambda value: {"verdicts": value["verdicts"][:1]},
        lambda value: {"verdicts": [each | {"verdict": "unsure"} for each in value["verdicts"]]},
    ],
)
def test_an_unusable_check_gives_no_score(project, judge, reply):
    judge.tamper = lambda value, _: reply(value) if "verdicts" in value else value
    project.golden(row("a", answer=f"{GOOD} Keep the receipt. Parking is free."))
    project.gate().assert_outcomes(errors=1)
    assert (project.scores("faithfulness"), len(project.cache_files)) == ({"a": None}, 1)


def test_answers_without_substance_are_no_hallucinations_and_no_passes(project, judge):
    judge.always({"explanation": "", "stance": "declined", "relevance": "none", "claims": []})
    answers = ["I could not find that.", "Hello! Happy to help.", "The source does not say."]
    project.golden(*(row(f"r{n}", answer=answer) for n, answer in enumerate(answers)))
    project.gate().assert_outcomes(failed=3)
    assert (project.mean("faithfulness"), project.mean("answer_relevance")) == ((1, 3), (0, 3))


def test_each_of_many_claims_gets_its_verdict(project):
    facts = [f"Shop {letter} opens early." for letter in "abcdefghijklmnopqrstuvwxy"]
    gives = {"answer": " ".join(facts), "contexts": [" ".join(facts[1:])]}
    project.golden(row("a", wanted=None, gives=gives))
    project.gate()
    assert project.scores("faithfulness") == {"a": 24 / 25}


def test_rows_that_the_judge_failed_on_do_not_vanish_from_the_mean(project, judge):
    judge.tamper = lambda value, prompt: value if "What about r00" in prompt else "garbage"
    project.settings('metrics = "answer_relevance"')
    result = project.adopt(*distinct(4))
    result.stdout.fnmatch_lines(["  answer_relevance  1.000 *  scored on 1 of 4"])
    assert (result.ret, project.baseline_file.exists()) == (1, False)


def test_a_rate_limit_on_every_second_call_loses_no_row(project, judge):
    calls = itertools.count()
    judge.tamper = lambda value, _: api_error(429) if next(calls) % 2 else value
    project.golden(*distinct(2))
    project.gate().assert_outcomes(passed=2)


def test_one_failure_in_twenty_can_pass_a_bar_of_nine_in_ten(project):
    project.settings('gate = "suite"\nsuite.pass_rate = 0.9')
    project.adopt(*distinct(20))
    project.golden(*distinct(19), invention("r19"))
    assert project.gate().ret == 0


def test_a_trailing_space_in_a_chunk_is_named_as_the_cause_of_a_miss(project):
    project.golden(row("a", wanted=None, gives={"answer": GOOD, "contexts": [GOOD]}))
    project.gate()
    project.golden(row("a", wanted=None, gives={"answer": GOOD, "contexts": [f"{GOOD} "]}))
    project.gate("--rag-cache=replay").stdout.fnmatch_lines(["*the passages changed*"])


def test_the_right_document_with_the_wrong_passage_misses_its_evidence(project):
    chunk = {"id": "returns#2", "doc_id": "returns", "text": "Keep the receipt."}
    gives = {"answer": chunk["text"], "contexts": [chunk]}
    project.golden(row("by-id", gives=gives), row("by-quote", gives=gives, evidence=[GOOD]))
    project.gate()
    assert project.scores("context_recall") == {"by-id": 1, "by-quote": 0}


def test_a_run_opens_no_socket_of_its_own_and_patches_nothing(project):
    project.golden(row("a"))
    project.gate()
    script = project.write(
        "watch.py",
        """
        import asyncio, sys, pytest

        def state():
            return sys.excepthook, asyncio.run, asyncio.BaseEventLoop.run_until_complete

        reached, before = [], state()
        events = {"socket.connect", "socket.getaddrinfo", "socket.sendto"}
        sys.addaudithook(lambda event, _: event in events and reached.append(event))
        code = pytest.main(["--rag", "-pno:asyncio", "-pno:randomly"])
        print("RESULT", int(code), reached, state() == before)
        """,
    )
    project.pytester.runpython(script).stdout.fnmatch_lines(["RESULT 0 [[][]] True"])


def test_an_async_test_can_ask_for_scores(project):
    project.golden(row("a"))
    project.tests("@pytest.mark.asyncio\nasync def test_it(quartet): assert quartet.faithfulness")
    project.gate(plugins=["asyncio"], subprocess=True).assert_outcomes(passed=1)


def test_an_async_pipeline_works_inside_a_running_loop(project):
    async def notebook_cell():
        return project.gate()

    project.conftest("""
        import asyncio

        async def answer(question, case):
            return await asyncio.sleep(0, case.metadata["gives"])
    """)
    project.golden(row("a"))
    assert asyncio.run(notebook_cell()).ret == 0
