import os
import subprocess

import pytest
import yaml
from project import PATH, git, program, row

from pytest_ragquartet.cli.starter import installing

APP = '[project]\nname = "My.App"\ndependencies = ["six"]\n'
PLUGIN = "pytest-ragquartet @ git+https://git.example/r"
OWN, LOCKED = "-r requirements-rag.txt", "-c .locked-versions.txt"
PIP = "python -m pip install"
NO_HOST = "https://base-url-is-not-set.invalid"


@pytest.fixture(autouse=True)
def repository(project, monkeypatch):
    git("init")
    monkeypatch.setattr(installing, "_own_source", lambda: None)
    for name in list(os.environ):
        if name.startswith(
            ("ANTHROPIC_BASE", "AWS_", "AZURE_", "OLLAMA_", "CLOUD_ML_", "GITHUB_", "CI_")
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def jobs(project, ragquartet):
    """Writes both workflows, and gives the job of each."""

    def write(name="ragquartet"):
        assert [ragquartet("init", "--ci", ci).ret for ci in ("github", "gitlab")] == [0, 0]
        github, gitlab = (
            yaml.safe_load((project.path / folder / f"{name}.yml").read_text())
            for folder in (".github/workflows", ".gitlab")
        )
        return github["jobs"]["gate"], gitlab[name]

    return write


def step(job, name):
    return next(step for step in job["steps"] if step.get("name") == name)


@pytest.mark.parametrize(
    ("tables", "files", "expected"),
    [
        ("", {"requirements.txt": "six"}, [f"{PIP} -r requirements.txt {OWN}"]),
        ("", {"requirements/dev.txt": PLUGIN}, [f"{PIP} -r requirements/dev.txt"]),
        (
            "",
            {"requirements.txt": "six==1 --hash=sha256:0"},
            [f"{PIP} -r requirements.txt", f"{PIP} {OWN} {LOCKED}"],
        ),
        (APP, {}, [f"python -m uv pip install -r pyproject.toml {OWN}"]),
        (
            APP + "optional-dependencies = {test = [], gpu = []}\n[build-system]\n",
            {},
            [f"{PIP} -e '.[test]' {OWN}"],
        ),
        (APP, {"uv.lock": ""}, ["uv sync --locked", f"uv pip install {LOCKED} {OWN}"]),
        (
            APP + f'[dependency-groups]\nevals = ["{PLUGIN}"]\ndocs = []\n',
            {"uv.lock": "", "requirements.txt": ""},
            ["uv sync --locked --group evals"],
        ),
        (
            APP,
            {"poetry.lock": ""},
            ["poetry install --no-root", f"poetry run {PIP} {LOCKED} {OWN}"],
        ),
        (
            APP + "[tool.poetry.group.evals.dependencies]\npytest-ragquartet = {git = 'x'}\n",
            {"src/my_app/__init__.py": ""},
            ["poetry install --with evals"],
        ),
    ],
)
def test_it_installs_as_the_project_does(project, jobs, tables, files, expected):
    for name, text in {"pyproject.toml": f"{tables}[tool.ragquartet]", **files}.items():
        project.write(name, text)
    github, gitlab = jobs()
    commands = gitlab["before_script"]
    assert step(github, "Install")["run"].splitlines() == commands
    tools = (" uv", " poetry", " --upgrade pip")
    assert [
        line for line in commands if "list" not in line and not line.endswith(tools)
    ] == expected


def test_a_member_of_a_workspace_uses_its_lock_file(project, jobs, monkeypatch):
    project.write("uv.lock", '[[package]]\nname = "my-app"')
    project.write("app/pyproject.toml", f"{APP}[tool.ragquartet]")
    monkeypatch.chdir("app")
    github, gitlab = jobs("ragquartet-app")
    assert "uv sync --locked" in gitlab["before_script"]
    assert step(github, "Run the gate")["run"].startswith("uv run --no-sync python -m pytest")


@pytest.mark.parametrize(
    ("listed", "next_step"),
    [("six", "*where CI gets the plugin: "), (PLUGIN, "*In your requirements, ask for ")],
)
def test_it_names_the_extras_that_ci_needs(project, ragquartet, listed, next_step):
    project.write(
        "pyproject.toml", '[tool.ragquartet]\njudge = "local"\ngolden = "set.xlsx"\ndocs = "."'
    )
    project.write("kb/manual.pdf", "%")
    project.write("requirements.txt", listed)
    ragquartet("init", "--ci=github").stdout.fnmatch_lines([f"{next_step}*[[]local,pdf,xlsx]*"])


@pytest.mark.parametrize(
    ("judge_name", "values", "secrets", "forks"),
    [
        ("local", {}, [], "auto"),
        ("mine", {}, [], "replay"),
        ("claude-haiku-4-5", {}, ["ANTHROPIC_API_KEY", "ANTHROPIC_WORKSPACE_ID"], "replay"),
        (
            "azure:m",
            {"AZURE_OPENAI_ENDPOINT": "https://a.example", "OPENAI_API_VERSION": "2024-10-21"},
            ["AZURE_OPENAI_API_KEY"],
            "replay",
        ),
        ("gemini:m", {}, ["GEMINI_API_KEY"], "replay"),
        ("openrouter:m", {}, ["OPENROUTER_API_KEY"], "replay"),
        ("ollama:m", {"OLLAMA_HOST": "gpu.example:11434"}, [], "auto"),
        ("ollama:m", {"OLLAMA_HOST": "https://o.example"}, ["OLLAMA_API_KEY"], "replay"),
        ("vertex:m", {"CLOUD_ML_REGION": "global"}, [], "replay"),
    ],
)
def test_it_carries_the_judges_configuration(
    project, jobs, monkeypatch, judge_name, values, secrets, forks
):
    for name in ("GEMINI_BASE_URL", "OPENROUTER_BASE_URL"):
        monkeypatch.delenv(name)
    for name, value in (values | dict.fromkeys(secrets, "hush")).items():
        monkeypatch.setenv(name, value)
    project.settings(f'judge = "{judge_name}"')
    github, gitlab = jobs()
    from_secrets = {name: f"${{{{ secrets.{name} }}}}" for name in secrets}
    assert step(github, "Run the gate").get("env", {}) == values | from_secrets
    assert values.items() <= gitlab["variables"].items()
    assert "hush" not in f"{github}{gitlab}"
    assert github["env"]["CACHE_MODE"].endswith(f"|| '{forks}' }}}}")
    assert gitlab["rules"][0]["variables"] == {"CACHE_MODE": forks}
    assert ["huggingface" in str(job) for job in (github, gitlab)] == [judge_name == "local"] * 2


def test_an_address_that_is_not_known_is_never_the_default_one(project, jobs):
    project.settings('judge = "openai:m"')
    assert jobs()[1]["variables"]["OPENAI_BASE_URL"] == NO_HOST


@pytest.mark.parametrize("judge_name", ["local", "openai:m"])
def test_the_linters_accept_them(project, jobs, monkeypatch, judge_name):
    project.settings(f'judge = "{judge_name}"', name="my app/pyproject.toml")
    monkeypatch.chdir("my app")
    github, gitlab = jobs("ragquartet-my app")
    assert github["defaults"]["run"]["working-directory"] == "my app"
    assert gitlab["before_script"][0] == "cd ./'my app'"
    monkeypatch.chdir(project.path)
    subprocess.run([program("actionlint")], check=True)
    files = [".gitlab-ci.yml", ".gitlab/ragquartet-my app.yml"]
    schema = "--builtin-schema=vendor.gitlab-ci"
    subprocess.run([program("check-jsonschema"), schema, *files], check=True)


def test_the_projects_own_gitlab_file_is_kept(project, ragquartet):
    mine = project.write(".gitlab-ci.yml", "mine")
    ragquartet("init", "--ci=gitlab").stdout.fnmatch_lines(['*local: ".gitlab/ragquartet.yml"'])
    ragquartet("init", "--ci=gitlab").stdout.fnmatch_lines(["kept*ragquartet.yml*"])
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("is_pull_request", [False, True])
def test_the_steps_write_the_reports(project, jobs, monkeypatch, tmp_path, is_pull_request):
    if is_pull_request:
        project.golden(row("a"), row("b"), row("dropped"))
        git("add", ".")
        git("commit", "-m", "Start")
        git("branch", "origin/$x")
        monkeypatch.setenv("GITHUB_BASE_REF", "$x")
        monkeypatch.setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", "HEAD")
    project.golden(row("a"), row("b"))
    github, gitlab = jobs()
    monkeypatch.setenv("PATH", PATH)
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    monkeypatch.setenv("REPORTS", gitlab["variables"]["REPORTS"].replace("$CI_PROJECT_DIR", "."))
    monkeypatch.setenv("CACHE_MODE", "replay")
    scripts = [step(github, name)["run"] for name in ("Run the gate", "Post the summary")]
    scripts.append("\n".join(gitlab["script"]))
    codes = [subprocess.run(["bash", "-ec", each]).returncode for each in scripts]
    assert codes == [1, 0, 1]
    assert "2 rows could not be scored" in (tmp_path / "summary").read_text("utf-8")
    for report in (tmp_path / "summary", project.path / "rag-report/rag.md"):
        assert ("dropped" in report.read_text("utf-8")) == is_pull_request
    assert 'tests="2"' in (project.path / gitlab["artifacts"]["reports"]["junit"]).read_text()
