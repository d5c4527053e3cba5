"""Overlap is shown by servers and pipelines that wait for company, not by the clock."""

import signal
import time

import pytest
from project import distinct, invention, miss, row

from pytest_ragquartet.pipelines import time_limits
from pytest_ragquartet.pipelines.overlap_check import OverlapCheck
from pytest_ragquartet.session.runtest import prefetch

SESSION_FIXTURE = """
    @pytest.fixture(scope="session")
    def rag_pipeline():
        return ask
"""


def test_judge_requests_overlap_up_to_the_ceiling(project, judge):
    project.settings("concurrency = 5")
    project.golden(*distinct(20))
    judge.hold_until(peak=5)
    project.gate().assert_outcomes(passed=20)
    assert (judge.peak, len(judge.requests)) == (5, 40)
    assert project.calls == [each["id"] for each in distinct(20)]


def test_sixteen_go_out_until_the_first_reply_and_then_more(project, judge):
    project.golden(*distinct(40))
    seen = []

    def reply(value, prompt):
        if "about r00?" in prompt:
            judge.wait_until(lambda: judge.peak >= 16)
            judge.wait_until(lambda: judge.peak > 16, timeout=0.3)
            seen.append(judge.peak)
        else:
            judge.wait_until(lambda: judge.peak >= 40)
        return value

    judge.tamper = reply
    project.gate().assert_outcomes(passed=40)
    assert (seen[0], judge.peak) == (16, 40)


@pytest.mark.parametrize(
    ("table", "code"),
    [
        (
            "",
            """
    import asyncio
    together, seen = asyncio.Barrier(4), set()

    async def ask(question, case):
        if case.id not in seen:
            seen.add(case.id)
            await asyncio.wait_for(together.wait(), 20)
        return case.metadata["gives"]
    """,
        ),
        (
            "pipeline_workers = 4",
            """
    import threading
    together, inside = threading.Barrier(4, timeout=20), threading.Semaphore(4)
    seen = set()

    def ask(question, case):
        assert inside.acquire(blocking=False)
        if case.id not in seen:
            seen.add(case.id)
            together.wait()
        inside.release()
        return case.metadata["gives"]
    """,
        ),
    ],
    ids=["async", "threads"],
)
def test_pipeline_calls_overlap(project, table, code):
    project.conftest(code + SESSION_FIXTURE)
    project.settings(table)
    project.golden(*distinct(12))
    project.gate("-Werror").assert_outcomes(passed=12)


def test_a_sync_pipeline_stays_on_its_thread_by_default(project, judge):
    project.conftest(f"""
    import sqlite3
    database = sqlite3.connect(":memory:")

    def ask(question, case):
        database.execute("select 1")
        return case.metadata["gives"]
    {SESSION_FIXTURE}""")
    project.golden(*distinct(6))
    judge.hold_until(peak=6)
    project.gate().assert_outcomes(passed=6)


@pytest.mark.parametrize(
    ("table", "define"), [("", "def"), ("pipeline_workers = 4", "def"), ("", "async def")]
)
def test_the_report_is_the_serial_one(project, table, define):
    project.conftest(f"""
    {define} ask(question, case):
        if case.id == "raises":
            raise KeyError("index")
        if case.id == "skips":
            pytest.skip("not today")
        return case.metadata["gives"]
    {SESSION_FIXTURE}""")
    others = [row("raises"), row("skips"), miss("m"), invention("i"), row("shapeless", gives=1)]
    project.golden(*distinct(3), *others, row("last"))
    project.settings("concurrency = 1")
    project.gate("--rag-cache=off").assert_outcomes(passed=4, errors=3, failed=2)
    serial = project.report
    project.settings(table)
    project.gate("--rag-cache=off")
    assert project.report == serial


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        (
            "@pytest.fixture(autouse=True)\ndef tenant(rag_case): STATE.append(rag_case.id)",
            "these fixtures are function-scoped: tenant.",
        ),
        (
            "@pytest.fixture(autouse=True, scope='class')\ndef tenant(request):\n"
            "    STATE.append(request.node.name[9:-1])",
            "these fixtures are function-scoped: tenant.",
        ),
        (
            "def pytest_runtest_setup(item): STATE.append(item.name[9:-1])",
            "conftest.py has a pytest_runtest_setup hook.",
        ),
    ],
    ids=["fixture", "class-fixture", "hook"],
)
def test_set_up_for_each_row_keeps_the_run_serial(project, judge, code, advice):
    project.conftest(
        f"STATE = []\n{code}\n"
        "def answer(question, case):\n"
        "    assert STATE[-1] == case.id\n"
        "    return case.metadata['gives']\n"
    )
    project.golden(*distinct(4))
    result = project.gate()
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines([f"Rows ran one at a time, because {advice}*"])
    assert judge.peak == 1
    project.gate().stdout.no_fnmatch_line("Rows ran*")


def test_recorded_rows_overlap_whatever_the_fixtures(project, judge):
    project.conftest("@pytest.fixture(autouse=True)\ndef each(): pass")
    project.golden(*(each | each["gives"] for each in distinct(4)))
    judge.hold_until(peak=4)
    project.gate("--rag-pipeline=recorded").assert_outcomes(passed=4)


def test_a_slow_sync_pipeline_is_told_how_to_overlap(project, monkeypatch):
    project.golden(row("a"))
    project.gate().stdout.no_fnmatch_line("*pipeline_workers*")
    monkeypatch.setattr(prefetch, "SLOW_SECONDS", 0)
    project.gate().stdout.fnmatch_lines(['*make it async or*set "pipeline_workers".'])


