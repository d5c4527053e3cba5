import pytest
from project import REFUSAL, assert_refused, invention, miss, row

LEVELS = ["function", "row", "tags", "class", "module", "flag", "pyproject", "default"]


@pytest.mark.parametrize("strongest", LEVELS)
def test_precedence(project, strongest):
    value = dict(zip(LEVELS, [0.15, 0.6, 0.35, 0.7, 0.2, 0.45, 0.1, 1.0], strict=True))
    used = LEVELS[LEVELS.index(strongest) :]

    def at(level, text):
        return text.replace("VALUE", str(value[level])) if level in used else ""

    marker = "pytest.mark.rag_thresholds(faithfulness=VALUE)"
    project.settings(
        at("pyproject", "thresholds.faithfulness = VALUE\n")
        + at("tags", "tags.lax.faithfulness = 0.05\ntags.strict.faithfulness = VALUE\n")
    )
    own = {"faithfulness": value["row"]} if "row" in used else None
    project.golden(invention("a", tags=["strict", "lax"], thresholds=own))
    project.tests(f"""
        {at("module", f"pytestmark = {marker}")}
        {at("class", f"@{marker}")}
        class TestIt:
            {at("function", f"@{marker}")}
            def test_it(self, quartet):
                pass
    """)
    project.gate(*at("flag", "--rag-threshold=faithfulness=VALUE").split())
    [result] = project.report["rows"]
    assert result["thresholds"]["faithfulness"] == value[strongest]
    assert result["thresholds"]["context_recall"] == 0.8
    assert result["outcome"] == ("passed" if value[strongest] <= 0.5 else "failed")


def test_a_marker_that_a_hook_puts_on_a_built_in_item_counts(project):
    project.conftest("""
        def pytest_collection_modifyitems(items):
            items[0].add_marker(pytest.mark.rag_thresholds(faithfulness=0.5))
    """)
    project.golden(invention("a"), invention("b"))
    project.gate()
    assert project.column("outcome") == {"a": "passed", "b": "failed"}


@pytest.mark.parametrize(
    ("marker", "fixture", "message"),
    [
        ("rag_thresholds(faithfullness=1)", "quartet", 'Did you mean "faithfulness"?'),
        ("rag_thresholds(faithfulness=80)", "quartet", "must be a number from 0 to 1, not 80."),
        ("rag_thresholds(0.8)", "quartet", "takes keywords*"),
        ("rag_thresholds(faithfulness=1)", "faithfulness", "has no effect*"),
        ("rag_thresholds(faithfulness=1)", "", "has no effect*"),
        ("rag_rows(ids=[])", "quartet", "lets no golden row through*"),
        ("rag_rows(tags=['biling'])", "quartet", 'has the tag "biling". Did you mean "billing"?'),
        ("rag_rows(ids=['b'])", "quartet", 'has the id "b"*'),
        ("rag_rows(tag='billing')", "quartet", "takes tags and ids*"),
    ],
)
def test_a_bad_marker_is_refused(project, marker, fixture, message):
    project.golden(row("a", tags=["billing"]))
    project.tests(f"@pytest.mark.{marker}\ndef test_it({fixture}): pass")
    assert_refused(project.gate(), f"*on test_mine.py::test_it*{message}")


def test_known_bad_excuses_its_metric_alone(project):
    known = {"context_recall": "no synonyms yet"}
    project.golden(
        miss("refuses", known_bad=known),
        row("invents", got=["shipping"], known_bad=known),
        row("dodges", got=["Well, x"], answer="Well, x.", known_bad=known),
        row("crashes", gives=None, known_bad=known),
        row("fixed", known_bad=known),
        row("fixed-but-refuses", answer=REFUSAL, known_bad=known),
    )
    result = project.gate("-rx")
    assert project.column("outcome") == {
        "refuses": "xfailed",
        "invents": "failed",
        "dodges": "failed",
        "crashes": "error",
        "fixed": "passed",
        "fixed-but-refuses": "failed",
    }
    assert project.mean("context_recall") == (0.4, 5)
    result.stdout.fnmatch_lines(
        [
            "Hallucination: *golden.jsonl:2",
            "  also     Retrieval miss* (known bad)",
            "Retrieval miss* (known bad) *golden.jsonl:3",
            "  note     known_bad on recall excuses the answer only*",
            "  1 hallucination: *",
            "  Fixed, so remove known_bad from: fixed (context_recall), fixed-but-refuses (*",
            "XFAIL *refuses* known bad context_recall: no*",
        ]
    )


@pytest.mark.parametrize(
    ("table", "fields", "flags", "source"),
    [
        ("thresholds.context_recall = 0.8", {}, [], "pyproject.toml"),
        ("", {}, ["--rag-threshold=context_recall=0.5"], "--rag-threshold"),
        ("tags.x.context_recall = 1", {"tags": ["x"]}, [], 'the tag "x"'),
        ("", {"thresholds": {"context_recall": 1}}, [], "line 1"),
        ('metrics = "faithfulness"\nthresholds.answer_relevance = 1', {}, [], "pyproject.toml"),
    ],
)
def test_a_threshold_that_applies_to_no_row_fails(project, table, fields, flags, source):
    project.settings(table)
    project.golden(row("a", wanted=None, **fields))
    result = project.gate(*flags)
    result.assert_outcomes(passed=1, failed=1)
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"The * threshold of {source} applies to no row.*"])


def test_a_marker_threshold_that_applies_to_no_row_fails(project):
    project.golden(row("a", wanted=None))
    project.tests("@pytest.mark.rag_thresholds(context_recall=1)\ndef test_it(quartet): pass")
    result = project.gate()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*rag_thresholds on test_mine.py::test_it applies to no row*"])


def test_a_misspelt_tag_fails_unless_its_set_may_be_missing(project):
    project.golden(row("a", tags=["billing"]))
    project.settings("tags.biling.context_recall = 1")
    project.gate().stdout.fnmatch_lines(["*these tags apply to no row: biling.*"])
    project.settings("tags.biling.context_recall = 1", golden=["golden.jsonl", "other.jsonl"])
    assert project.pytest("golden.jsonl").ret == 0


def test_default_thresholds_need_not_apply(project):
    project.golden(row("a", wanted=None))
    assert project.gate().ret == 0


def test_a_module_marker_needs_a_test_that_it_holds(project):
    project.golden(row("a"))
    module = "pytestmark = pytest.mark.rag_thresholds(faithfulness=1)\ndef test_a(rag_case): pass"
    project.tests(module)
    assert_refused(project.gate(), "*rag_thresholds on test_mine.py has no effect*")
    project.tests(f"{module}\ndef test_b(quartet): pass\ndef test_c(): pass")
    project.gate().assert_outcomes(passed=3)
