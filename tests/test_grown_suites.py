import gc

import pytest
from judge_server import api_error
from project import assert_refused, distinct, invention, miss, row

ROWS = [
    row("a"),
    miss("b"),
    invention("c"),
    row("d", gives=None),
    miss("e", known_bad={"context_recall": "later"}),
]


def test_warnings_as_errors_with_every_plugin(project):
    project.golden(row("a", tags=["billing"]))
    result = project.gate(
        *("-Werror", "--strict-markers", "--strict-config", "--junitxml=junit.xml"),
        "-oasyncio_default_fixture_loop_scope=function",
        plugins=["randomly", "asyncio", "anyio", "xdist"],
        subprocess=True,
    )
    result.assert_outcomes(passed=1, warnings=0)
    assert (result.ret, result.errlines) == (0, [])


def test_a_deprecated_model_works_under_warnings_as_errors(project):
    from anthropic.resources.messages.messages import DEPRECATED_MODELS

    project.golden(row("a"))
    result = project.gate("-Werror", f"--rag-judge={next(iter(DEPRECATED_MODELS))}")
    result.assert_outcomes(passed=1)


def test_workers_give_the_serial_report_and_send_nothing_twice(project, judge):
    project.settings("suite.faithfulness = 0.95")
    project.golden(*ROWS)
    project.tests("def test_shared(answer_relevance): pass")
    serial = project.gate("--rag-cache=off")
    report, requests = project.report, len(judge.requests)
    parallel = project.on_two_workers("--rag-cache=off")
    assert parallel.parseoutcomes() == serial.parseoutcomes()
    assert parallel.ret == 1
    assert project.report == report
    assert len(judge.requests) == 2 * requests


def test_workers_fill_one_cache(project):
    project.golden(row("a"), invention("b"))
    assert project.gate("-nauto", plugins=["xdist"], subprocess=True).ret == 1
    project.gate("--rag-cache=replay").assert_outcomes(passed=1, failed=1)


def test_workers_report_a_missing_pipeline_once(project):
    project.no_conftest()
    project.golden(*ROWS)
    result = project.on_two_workers()
    assert_refused(result, "*there is no pipeline to test*")
    assert result.stderr.str().count("there is no pipeline") == 1


def test_a_crashed_worker_makes_its_row_an_error(project):
    project.conftest("""
        import os

        @pytest.fixture(autouse=True)
        def crash(rag_case):
            if rag_case.id == "b":
                os._exit(1)
    """)
    project.settings('metrics = "context_recall"')
    project.golden(row("a"), row("b"), row("c"))
    assert project.on_two_workers().ret == 1
    assert project.column("outcome") == {"a": "passed", "b": "error", "c": "passed"}


def test_a_pipeline_that_kills_workers_is_pinned_down(project):
    project.conftest("""
        import asyncio, os

        async def answer(question, case):
            await asyncio.sleep(0.01)
            return os._exit(1) if case.id == "r07" else case.metadata["gives"]
    """)
    project.settings('metrics = "context_recall"')
    project.golden(*distinct(20))
    project.on_two_workers()
    outcomes = project.column("outcome")
    assert (len(outcomes), outcomes["r07"]) == (20, "error")
    assert list(outcomes.values()).count("error") <= 3


def test_random_order_gives_the_same_report(project):
    project.golden(*ROWS)
    project.tests("@pytest.mark.rag_rows(ids=['a', 'c'])\ndef test_it(quartet): pass")
    project.gate("--rag-cache=off")
    in_order, calls = project.report, project.calls
    project.gate("--rag-cache=off", "-p", "randomly", "--randomly-seed=3", plugins=["randomly"])
    assert project.report == in_order
    assert project.calls[len(calls) :] != calls