def test_variants_and_modules_keep_their_own_fixtures(project):
    project.conftest("""
        STATE = {}

        @pytest.fixture(scope="session", params=["returns", "shipping"])
        def rag_pipeline(request):
            STATE["page"] = request.param
            return lambda _: {"answer": "x.", "contexts": [{"id": STATE["page"], "text": "x."}]}
    """)
    project.golden(*distinct(3))
    project.gate()
    outcomes = {(row["variant"], row["outcome"]) for row in project.report["rows"]}
    assert outcomes == {("returns", "passed"), ("shipping", "failed")}


def test_skipped_and_deselected_rows_cost_nothing(project, judge):
    project.conftest("""
        def pytest_collection_modifyitems(items):
            items[1].add_marker(pytest.mark.skip)
            items[4].add_marker(pytest.mark.skipif(True, reason="no"))
    """)
    project.golden(*distinct(5))
    project.gate("-k", "not r02").assert_outcomes(passed=2, errors=2)
    assert (project.calls, len(judge.requests)) == (["r00", "r03"], 4)


def test_exit_first_wastes_one_window_and_keeps_what_it_paid_for(project, judge):
    project.settings("concurrency = 4")
    project.golden(invention("a"), *distinct(30))
    judge.tamper = lambda value, prompt: time.sleep(0.02) or value
    project.gate("-x").assert_outcomes(failed=1)
    assert len(project.calls) <= 4
    assert len(judge.requests) == len(project.cache_files) == project.report["usage"]["requests"]


@pytest.mark.parametrize("ending", ["return {}", "raise KeyboardInterrupt"])
def test_calls_under_way_end_before_their_fixture_does(project, ending):
    project.conftest(f"""
        import asyncio
        from pytest_ragquartet.pipelines import caller

        caller._PATIENCE = 0

        @pytest.fixture(scope="session")
        def rag_pipeline():
            under_way = set()

            async def ask(question, case):
                if case.id == "r00":
                    await asyncio.sleep(0.05)
                    {ending}
                under_way.add(case.id)
                try:
                    await asyncio.sleep(600)
                finally:
                    under_way.remove(case.id)

            yield ask
            with open(CALLS, "w") as log:
                print("left", len(under_way), file=log)
    """)
    project.golden(*distinct(6))
    result = project.gate("-x", "-Werror", subprocess=True)
    assert (project.calls, result.errlines) == (["left", "0"], [])


def test_starting_the_judge_does_not_change_a_running_pipelines_environment(project):
    project.conftest("""
        import os, time

        @pytest.fixture(scope="session")
        def rag_pipeline():
            def ask(question, case):
                for _ in range(0 if case.id == "r00" else 300):
                    assert os.environ["APP_KEY"] == "mine"
                    time.sleep(0.001)
                return case.metadata["gives"]

            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("APP_KEY", "mine")
                yield ask
    """)
    project.settings("pipeline_workers = 3")
    project.golden(*distinct(3))
    project.gate(subprocess=True).assert_outcomes(passed=3)


def test_a_hook_of_the_projects_own_plugin_keeps_the_run_serial(project, judge):
    project.write("tenant.py", "def pytest_runtest_setup(item): pass")
    project.conftest('pytest_plugins = ["tenant"]')
    project.golden(*distinct(3))
    project.gate().stdout.fnmatch_lines(["*because tenant.py has a pytest_runtest_setup hook*"])
    assert judge.peak == 1


@pytest.mark.parametrize(
    ("call", "body"),
    [
        ("CLOCK[0] += 200; await asyncio.sleep(0); await asyncio.sleep(0)", "pass"),
        (
            "while case.id != 'r00' and not CLOCK[0]: await asyncio.sleep(0)\n"
            "            for _ in range(5): await asyncio.sleep(0)",
            "CLOCK[0] += 400",
        ),
    ],
    ids=["calls-block-each-other", "a-body-blocks-the-loop"],
)
def test_overlap_alone_never_times_a_call_out(project, monkeypatch, call, body):
    """Time passes only where the code says so."""
    clock = [0]
    monkeypatch.setattr(time_limits, "real_time", lambda: clock[0])
    monkeypatch.setattr(time_limits, "CLOCK", clock, raising=False)
    # Otherwise the first row would wait for the others.
    monkeypatch.setattr(OverlapCheck, "must_check", lambda *_: False)
    imports = "from pytest_ragquartet.pipelines.time_limits import CLOCK"
    project.conftest(f"""
        import asyncio
        {imports}

        async def answer(question, case):
            print(case.id, file=LOG, flush=True)
            {call}
            return case.metadata["gives"]

        LOG = open(CALLS, "w")

        def pytest_unconfigure():
            LOG.close()
    """)
    project.tests(f"{imports}\ndef test_it(quartet): {body}")
    project.settings('metrics = "context_recall"')
    project.golden(*distinct(6))
    project.gate().assert_outcomes(passed=6)
    assert len(project.calls) > 6


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX signals")
def test_early_calls_do_not_run_on_the_current_tests_timer(project, judge):
    project.conftest("""
        import signal
        timers = []

        def answer(question, case):
            left, _ = signal.getitimer(signal.ITIMER_REAL)
            timers.append((signal.getsignal(signal.SIGALRM), left))
            return case.metadata["gives"]

        @pytest.fixture(scope="session", autouse=True)
        def timer_like_pytest_timeouts():
            signal.setitimer(signal.ITIMER_REAL, 100)
            yield
            assert signal.setitimer(signal.ITIMER_REAL, 0)[0] > 0
            assert [handler == signal.SIG_DFL for handler, _ in timers] == [True] + [False] * 3
            assert all(0 < left <= 100 for _, left in timers)
    """)
    project.golden(*distinct(4))
    judge.hold_until(peak=4)
    project.gate().assert_outcomes(passed=4)
