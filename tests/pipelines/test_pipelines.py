import asyncio

import pytest
from project import GOOD, assert_refused, row

OUTPUT = f'{{"answer": {GOOD!r}, "contexts": [{{"id": "returns", "text": {GOOD!r}}}]}}'


def pipeline(project, code, fixture="ask"):
    project.tests(code, "app.py")
    project.write(
        "conftest.py",
        f"""
        import pytest, app
        app.OUTPUT = {OUTPUT}

        @pytest.fixture(scope="session")
        def rag_pipeline():
            return app.{fixture}
        """,
    )
    project.golden(row("a"), row("b"))


@pytest.mark.parametrize(
    "code",
    [
        "def ask(question): return OUTPUT",
        "def ask(question, k=3, **options):\n assert not options\n return OUTPUT",
        "async def ask(question): return OUTPUT",
        "import asyncio\nask = lambda question: asyncio.sleep(0, OUTPUT)",
        "import asyncio\ndef ask(question): return asyncio.run(asyncio.sleep(0, OUTPUT))",
        "class Bot:\n async def __call__(self, question): return OUTPUT\nask = Bot()",
        """
        from pytest_ragquartet import Context, RagOutput
        def ask(question):
            return RagOutput(OUTPUT["answer"], [Context(id="returns", text=OUTPUT["answer"])])
        """,
        """
        import asyncio, sqlite3
        database, loops = sqlite3.connect(":memory:"), set()
        async def ask(question):
            database.execute("select 1")
            loops.add(asyncio.get_running_loop())
            assert len(loops) == 1
            return OUTPUT
        """,
    ],
)
def test_kinds_of_pipeline(project, code):
    pipeline(project, code)
    project.gate().assert_outcomes(passed=2)


@pytest.mark.parametrize("hand_over", ["return", "yield"])
@pytest.mark.parametrize(
    ("plugin", "decorator"),
    [("asyncio", "pytest_asyncio.fixture(scope='session')"), ("anyio", "pytest.fixture")],
)
def test_an_async_pipeline_runs_on_the_loop_that_made_it(project, plugin, decorator, hand_over):
    project.write(
        "conftest.py",
        f"""
        import asyncio, pytest, pytest_asyncio

        @pytest.fixture(scope="session")
        def anyio_backend():
            return "asyncio"

        @{decorator}
        async def client_loop(anyio_backend):
            {hand_over} asyncio.get_running_loop()

        @pytest.fixture
        def rag_pipeline(client_loop):
            async def ask(question):
                assert asyncio.get_running_loop() is client_loop
                return {OUTPUT}
            return ask
        """,
    )
    project.golden(row("a"), row("b"))
    project.tests(
        f"@pytest.mark.{plugin}\n@pytest.mark.rag_rows(ids='b')\nasync def test(quartet): 1"
    )
    project.gate(plugins=[plugin], subprocess=True).assert_outcomes(passed=2)


def test_history_reaches_the_pipeline_and_the_judge(project, judge):
    pipeline(
        project,
        """
        def ask(question, history):
            assert history == [{"role": "user", "content": "I bought a tandem."}]
            history[0]["content"] = "changed"
            return OUTPUT
        """,
    )
    project.golden(row("a", history=[{"role": "user", "content": "I bought a tandem."}]))
    project.gate().assert_outcomes(passed=1)
    assert "user: I bought a tandem." in judge.prompts[0]


@pytest.mark.parametrize("define", ["def", "async def"])
def test_an_exception_is_shown_once_with_the_users_traceback(project, define):
    pipeline(project, f"def search(): raise KeyError('index')\n{define} ask(question): search()")
    result = project.gate()
    result.assert_outcomes(errors=2)
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["golden.jsonl:1: The pipeline raised KeyError: 'index'", "*app.py*in ask", "*in search"]
    )
    output = result.stdout.str()
    assert output.count("Traceback") == 1
    assert "pytest_ragquartet" not in output
    assert "asyncio/" not in output
    assert output.count("ERROR golden.jsonl::") == 2


def test_a_pipeline_that_exits_is_an_error(project):
    pipeline(project, "def ask(question): raise SystemExit(0)")
    project.gate().assert_outcomes(errors=2)


def test_a_fixture_that_raises_is_an_error_of_each_row(project):
    pipeline(project, "", fixture="missing")
    result = project.gate()
    result.assert_outcomes(errors=2)
    assert "pytest_ragquartet" not in result.stdout.str()
    assert all("no attribute 'missing'" in error for error in project.column("error").values())


def test_a_fixture_that_gives_no_function(project):
    pipeline(project, "ask = None")
    project.gate().stdout.fnmatch_lines(["*rag_pipeline fixture gave None.*"])


@pytest.mark.parametrize(
    ("gives", "message"),
    [
        ("text", "returned a value of type str"),
        (
            {"answer": "x", "sources": []},
            'no "contexts", in a dict with the keys ?answer, sources?',
        ),
        ({"contexts": []}, 'gave no "answer"'),
        ({"answer": ["x"], "contexts": []}, 'an "answer" that is not a string'),
        ({"answer": "x", "contexts": 7}, '"contexts" that are not a list'),
        ({"answer": "x", "contexts": None}, '"contexts" that are not a list'),
        ({"answer": "x", "contexts": [{"body": "x"}]}, 'a context with no "text" string'),
        ({"answer": "x", "contexts": [None]}, 'a context with no "text" string'),
    ],
)
def test_a_wrong_shape_is_an_error(project, judge, gives, message):
    project.golden(row("a", gives=gives))
    result = project.gate()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([f"golden.jsonl:1: The pipeline*{message}*"])
    assert judge.requests == []


def recorded(id):
    fields = row(id)
    return fields | fields.pop("gives")


def test_no_pipeline_never_grades_the_file_against_itself(project, judge):
    project.no_conftest()
    project.golden(recorded("a"), recorded("b"))
    result = project.gate()
    assert_refused(result, "*there is no pipeline to test*", "*def rag_pipeline():")
    assert result.stderr.str().count("def rag_pipeline") == 1
    assert judge.requests == []


def test_recorded_rows(project):
    project.no_conftest()
    project.settings('pipeline = "recorded"')
    project.golden(recorded("a"), row("b"))
    result = project.gate()
    result.stdout.fnmatch_lines(["  pipeline: recorded*", 'golden.jsonl:2: *has no "contexts"*'])
    assert project.column("outcome") == {"a": "passed", "b": "error"}


def test_recorded_rows_leave_a_fixture_unused(project):
    project.conftest("""
        @pytest.fixture(params=[1, 2])
        def index(): raise RuntimeError

        @pytest.fixture(params=[1, 2])
        def rag_pipeline(index): raise RuntimeError
    """)
    project.golden(recorded("a"))
    project.gate("--rag-pipeline=recorded").assert_outcomes(passed=1)
    assert project.column("variant") == {"a": None}


def test_a_live_pipeline_ignores_what_rows_recorded(project):
    project.golden(recorded("a") | {"gives": {"answer": "", "contexts": []}})
    project.gate().assert_outcomes(failed=1)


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
