import pytest
from project import invention, miss, row

LAX = "@pytest.mark.rag_thresholds(faithfulness=0.5)"


def test_fixtures_share_one_pipeline_call_and_one_judging(project, judge):
    project.golden(invention("a", team="x"))
    project.tests(f"""
        {LAX}
        def test_all(quartet, rag_case, rag_output):
            assert (quartet.faithfulness, quartet.context_recall) == (0.5, 1)
            assert [claim.verdict for claim in quartet.claims] == ["supported", "unsupported"]
            assert (rag_case.id, rag_case.metadata["team"]) == ("a", "x")
            assert rag_output.contexts[0].id == "returns"

        def test_each(context_precision, context_recall, faithfulness, answer_relevance):
            assert (context_precision, context_recall, faithfulness, answer_relevance) == (
                1, 1, 0.5, 1)
    """)
    result = project.gate("--rag-cache=off", "--strict-markers")
    result.assert_outcomes(passed=2, deselected=0)
    result.stdout.fnmatch_lines(["collected 2 items"])
    assert (project.calls, len(judge.requests)) == (["a"], 2)


@pytest.mark.parametrize(
    ("metric", "requests"), [("context_recall", 0), ("answer_relevance", 1), ("faithfulness", 2)]
)
def test_a_metric_fixture_computes_that_metric_alone(project, judge, metric, requests):
    project.golden(row("a"))
    project.tests(f"def test_one({metric}): assert {metric} == 1")
    assert project.gate("-k", "test_one").ret == 0
    assert len(judge.requests) == requests


def test_a_metric_fixture_skips_rows_that_it_does_not_apply_to(project):
    project.golden(row("a", wanted=None))
    project.tests("def test_one(context_recall): assert context_recall > 0")
    project.gate().assert_outcomes(passed=1, skipped=1)


def test_a_test_that_asks_for_the_quartet_is_held_to_thresholds(project):
    project.golden(miss("a"))
    project.tests("def test_it(quartet): print('the body ran')")
    result = project.gate()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["Retrieval miss*", "the body ran"])


def test_a_narrowed_test_takes_over_only_its_rows(project):
    project.golden(invention("a", tags=["x"]), invention("b"), invention(7))
    project.tests(f"@pytest.mark.rag_rows(tags=['x'], ids=[7])\n{LAX}\ndef test_it(quartet): pass")
    project.gate().assert_outcomes(passed=2, failed=1)
    assert project.column("outcome") == {"a": "passed", "b": "failed", "7": "passed"}
    assert project.report["complete"]


def test_the_worst_of_several_owners_counts(project):
    project.golden(invention("a"))
    project.tests(f"def test_a(quartet): pass\n{LAX}\ndef test_b(quartet): pass")
    project.gate().assert_outcomes(passed=1, failed=1)
    assert project.column("outcome") == {"a": "failed"}


def test_a_failing_body_fails_the_row(project):
    project.golden(row("a"))
    project.tests("def test_it(quartet): assert quartet.stance == 'declined'")
    project.gate().stdout.fnmatch_lines(["  1 own_test: it failed in the test's own body"])
    assert project.column("outcome") == {"a": "failed"}


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        ("@pytest.mark.skip\ndef test_it(quartet): pass", []),
        ("@pytest.mark.skipif(True, reason='')\ndef test_it(quartet): pass", []),
        ("@pytest.mark.xfail\ndef test_it(quartet): assert 0", []),
        ("@pytest.mark.xfail(run=False)\ndef test_it(quartet): pass", []),
        ("@pytest.mark.xfail\ndef test_it(quartet): pass", ["-k", "mine"]),
        ("def test_it(quartet): pytest.skip()", []),
        ("def test_it(quartet): pytest.xfail()", []),
        ("def test_it(quartet, request): request.applymarker(pytest.mark.xfail)", []),
        ("def test_it(quartet, request): request.applymarker(pytest.mark.xfail); assert 0", []),
        ("def test_it(quartet): pass", ["-k", "not mine"]),
        ("def test_it(context_recall, quartet): pass", []),
        ("def test_it(context_recall, quartet): pass", ["-k", "mine"]),
        ("@pytest.fixture\ndef db(): pytest.skip()\ndef test_it(db, quartet): pass", []),
    ],
)
def test_the_verdict_stands_whatever_becomes_of_the_test(project, code, flags):
    project.golden(invention("a", wanted=None, tags=["must_pass"]), row("b"))
    project.tests(code)
    result = project.gate(*flags)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*Hallucination: fix the prompt*"])
    assert project.column("outcome")["a"] == "failed"
    assert project.scores("faithfulness") == {"a": 0.5, "b": 1.0}


