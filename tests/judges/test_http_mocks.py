"""The mocks of a user's test do not see the judge's requests."""

import pytest
from project import TESTS_FIRST, distinct, invention, row

MOCKS = {
    "sdk": "patch('anthropic.AsyncAnthropic.post', side_effect=AssertionError)",
    "sdk-class": "patch('anthropic.AsyncAnthropic', side_effect=AssertionError)",
    "client": "patch('httpx2.AsyncClient.send', side_effect=AssertionError)",
    "transport": "patch('httpx2.AsyncHTTPTransport.handle_async_request', None)",
    "pool": "patch('httpcore2.AsyncConnectionPool.handle_async_request', None)",
    "respx": "respx.mock(assert_all_called=False)",
}


def test_a_cassette_neither_holds_nor_answers_the_judges_requests(project, judge):
    project.conftest(TESTS_FIRST)
    project.tests("@pytest.mark.vcr\ndef test_it(quartet): pass")
    project.golden(row("a"))
    how = {"plugins": ["recording"], "subprocess": True}
    project.gate("--record-mode=once", **how).assert_outcomes(passed=2)
    project.golden(invention("a"))
    project.gate(**how)
    assert (project.scores("faithfulness"), len(judge.requests)) == ({"a": 0.5}, 4)
    assert list(project.path.glob("cassettes/**/*.yaml")) == []


@pytest.mark.parametrize("first_mocked", ["r00", "r01"], ids=["before-start", "after-start"])
def test_patches_do_not_reach_the_judge(project, judge, first_mocked):
    project.conftest(f"""
        import contextlib, respx
        from unittest.mock import patch

        @pytest.fixture(autouse=True)
        def mocks(rag_case):
            with contextlib.ExitStack() as stack:
                if rag_case.id >= {first_mocked!r}:
                    for mock in [{", ".join(MOCKS.values())}]:
                        stack.enter_context(mock)
                yield
    """)
    project.golden(*distinct(2))
    project.gate(subprocess=True).assert_outcomes(passed=2)
    assert len(judge.requests) == 4
