"""A Python pipeline that returns a generator."""

import pytest
from project import GOOD, PAGES, row

HELPERS = f"""
import asyncio, itertools, time
from types import SimpleNamespace
from pytest_ragquartet import RagOutput

CHUNKS = [{{"id": "returns", "text": {PAGES["returns"]!r}}}]
PIECES = ["Returns", " take ", "30", " days."]

def words(found, then=lambda: None):
    yield from PIECES
    then()
    found += CHUNKS

async def async_words(found, pause=0):
    for piece in words(found):
        await asyncio.sleep(pause)
        yield piece

def beside(generator, *more, make=dict):
    found = []
    return make(answer=generator(found, *more), contexts=found)

async def later(question):
    return beside(words)

async def later_async(question):
    return beside(async_words)

async def whole(question):
    yield {{"contexts": CHUNKS}}
    async for piece in async_words([]):
        yield piece

async def failing(question):
    yield "Returns"
    raise OSError("gone")

def yielding(*items):
    return lambda question: (item for item in items)
"""


def gate(project, pipeline, settings=""):
    project.conftest(f"{HELPERS}\nrag_pipeline = pytest.fixture(lambda: {pipeline})")
    project.settings(settings)
    project.golden(row("a"))
    return project.gate()


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    "pipeline",
    [
        "lambda question: beside(words)",
        "lambda question: beside(async_words)",
        "lambda question: beside(words, make=RagOutput)",
        "later",
        "later_async",
        "whole",
        "yielding(*PIECES, None, {'contexts': CHUNKS})",
        "yielding(*PIECES, RagOutput(''.join(PIECES), CHUNKS))",
        "yielding(*itertools.accumulate(PIECES), {'contexts': CHUNKS})",
        "yielding({'context': CHUNKS}, *(SimpleNamespace(content=p) for p in PIECES))",
    ],
)
def test_a_generator_is_read_to_its_end(project, pipeline, workers):
    gate(project, pipeline, f"pipeline_workers = {workers}").assert_outcomes(passed=1)
    assert project.column("answer") == {"a": GOOD}
    assert [chunk["id"] for chunk in project.column("contexts")["a"]] == ["returns"]


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("lambda question: beside(words, lambda: 1 / 0)", "raised ZeroDivisionError"),
        ("failing", "raised OSError: gone"),
        ("yielding(*PIECES)", 'generator gave no "contexts".\nYield each'),
        ("yielding(b'Returns')", "not a string: a value of type bytes"),
        ("yielding('a', {'error': 'no model'})", "reported an error in event 2"),
        ("lambda question: dict(answer=iter([{'t': 'a'}]), contexts=[])", "no text, in a dict"),
    ],
)
def test_a_fault_in_a_generator_is_the_rows_error(project, pipeline, message):
    gate(project, pipeline).assert_outcomes(errors=1)
    assert message in project.column("error")["a"]


@pytest.mark.parametrize("generator", ["words, lambda: time.sleep(9)", "async_words, 9"])
def test_the_time_out_covers_the_generator(project, generator):
    pipeline = f"lambda question: beside({generator})"
    gate(project, pipeline, "pipeline_timeout = 0.05").assert_outcomes(errors=1)
    assert "no answer in 0.05 s" in project.column("error")["a"]