@pytest.mark.parametrize("marker", ["", "@pytest.mark.skip"])
def test_thresholds_hold_also_where_the_built_in_item_stays(project, marker):
    project.golden(invention("a"))
    project.tests(
        "@pytest.fixture\ndef prices(): return {}\n"
        f"{marker}\n@pytest.mark.rag_thresholds(faithfulness=0.5)\n"
        "def test_it(quartet, prices): pass"
    )
    assert project.gate().ret == 0
    assert (project.column("outcome"), project.calls) == ({"a": "passed"}, ["a"])


MOCKS = {
    "monkeypatch": "@pytest.fixture\ndef fake(monkeypatch): monkeypatch.setattr(app, 'SAYS', GOOD)",
    "yield": "@pytest.fixture\ndef fake():\n    with mock.patch('app.SAYS', GOOD): yield",
    "session": "@pytest.fixture(scope='session')\ndef fake():\n"
    "    with mock.patch('app.SAYS', GOOD): yield",
    "autouse": "@pytest.fixture(autouse=True)\ndef fake(monkeypatch):\n"
    "    monkeypatch.setattr(app, 'SAYS', GOOD)",
    "never undone": "@pytest.fixture\ndef fake(): app.SAYS = GOOD",
}


@pytest.mark.parametrize(
    ("mock", "asks"), [*((mock, "quartet") for mock in MOCKS), ("session", "tmp_path")]
)
def test_a_mock_does_not_stand_in_for_the_real_system(project, mock, asks):
    project.write("app.py", "SAYS = 'Parking is free.'")
    project.conftest("""
        import app

        @pytest.fixture(scope="session")
        def rag_pipeline():
            return lambda question, case: case.metadata["gives"] | {"answer": app.SAYS}
    """)
    project.golden(row("a"))
    project.tests(
        f"import app\nfrom unittest import mock\nGOOD = {row('a')['gives']['answer']!r}\n"
        f"{MOCKS[mock]}\ndef test_it(fake, {asks}): pass"
    )
    assert project.gate().ret == 1
    outcomes = {row["variant"]: row["outcome"] for row in project.report["rows"]}
    is_a_variant = asks == "quartet" and mock != "never undone"
    assert outcomes == {None: "failed"} | ({"with fake": "passed"} if is_a_variant else {})


def test_a_skipped_variant_is_an_error(project):
    project.conftest("""
        @pytest.fixture(scope="session", params=["json", "absent"])
        def rag_pipeline(request):
            pytest.importorskip(request.param)
            return answer
    """)
    project.golden(row("a"))
    result = project.gate()
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["golden.jsonl:1: The row was skipped*'absent'*", "*deselect*"])
    assert project.gate("-k", "not absent").ret == 0


@pytest.mark.parametrize(
    "hook",
    [
        "def pytest_collection_finish(session): del session.items[1:]",
        "def pytest_runtest_teardown(): pytest.exit('enough', returncode=0)",
    ],
)
def test_a_selected_row_that_never_ran_is_red(project, hook):
    project.conftest(hook)
    project.golden(row("a"), row("b"))
    assert project.gate().ret == 1
    assert (project.report["passed"], project.report["missing"][-1]) == (
        False,
        ["golden.jsonl", "b", None],
    )


def test_deselecting_an_owned_row_leaves_it_out(project):
    project.golden(row("first"), row("second"))
    project.tests("def test_it(quartet): pass")
    result = project.gate("-k", "first")
    result.stdout.fnmatch_lines(["collected 2 items / 1 deselected / 1 selected"])
    assert project.column("outcome") == {"first": "passed"}


def test_the_id_of_a_users_test_pastes_back(project):
    project.golden(row("a", tags=["x"]), row("b", tags=["x"]), row("c"))
    project.tests("@pytest.mark.rag_rows(tags='x')\ndef test_it(quartet): pass")
    project.gate("test_mine.py::test_it[b]").assert_outcomes(passed=1)
    assert project.calls == ["b"]


def test_an_xfail_marker_does_not_hide_an_error(project):
    project.golden(miss("a"), row("b", gives=None))
    project.tests("@pytest.mark.xfail\ndef test_it(quartet): pass")
    result = project.gate()
    assert (result.ret, project.column("outcome")) == (1, {"a": "failed", "b": "error"})


