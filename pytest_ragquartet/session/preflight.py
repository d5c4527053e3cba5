"""Faults that show once the tests are collected. They are reported before anything runs."""

from collections.abc import Iterator, Sequence

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.thresholds import idle_among
from pytest_ragquartet.model import Case
from pytest_ragquartet.session.fixtures import PIPELINE
from pytest_ragquartet.session.markers import threshold_markers
from pytest_ragquartet.session.row_test import RowTest
from pytest_ragquartet.session.sets import GoldenSet

_NO_PIPELINE = """\
{name}: there is no pipeline to test. Add this fixture to conftest.py:

    @pytest.fixture(scope="session")
    def rag_pipeline():
        def ask(question):
            chunks = search(question)
            return {{"answer": generate(question, chunks),
                    "contexts": [{{"id": c.id, "text": c.text}} for c in chunks]}}
        return ask

To score the answers and contexts that the rows hold instead, use --rag-pipeline=recorded."""


def check(
    faults: Sequence[str], every_test: Sequence[RowTest], running: Sequence[RowTest]
) -> list[tuple[str, str]]:
    """Raise `SetupError`, or return the marker thresholds that apply to no row, with their set."""
    if faults:
        raise SetupError("\n".join(dict.fromkeys(faults)))
    idle = list(_idle_markers(every_test))
    for test in running:
        if PIPELINE in test.item.fixturenames and PIPELINE not in test.pipeline_fixtures:
            raise SetupError(_NO_PIPELINE.format(name=test.row.golden.name))
    return idle


def _idle_markers(tests: Sequence[RowTest]) -> Iterator[tuple[str, str]]:
    uses: dict[tuple[str, str, float], tuple[GoldenSet, list[Case]]] = {}
    for test in tests:
        golden, case = test.row
        for marker in threshold_markers(test.item, golden):
            if test.owns:
                for name, threshold in marker.thresholds.items():
                    uses.setdefault((marker.where, name, threshold), (golden, []))[1].append(case)
            elif marker.own:
                raise SetupError(
                    f"{marker.where} has no effect: only a test that asks for the quartet fixture "
                    "is held to thresholds. Ask for it, or remove the marker."
                )
    for (where, name, threshold), (golden, cases) in uses.items():
        for message in idle_among(where, {name: threshold}, cases, golden.metrics):
            yield golden.name, message
