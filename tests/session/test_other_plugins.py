import gc
import os

import pytest
from judge_server import api_error
from project import MIXED_ROWS, TESTS_FIRST, assert_refused, distinct, row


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


def test_random_order_gives_the_same_report(project):
    project.golden(*MIXED_ROWS)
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


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(("flags", "marker"), [(["--forked"], ""), ([], "@pytest.mark.forked\n")])
def test_forking_is_refused_at_once(project, flags, marker):
    project.golden(row("a"))
    project.tests(f"{marker}def test_it(quartet): pass")
    result = project.gate(*flags, plugins=["pytest_forked"])
    assert_refused(result, "*Run the gate without --forked*")


def test_a_frozen_clock_stops_neither_a_sleep_nor_the_time_out(project):
    project.conftest("""
        import asyncio, freezegun

        @pytest.fixture(autouse=True, scope="session")
        def frozen():
            with freezegun.freeze_time("2020-01-01"):
                yield

        async def answer(question, case):
            await asyncio.sleep(600 if case.id == "b" else 0.001)
            return case.metadata["gives"]
    """)
    project.settings('pipeline_timeout = 1\nmetrics = "context_recall"')
    project.golden(row("a"), row("b"))
    result = project.pytester.runpytest_subprocess("--rag", timeout=60)
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["golden.jsonl:2: The pipeline gave no answer in 1 s."])


def test_pytest_recording_keeps_only_rows_with_a_cassette_serial(project, judge):
    project.golden(*distinct(4))
    project.conftest(TESTS_FIRST)
    project.tests("@pytest.mark.vcr\ndef test_it(quartet): pass")
    result = project.gate("--rag-cache=off", plugins=["recording"], subprocess=True)
    result.stdout.fnmatch_lines(["Rows ran one at a time, because * markers: vcr."])
    assert judge.peak == 1
    project.tests("def test_it(quartet): pass")
    judge.hold_until(peak=4)
    project.gate(plugins=["recording"]).assert_outcomes(passed=4)