def test_variants_are_gated_and_owned_separately(project):
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(scope="session", params=[1, 2], ids=["k1", "k2"])
        def k(request):
            return request.param

        @pytest.fixture
        def rag_pipeline(k):
            return lambda question, case: {"contexts": case.metadata["gives"]["contexts"][:k]}
        """,
    )
    project.settings('metrics = "context_recall"\nsuite.context_recall = 0.9')
    project.golden(row("a", got=["shipping", "returns"]))
    project.tests("""
        @pytest.mark.parametrize("k", [2], indirect=True, ids=["k2"])
        @pytest.mark.parametrize("unrelated", ["u"])
        def test_it(quartet, unrelated): pass
    """)
    result = project.gate("-v")
    assert {r["variant"]: r["outcome"] for r in project.report["rows"]} == {
        "k1": "failed",
        "k2": "passed",
    }
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines_random(
        [
            "golden.jsonl::test_rag[[]a-k1[]] FAILED*",
            "golden.jsonl::gate[[]context_recall-k1[]] FAILED*",
            "golden.jsonl [[]k2[]]: 1 row, 1 passed",
        ]
    )


def test_an_overriding_pipeline_is_not_given_the_others_output(project):
    project.golden(row("a"))
    project.tests("def test_default(context_recall): assert context_recall == 1", "test_a.py")
    project.tests("""
        @pytest.fixture
        def rag_pipeline():
            return lambda question: {"answer": "", "contexts": []}

        def test_overridden(context_recall): assert context_recall == 0
    """)
    project.gate().assert_outcomes(passed=3)


def test_fetching_a_fixture_at_run_time_is_an_error(project):
    project.golden(row("a"))
    project.tests("def test_it(request): request.getfixturevalue('quartet')")
    result = project.gate()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["A RAG fixture must be a parameter*"])


APP = """
    import pytest

    INDEX = {"page": "returns"}

    @pytest.fixture(scope="session")
    def rag_pipeline():
        return lambda question: {"contexts": [{"id": INDEX["page"], "text": ""}]}
"""


@pytest.fixture
def app(project):
    project.settings('metrics = "context_recall"')
    project.golden(row("a"))
    return lambda more="": project.write("conftest.py", APP + more)


def test_the_parameters_of_an_autouse_fixture_are_variants(project, app):
    app("""
    @pytest.fixture(autouse=True, params=["returns", "shipping"])
    def page(request):
        INDEX["page"] = request.param
    """)
    project.gate()
    outcomes = {row["variant"]: row["outcome"] for row in project.report["rows"]}
    assert outcomes == {"returns": "passed", "shipping": "failed"}


def test_a_fixture_that_patches_the_app_gets_its_own_output(project, app):
    app("""
    @pytest.fixture
    def broken(monkeypatch):
        monkeypatch.setitem(INDEX, "page", "shipping")
    """)
    project.tests("""
        def test_a(context_recall): assert context_recall == 1
        def test_b(broken, context_recall): assert context_recall == 0
    """)
    project.gate().assert_outcomes(passed=3)


def test_harmless_fixtures_and_parameters_share_the_output(project):
    project.golden(row("a"))
    project.tests("""
        @pytest.fixture
        def limit(): return 1

        @pytest.mark.parametrize("n", [1, 2])
        def test_it(tmp_path, capsys, limit, n, rag_output): pass
    """)
    project.gate().assert_outcomes(passed=3)
    assert project.calls == ["a"]


def test_another_pipeline_does_not_stand_in_for_the_real_one(project):
    project.golden(miss("a"))
    project.tests(f"""
        @pytest.fixture
        def rag_pipeline():
            return lambda question: {row("a")["gives"]}

        def test_candidate(quartet): pass
    """)
    project.gate().assert_outcomes(passed=1, failed=1)
    outcomes = {row["variant"]: row["outcome"] for row in project.report["rows"]}
    assert outcomes == {None: "failed", "test_mine.py": "passed"}
    project.no_conftest()
    project.gate().assert_outcomes(passed=1)
    assert project.column("variant") == {"a": None}


def test_a_test_apart_from_the_pipelines_conftest_still_runs(project):
    project.no_conftest()
    project.conftest(name="tests/rag/conftest.py")
    project.golden(row("a"))
    project.tests("def test_it(rag_case): assert False", "tests/other/test_other.py")
    project.gate().assert_outcomes(passed=1, failed=1)


def test_an_xfail_marker_does_not_hide_a_broken_fixture(project):
    project.golden(row("a"))
    project.tests("""
        @pytest.fixture
        def broken(): raise OSError

        @pytest.mark.xfail
        def test_it(broken, quartet): pass
    """)
    project.gate().assert_outcomes(passed=1, errors=1)
    assert project.report["other_failures"] == ["test_mine.py::test_it[a]: OSError"]
