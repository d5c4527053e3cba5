import json

import pytest
from project import assert_refused, miss, row

UNIT = "def test_unit(): pass"


def test_the_gate_is_off_unless_asked_for(project, judge):
    project.golden(miss("a"))
    project.tests(f"{UNIT}\ndef test_it(quartet): pass\ndef test_case(rag_case): pass")
    project.no_conftest()
    result = project.pytest("-qrs", "-o", "addopts=--rag-cache=replay")
    result.assert_outcomes(passed=1, skipped=2)
    result.stdout.fnmatch_lines(
        ["*the gate was off*", "*needs a golden set: run pytest with --rag*"]
    )
    assert judge.requests == []


def test_an_unrelated_run_imports_next_to_nothing(project):
    project.no_conftest()
    project.tests("""
        import sys

        def test_imports():
            assert "pytest_ragquartet.plugin" in sys.modules
            heavy = {"anthropic", "fastjsonschema", "genai_prices", "pytest_ragquartet.model"}
            assert not heavy & set(sys.modules)
    """)
    result = project.pytest(subprocess=True)
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*ragquartet:*")


def test_users_own_fixtures_of_our_names_are_left_alone(project):
    project.golden(row("a"), row("b"))
    project.tests("""
        @pytest.fixture
        def faithfulness(): return "mine"

        def test_it(faithfulness): assert faithfulness == "mine"
    """)
    project.pytest().assert_outcomes(passed=1)
    project.gate().assert_outcomes(passed=3)


@pytest.mark.parametrize(
    "golden", ["golden.jsonl", "data/g.jsonl", "build/g.jsonl", "tests/g.jsonl"]
)
@pytest.mark.parametrize("conftest", ["conftest.py", "tests/conftest.py", "tests/rag/conftest.py"])
def test_rows_find_their_conftest_wherever_they_lie(project, golden, conftest):
    project.no_conftest()
    project.conftest(
        """
        def pytest_runtest_setup(item):
            item.hook_ran = True

        @pytest.fixture(autouse=True)
        def check_that_hooks_ran(request):
            assert request.node.hook_ran

        @pytest.fixture
        def own(): pass
        """,
        conftest,
    )
    project.golden(row("a"), row("b"), name=golden)
    project.tests("def test_unit(own): pass", "tests/rag/test_unit.py")
    for arguments, passed in [
        (["--rag-golden", golden], 3),
        ([".", f"--rag-golden={golden}"], 3),
        (["tests/rag", golden], 3),
        ([golden, "tests/rag/test_unit.py"], 3),
        ([golden], 2),
        ([f"{golden}::test_rag[b]"], 1),
    ]:
        project.pytest(*arguments).assert_outcomes(passed=passed)


def test_testpaths_and_python_functions_do_not_hide_rows(project):
    project.write("pytest.ini", "[pytest]\ntestpaths = unit\npython_functions = check_*")
    project.tests("def check_unit(): pass", "unit/test_unit.py")
    project.golden(row("a"))
    project.gate().assert_outcomes(passed=2)


@pytest.mark.parametrize("through_environment", [False, True])
def test_a_golden_file_outside_the_project_keeps_its_configuration(
    project, monkeypatch, tmp_path, through_environment
):
    project.write("pytest.ini", "[pytest]\npython_functions = check_*")
    project.settings("thresholds.context_recall = 0\nthresholds.answer_relevance = 0")
    project.tests("def check_unit(): pass")
    outside = tmp_path / "g.jsonl"
    outside.write_text(json.dumps(miss("a")))
    arguments = ["--rag-golden", outside.as_posix()]
    if through_environment:
        monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(arguments))
    project.pytest(*([] if through_environment else arguments)).assert_outcomes(passed=2)


