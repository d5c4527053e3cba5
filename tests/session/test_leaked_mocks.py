"""However the user's tests mock the app, the rows check the real one."""

import pytest
from project import assert_refused, miss, row

FAKE = f"import app\nfrom unittest import mock\ndef fake(question): return {row('a')['gives']}\n"
START = "mock.patch('app.model', fake).start()"


@pytest.fixture
def broken(project):
    project.write("app.py", f"def model(question): return {miss('a')['gives']}")
    project.conftest("""
        import app
        from unittest import mock

        @pytest.fixture(scope="session")
        def rag_pipeline():
            return lambda question: app.model(question)

        def pytest_unconfigure():
            mock.patch.stopall()
    """)
    project.golden(row("a"))
    return project


def outcomes(project):
    return {row["variant"]: row["outcome"] for row in project.report["rows"]}


@pytest.mark.parametrize(
    ("code", "variant"),
    [
        (f"def setup_module(): {START}\ndef test_it(quartet): pass", "setup_module of test_mine"),
        (
            f"class TestIt:\n def setup_method(self): {START}\n def test_it(self, quartet): pass",
            "setup_method of TestIt",
        ),
        ("from pytest_helpers import faked\ndef test_it(faked, quartet): pass", "faked"),
    ],
)
def test_a_mock_in_any_set_up_is_a_variant(broken, code, variant):
    fixture = f"import pytest\n@pytest.fixture\ndef faked(): {START}"
    broken.write("pytest_helpers.py", FAKE + fixture)
    broken.tests(FAKE + code)
    assert broken.gate().ret == 1
    assert outcomes(broken) == {None: "failed", f"with {variant}": "passed"}


@pytest.mark.parametrize(
    "code",
    [
        "def test_it(): app.model = fake",
        f"def setup_function(): {START}\ndef test_it(): pass",
        f"import unittest\nclass It(unittest.TestCase):\n def setUp(self): {START}\n"
        " def test_it(self): pass",
    ],
)
def test_a_mock_that_another_test_leaves_behind_reaches_no_row(broken, code):
    broken.tests(FAKE + code)
    broken.gate().assert_outcomes(passed=1, failed=1)
    assert outcomes(broken) == {None: "failed"}


def test_stepwise_passes_over_no_test_that_comes_after_the_rows(project):
    project.golden(miss("a"))
    project.tests("def test_it(): assert False")
    project.gate("--sw").assert_outcomes(failed=1)
    project.golden(row("a"))
    project.gate("--sw").assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize("code", [START, "app.model = fake", "app.model = mock.Mock(wraps=fake)"])
def test_a_mock_at_import_is_refused(broken, code):
    broken.tests(f"{FAKE}{code}\ndef test_it(): pass")
    assert_refused(broken.gate(), "*test_mine.py replaces model when it is imported*")
    broken.gate("golden.jsonl").assert_outcomes(failed=1)


def test_a_plain_setting_at_import_is_no_mock(broken):
    broken.tests("import app\napp.DEBUG = True\ndef test_it(): pass")
    broken.gate().assert_outcomes(passed=1, failed=1)
