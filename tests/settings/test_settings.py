import pytest
from project import assert_refused, invention, row


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("treshold = 1", '.treshold is not a setting. Did you mean "thresholds"?'),
        ("thresholds = 0.8", ".thresholds must be a table, not 0.8."),
        ("thresholds.faithfulness = 80", ".faithfulness must be a number from 0 to 1, not 80."),
        ("thresholds.faithfulness = nan", ".faithfulness must be a number from 0 to 1*"),
        ("thresholds.faithfulness = true", ".faithfulness must be a number from 0 to 1*"),
        ("thresholds.faithfullness = 1", '.thresholds: *Did you mean "faithfulness"?'),
        ("tags.billing.recal = 1", '.tags.billing: there is no metric "recal"*'),
        ("tags.context_recall = 1", ".tags.context_recall must be a table*"),
        ("suite.passrate = 1", '.suite: *Did you mean "pass_rate"?'),
        ("metrics = []", ".metrics must be a string, or a list of one or more*"),
        ('metrics = ["speed"]', '.metrics: there is no metric "speed"*'),
        ('pipeline = "record"', ".pipeline must be *"),
        ("budget = -1", ".budget must be a number of dollars*"),
        ("budget = nan", ".budget must be a number of dollars*"),
        ("concurrency = 0", ".concurrency must be a whole number from 1*"),
        ("pipeline_workers = 2.5", ".pipeline_workers must be a whole number*"),
        ('judge_timeout = "5"', ".judge_timeout must be a number of seconds*"),
        ('tolerance = "0.1"', ".tolerance must be a number*Leave out the quotes."),
        ("judge = 4", ".judge must be a string*"),
    ],
)
def test_a_bad_setting_is_named(project, table, message):
    project.golden(row("a"))
    project.settings(table)
    assert_refused(project.gate(), f"*pyproject.toml: tool.ragquartet*{message}")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--rag-threshold=faithfulness", "takes METRIC=VALUE"),
        ("--rag-threshold=faithfulness=2", "must be a number from 0 to 1"),
        ("--rag-threshold=speed=1", 'there is no metric "speed"'),
        ("--rag-judge=gpt", 'There is no judge "gpt"'),
        ("--rag-pipeline=x", "--rag-pipeline must be"),
        ("--rag-cache=on", "invalid choice"),
    ],
)
def test_a_bad_flag_is_named(project, flag, message):
    project.golden(row("a"))
    assert_refused(project.gate(flag), f"*{message}*")


def test_a_misspelt_table_is_not_ignored(project):
    project.golden(row("a"))
    project.write("pyproject.toml", "[tool.pytest-ragquartet.thresholds]\nfaithfulness = 1")
    assert_refused(project.pytest("golden.jsonl"), "*rename ?tool.pytest-ragquartet? to*")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ragquartet]\nbudget = 1", "rename ?ragquartet? to*"),
        ("[tools.ragquartet]\nbudget = 1", "rename ?tools.ragquartet? to*"),
        ("[tool.ragquartet]\nbudget =\u00a01", "line 2*Retype the no-break space there."),
        ("[tool.ragquartet]\ngate = \u201crows\u201d", "Retype the left double quotation mark*"),
    ],
)
def test_a_mistyped_file_is_named(project, text, message):
    project.golden(row("a"), name="bot/golden.jsonl")
    project.write("bot/pyproject.toml", text)
    assert_refused(project.pytest("--rag-golden=bot/golden.jsonl"), f"*{message}")


def test_a_choice_may_have_capitals(project):
    project.golden(row("a"))
    project.settings('gate = "Rows"\npipeline = "Fixture"')
    project.gate().assert_outcomes(passed=1)


def test_rag_needs_a_set_in_settings(project):
    project.settings(golden=None)
    assert_refused(project.gate(), "*--rag runs the golden sets named in settings*")


def test_no_pyproject_means_defaults(project):
    (project.path / "pyproject.toml").unlink()
    project.golden(row("a"))
    result = project.pytest("--rag-golden", "golden.jsonl")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["  settings: defaults"])


def test_the_nearest_table_counts_and_paths_are_relative_to_it(project):
    table = '[tool.ragquartet]\r\ncache_dir = "replies"\r\nthresholds.faithfulness = 0.5'
    project.write("bot/pyproject.toml", "\ufeff" + table)
    project.write("bot/data/pyproject.toml", "[tool.other]")
    project.golden(invention("a"), name="bot/data/g.jsonl")
    project.pytest("--rag-golden=bot/data/g.jsonl").assert_outcomes(passed=1)
    assert len(list(project.path.glob("bot/replies/*/*.json"))) == 2


def test_running_from_a_subfolder(project, monkeypatch):
    project.golden(row("a"))
    monkeypatch.chdir(project.pytester.mkdir("src"))
    project.gate().assert_outcomes(passed=1)