def test_two_projects_of_a_monorepo_keep_their_own_settings(project):
    project.no_conftest()
    project.write("pyproject.toml", "[tool.pytest.ini_options]")
    for name, recall in [("lax", 0.5), ("strict", 1)]:
        project.settings(f"thresholds.context_recall = {recall}", name=f"{name}/pyproject.toml")
        project.conftest(name=f"{name}/tests/conftest.py")
        project.golden(row(name, wanted=["returns", "x"]), name=f"{name}/data/g.jsonl")
        test = f"def test_rows(rag_case): assert rag_case.id == {name!r}"
        project.tests(test, f"{name}/tests/test_{name}.py")
    sets = ["--rag-golden=lax/data/g.jsonl", "--rag-golden=strict/data/g.jsonl"]
    project.pytest(*sets, "--rag-report=report.json").assert_outcomes(passed=3, failed=1)
    assert project.column("outcome") == {"lax": "passed", "strict": "failed"}
    assert (project.path / "lax/.ragquartet/cache").is_dir()
    project.pytest(sets[0]).assert_outcomes(passed=2, skipped=1)


def test_two_equally_near_pipelines_are_not_guessed_between(project):
    project.no_conftest()
    project.conftest(name="one/conftest.py")
    project.conftest(name="two/conftest.py")
    project.golden(row("a"))
    assert_refused(project.gate(), "*could be served by the conftest.py of *one or *two.")
    project.gate("two").assert_outcomes(passed=1)


def test_a_broken_nested_conftest_is_named(project):
    project.no_conftest()
    project.conftest("import no_such_module", name="rag/conftest.py")
    project.golden(row("a"))
    assert_refused(project.gate(), "*conftest.py*raised ModuleNotFoundError*")


def test_two_sets_may_use_one_id(project):
    project.settings(golden=["a.jsonl", "b.jsonl"])
    project.golden(row("same"), name="a.jsonl")
    project.golden(miss("same"), name="b.jsonl")
    project.tests("def test_it(quartet): pass")
    result = project.gate()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["FAILED test_mine.py::test_it[[]b.jsonl:same[]]*"])


def test_awkward_ids_paste_back(project):
    project.golden(*(row(id) for id in ["two words", "a::b[c]", "caf\u00e9", 7, "x/y", "a.b"]))
    ids = [
        line for line in project.gate("--co", "-q").outlines if line.startswith("golden.jsonl::")
    ]
    assert len(ids) == 6
    for nodeid in ids:
        project.pytest(nodeid).assert_outcomes(passed=1)


def test_tags_select_and_never_act(project):
    project.write("pytest.ini", "[pytest]\nmarkers = slow: ours")
    project.conftest("""
        def pytest_runtest_setup(item):
            if item.get_closest_marker("slow") or "billing" in item.keywords:
                pytest.skip()
    """)
    tags = ["billing", "skip", "xfail", "slow", "rag_thresholds", "parametrize", "two words"]
    project.golden(*(miss(f"r{n}", tags=[tag]) for n, tag in enumerate(tags)))
    project.gate("--strict-markers", "-Werror").assert_outcomes(failed=len(tags))
    for tag in tags:
        result = project.gate("-m", tag.replace(" ", "_"), "--strict-markers")
        result.assert_outcomes(failed=1, deselected=len(tags) - 1)


@pytest.mark.parametrize("outside", [False, True])
def test_last_failed(project, tmp_path, outside):
    name = tmp_path / "g.jsonl" if outside else "data/g.jsonl"
    project.golden(row("a"), miss("b"), name=name)
    project.tests(f"{UNIT}\ndef test_broken(): assert False")
    project.pytest(f"--rag-golden={name}").assert_outcomes(passed=2, failed=2)
    project.pytest(f"--rag-golden={name}", "--lf").assert_outcomes(failed=2)


def test_stepwise(project):
    project.golden(row("a"), miss("b"), row("c"))
    project.gate("--sw").assert_outcomes(passed=1, failed=1)
    project.golden(row("a"), row("b"), row("c"))
    project.gate("--sw").assert_outcomes(passed=2, deselected=1)