def test_each_row_runs_under_its_own_autouse_fixtures(project):
    project.conftest("""
        import os

        @pytest.fixture(autouse=True)
        def tenant(monkeypatch, rag_case):
            monkeypatch.setenv("TENANT", rag_case.id)

        @pytest.fixture(scope="session")
        def rag_pipeline():
            return lambda question: {"contexts": [{"id": os.environ["TENANT"], "text": ""}]}
    """)
    project.settings('metrics = "context_recall"')
    project.golden(*(row(id, wanted=[id]) for id in "abcde"))
    project.gate().assert_outcomes(passed=5)


@pytest.mark.parametrize("scope", ["function", "session"])
def test_fixtures_cannot_redirect_the_judge(project, judge, tmp_path, scope):
    project.conftest(f"""
        import os

        @pytest.fixture(autouse=True, scope={scope!r})
        def isolate():
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("ANTHROPIC_API_KEY", "the-apps-key")
                patch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-app: 1")
                patch.setenv("ANTHROPIC_BASE_URL", "{judge.url}/the-apps-mock")
                patch.chdir({str(tmp_path)!r})
                yield
                assert os.environ["ANTHROPIC_API_KEY"] == "the-apps-key"
    """)
    project.golden(row("a"))
    project.gate().assert_outcomes(passed=1)
    seen = {(sent["authorization"], sent["x-app"]) for sent in judge.headers}
    assert seen == {("Bearer dummy-key-4711", None)}
    assert set(judge.paths) == {"/v1/messages"}
    assert len(project.cache_files) == 2


def test_a_cp1252_console(project, monkeypatch):
    for name, value in {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0", "LC_ALL": "C"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PYTHONCOERCECLOCALE", "0")
    answer = "\u8fd4\u54c1 \U0001f6b2."
    project.golden(row("a", answer=answer))
    result = project.gate(subprocess=True)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["Hallucination*", "  retriever *", "  answer *u8fd4*"])
    assert project.column("answer") == {"a": answer}


def test_ctrl_c_keeps_what_was_scored(project):
    project.conftest("""
        def pytest_runtest_setup(item):
            if "[b]" in item.name:
                raise KeyboardInterrupt
    """)
    project.golden(row("a"), row("b"))
    assert project.gate(subprocess=True).ret == 2
    assert (project.column("outcome"), project.report["complete"]) == ({"a": "passed"}, False)
    assert len(project.cache_files) == 2


def test_a_frozen_clock_does_not_stop_a_retry(project, judge):
    project.conftest("""
        import freezegun

        @pytest.fixture(autouse=True)
        def frozen():
            with freezegun.freeze_time("2020-01-01"):
                yield
    """)
    project.golden(row("a"))
    judge.reply_first(api_error(500, headers={}))
    project.pytester.runpytest_subprocess("--rag", timeout=60).assert_outcomes(passed=1)


def test_a_rerun_calls_a_failed_pipeline_again(project):
    project.conftest("""
        @pytest.fixture(scope="session")
        def rag_pipeline():
            faults = [TimeoutError()]

            def ask(question, case):
                if faults:
                    raise faults.pop()
                return case.metadata["gives"]

            return ask
    """)
    project.golden(row("a"))
    assert project.gate("--reruns=1", plugins=["rerunfailures"], subprocess=True).ret == 0
    assert (project.column("outcome"), project.column("error")) == ({"a": "passed"}, {"a": None})


def test_the_garbage_collector_is_left_as_it_was(project):
    project.conftest("""
        class Log:
            def __del__(self):
                self.write("finalized")
                self.close()

        LOG, file = Log(), open(CALLS + ".log", "w")
        LOG.cycle, LOG.write, LOG.close = LOG, file.write, file.close
    """)
    project.golden(row("a"))
    project.gate(subprocess=True).assert_outcomes(passed=1)
    assert (project.path / "calls.txt.log").read_text() == "finalized"
    project.conftest()
    project.gate("--rag-cache=off").assert_outcomes(passed=1)
    assert (gc.isenabled(), gc.get_freeze_count() < 1_000) == (True, True)
