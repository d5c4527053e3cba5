"""A pipeline gets the verdicts that it would get with one call at a time."""

import asyncio
import random
import threading
import time
from collections import Counter

import pytest
from judge_server import Raw
from project import GOOD, distinct, miss, row
from rag_service import RagService

from pytest_ragquartet import evaluate

RECALL = 'metrics = "context_recall"'
FOUR_AT_ONCE = """
    import asyncio
    inside = []

    async def model(prompt):
        if len(inside) >= 4:
            raise RuntimeError(f"too many requests for {prompt}")
        inside.append(prompt)
        await asyncio.sleep(0.01)
        inside.remove(prompt)
        return "Returns take 30 days."

    @pytest.fixture(scope="session")
    def rag_pipeline(rag_record):
        generate = %s

        async def ask(question, case):
            return case.metadata["gives"] | {"answer": await generate(question)}

        return ask
"""
LAST_DOCS = """
    import asyncio, time

    class Assistant:
        %s def ask(self, question, case):
            self.last_docs = case.metadata["gives"]["contexts"]
            %s.sleep(0.02)
            return {"answer": "x", "contexts": [dict(each) for each in self.last_docs]}

    answer = Assistant().ask
"""
ASYNC_LAST_DOCS = LAST_DOCS % ("async", "await asyncio")
# The bad rows come first, so that a later row's contexts would make them pass.
OWN_PAGES = [
    miss("bad"),
    *(row(f"r{n}", got=["returns", f"p{n}"], wanted=[f"p{n}"]) for n in range(19)),
]


def not_passed(run):
    return {each.id for each in run.rows if each.outcome != "passed"}


def run(rows, ask, **settings):
    return evaluate(rows, ask, metrics=["context_recall"], **settings)


@pytest.mark.parametrize("count", [5, 20])
@pytest.mark.parametrize("generate", ["model", "rag_record(model, depends_on=[])"])
def test_a_model_that_takes_four_calls_gives_no_errors(project, count, generate):
    project.conftest(FOUR_AT_ONCE % generate)
    project.settings(RECALL)
    project.golden(*distinct(count))
    result = project.gate()
    result.assert_outcomes(passed=count)
    result.stdout.fnmatch_lines(["Calls of the pipeline * because they failed when too many ran*"])


@pytest.mark.parametrize(
    ("code", "table", "gate"),
    [
        (ASYNC_LAST_DOCS, "", "gate"),
        (ASYNC_LAST_DOCS, "", "on_two_workers"),
        (
            (LAST_DOCS % ("", "time")).replace("  def ask", " def ask"),
            "pipeline_workers = 4",
            "gate",
        ),
    ],
    ids=["async", "xdist", "threads"],
)
def test_shared_state_gives_the_serial_verdicts(project, code, table, gate):
    project.conftest(code)
    project.settings(f"{RECALL}\n{table}")
    project.golden(*OWN_PAGES)
    result = getattr(project, gate)()
    result.assert_outcomes(passed=19, failed=1)
    assert project.column("outcome")["bad"] == "failed"
    result.stdout.fnmatch_lines(["Calls of the pipeline ran one at a time, because its results*"])


@pytest.mark.parametrize("good", [distinct(19), [row(f"r{n}") for n in range(19)]])
@pytest.mark.parametrize("place", [0, 7, 15, 18])
def test_shared_state_does_not_turn_a_bad_row_green(project, good, place):
    state = {}

    async def ask(question, case):
        state["docs"] = case.metadata["gives"]["contexts"]
        await asyncio.sleep(0.002)
        return {"contexts": state["docs"]}

    result = run([*good[:place], miss("bad"), *good[place:]], ask)
    assert not_passed(result) == {"bad"}
    assert "ran one at a time" in str(result)


def test_an_answer_that_is_made_from_shared_state(project):
    state = {}

    async def ask(question, case):
        state["question"] = question
        await asyncio.sleep(0.002)
        return case.metadata["gives"] | {"answer": state["question"]}

    assert all(each.output.answer == each.case.question for each in run(distinct(20), ask).rows)


@pytest.mark.parametrize("limit", [1, 4])
def test_workers_that_share_a_service_with_a_limit(project, limit):
    service, places = RagService(), threading.Semaphore(limit)
    healthy = service.reply

    def reply(request):
        if not places.acquire(blocking=False):
            return Raw(500, "busy")
        time.sleep(0.02)
        places.release()
        return healthy

    service.reply = reply
    project.settings(RECALL)
    project.golden(*distinct(30))
    try:
        project.on_two_workers(f"--rag-pipeline={service.url}").assert_outcomes(passed=30)
    finally:
        service.stop()


@pytest.mark.parametrize(
    ("varies", "extra_calls"), [(None, 3), ("answer", 4), ("contexts", 5), ("nothing", 3)]
)
def test_a_healthy_pipeline_keeps_its_overlap_for_a_few_more_calls(project, varies, extra_calls):
    calls, inside = [], set()

    async def ask(question, case):
        inside.add(case.id)
        calls.append(len(inside))
        own = {
            "answer": {"answer": f"{GOOD} {len(calls)}"},
            "contexts": {"contexts": [{"id": "returns", "text": str(len(calls))}]},
            "nothing": row("a")["gives"],
        }
        await asyncio.sleep(0.002)
        inside.remove(case.id)
        return case.metadata["gives"] | own.get(varies, {})

    result = run(distinct(100), ask)
    assert result.passed
    assert len(calls) <= 100 + extra_calls
    assert max(calls[-30:]) == 16
    assert "Calls of the pipeline" not in str(result)


@pytest.mark.parametrize("fault", ["raises", "times out", "retrieves"])
@pytest.mark.parametrize("odds", [0.1, 0.5, "once", "each row once"])
def test_a_flaky_pipeline_gets_no_second_chance(project, fault, odds):
    calls, failed_first, dice = Counter(), set(), random.Random(1)

    async def ask(question, case):
        calls[case.id] += 1
        is_first = calls[case.id] == 1
        scripted = {"once": is_first and case.id == "r00", "each row once": is_first}
        fails = scripted[odds] if odds in scripted else dice.random() < odds
        if fails and is_first:
            failed_first.add(case.id)
        await asyncio.sleep(0.001)
        if fails and fault != "retrieves":
            raise RuntimeError if fault == "raises" else TimeoutError
        return miss("m")["gives"] if fails else case.metadata["gives"]

    assert not_passed(run(distinct(40), ask)) == failed_first != set()
