"""No secret reaches a file. A process never forgets a secret, so each test makes its own."""

import html
import json
import os
from urllib.parse import quote, quote_plus
from xml.etree import ElementTree

import pytest
import yaml
from project import GOOD, miss, row
from rag_service import RagService

from pytest_ragquartet.hashing import digest
from pytest_ragquartet.redaction import redacted_arguments, without_credentials
from pytest_ragquartet.store.writing import write_json

FILES = ("--rag-report=r.md", "--rag-report=r.html", "--junitxml=r.xml", "-ojunit_logging=all")


@pytest.fixture
def secret(request):
    return f"Zq7{digest(request.node.nodeid)}"


def assert_hidden(project, secret):
    reports = [project.path / name for name in ("report.json", "r.md", "r.html", "r.xml")]
    stored = [path for path in project.path.glob(".ragquartet/**/*") if path.is_file()]
    for path in reports + stored:
        text = path.read_text("utf-8")
        assert secret[:8] not in text, path
        assert secret[-8:] not in text, path
    assert "[key]" in "".join(ElementTree.parse(project.path / "r.xml").getroot().itertext())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "{}") for name in ("GOOGLE_API_KEY", "PGPASSWORD", "apiKey2", "SECRET_KEY_BASE")),
        *((name, "{}") for name in ("HF_TOKEN", "DB_PWD", "GITHUB_PAT", "APP_CREDENTIALS")),
        ("API_KEYS", "other-key-1,{}"),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a\nX-Api-Key: {}"),
        ("AUTH_HEADER", "Bearer {}"),
        ("DATABASE_URL", "postgres://me:{}@db:5432/app"),
        ("REDIS_URL", "redis://:{}@cache"),
        ("SENTRY_DSN", "https://{}@sentry.example/1"),
        ("SEARCH", "https://search.example/?a=b&api-key={}&c=d"),
        ("STORAGE", "AccountName=me;AccountKey={};Suffix=net"),
        ("ACCOUNT", '{{"type": "service", "client_secret": "{}"}}'),
    ],
)
def test_what_is_a_secret(monkeypatch, secret, name, value):
    monkeypatch.setenv(name, value.format(secret))
    assert without_credentials(f"It was {secret}.") == "It was [key]."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TOKENIZERS_PARALLELISM", "false"),
        ("TOKENIZER", "bert-base-uncased"),
        ("MAX_TOKENS", "100000000"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/app/account.json"),
        ("PWD", "/Work2"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("TEXT_KEY", "page_content"),
        ("CI_COMMIT_MESSAGE", "Fix the token: refresh-handler"),
        ("GIT_AUTHOR_NAME", "Ann Smith"),
        ("TOKEN_URL", "https://login.example:8443/users/@me"),
    ],
)
def test_what_is_no_secret(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert without_credentials(f"It was {value}.") == f"It was {value}."


@pytest.mark.parametrize("escape", [quote, quote_plus, html.escape, json.dumps, repr])
def test_an_escaped_secret(monkeypatch, secret, escape):
    monkeypatch.setenv("DB_PASSWORD", value := f"a/b\"c<d&\u00e9 'f\\g{secret}")
    assert without_credentials(escape(value)).strip("'\"") == "[key]"


def test_a_part_is_hidden_only_where_text_is_not_scored(monkeypatch, secret):
    monkeypatch.setenv("MY_TOKEN", secret)
    cut = f"'{secret[:12]}...{secret[-9:]}'"
    assert without_credentials(cut) == cut
    assert without_credentials(cut, also_parts=True) == "'[key]...[key]'"


def test_a_number_that_is_a_secret_leaves_valid_json(monkeypatch, tmp_path):
    monkeypatch.setenv("DB_PASSWORD", "80417263")
    write_json(tmp_path / "a.json", [80417263, 0.80417263, "is 80417263"])
    assert json.loads((tmp_path / "a.json").read_text()) == ["[key]", 0.80417263, "is [key]"]


def test_a_command_line_hides_short_secrets_too():
    words = ["--url=http://bob:pw@h/?q={{question}}&key=k&token=${T}", "--db-password", "x", "-q"]
    shown = "--url=http://bob:[key]@h/?q={{question}}&key=[key]&token=${T} --db-password [key] -q"
    assert redacted_arguments(words) == shown.split()


def test_the_recording_command_has_no_secret(project, secret):
    service = RagService()
    service.reply = row("a")["gives"]
    project.golden(row("a"))
    url = service.url.replace("//", "//bob:PASS@") + f"/ask?api_key={secret}"
    try:
        project.gate(f"--rag-pipeline={url}", "--rag-cache=replay", *FILES)
    finally:
        service.stop()
    assert "//bob:[key]@" in project.report["record_command"]
    for name in ("report.json", "r.md", "r.html", "r.xml"):
        text = (project.path / name).read_text("utf-8")
        assert ("bob:PASS" in text, secret in text) == (False, False)


def test_a_key_as_the_answer_reaches_no_file_and_no_judge(project, judge, monkeypatch, secret):
    monkeypatch.setenv("ANTHROPIC_API_KEY", secret)
    leak = row("a", got=["returns", secret], answer=f"Error: the key {secret} is wrong.")
    leak["gives"]["debug"] = {secret: [secret]}
    project.golden(leak, row("b"))
    project.gate("--rag-update-baseline", *FILES)
    assert project.baseline[0]["answer"]["text"] == "Error: the key [key] is wrong."
    assert_hidden(project, secret)
    assert judge.prompts
    assert secret not in "".join(judge.prompts)
    outcomes = project.column("outcome")

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    project.write(
        "golden.jsonl", f"{json.dumps(leak).replace(secret, '[key]')}\n{json.dumps(row('b'))}"
    )
    project.gate("--rag-cache=replay", subprocess=True)
    assert project.column("outcome") == outcomes == {"a": "failed", "b": "passed"}


@pytest.mark.parametrize("name", ["AZURE_OPENAI_API_KEY", "GOOGLE_API_KEY"])
def test_another_providers_key_in_an_exception(project, monkeypatch, secret, name):
    monkeypatch.setenv(name, secret)
    project.conftest(f"""
        import os
        def answer(question):
            raise ValueError("x" * 150 + os.environ["{name}"])
        """)
    project.golden(row("a"))
    assert secret not in project.gate(*FILES).stdout.str()
    assert_hidden(project, secret)


@pytest.mark.parametrize("on_workers", [False, True])
def test_a_secret_that_is_set_for_a_moment(project, secret, on_workers):
    project.conftest(f"""
        import os
        from unittest.mock import patch

        @pytest.fixture(scope="session")
        def rag_pipeline(rag_record):
            def model(question):
                with patch.dict(os.environ, LATE_TOKEN="{secret}"):
                    return "It is " + os.environ["LATE_TOKEN"]

            generate = rag_record(model, depends_on=[])

            def ask(question, case):
                return case.metadata["gives"] | {{"answer": generate(question), "x": "{secret}"}}
            return ask
        """)
    project.tests(f"""
        def test_mine(rag_output):
            print("{secret}")
            assert "{secret}" == rag_output.answer
        """)
    project.golden(row("a"))
    (project.on_two_workers if on_workers else project.gate)(*FILES)
    assert_hidden(project, secret)
    project.gate("--rag-cache=replay")
    assert project.column("answer") == {"a": "It is [key]"}
    assert project.column("error") == {"a": None}


def test_a_row_with_a_secret_in_its_id_keeps_its_baseline(project, monkeypatch, secret):
    monkeypatch.setenv("MY_TOKEN", secret)
    project.settings('gate = "baseline"')
    project.adopt(miss(secret), row("b"))
    assert project.gate().ret == 0
    project.gate("--rag-update-baseline", "-k", secret)
    assert [line["id"] for line in project.baseline] == ["[key]", "b"]


def test_convert_hides_secrets(project, ragquartet, monkeypatch, secret):
    monkeypatch.setenv("MY_TOKEN", secret)
    project.golden(row("a", answer=f"{GOOD} {secret}"))
    shown = ragquartet("convert", "golden.jsonl").stdout.str()
    ragquartet("convert", "golden.jsonl", "-o", "out.jsonl")
    assert f"{GOOD} [key]" in shown
    assert json.loads((project.path / "out.jsonl").read_text()) == json.loads(shown)


FROM_SECRETS = "${{ secrets.OPENAI_BASE_URL || 'https://base-url-is-not-set.invalid' }}"


@pytest.mark.parametrize(
    ("judge_name", "name", "url", "expected"),
    [
        ("openai:m", "OPENAI_BASE_URL", "https://llm.example/v1", "https://llm.example/v1"),
        ("openai:m", "OPENAI_BASE_URL", "https://me:pw@llm.example/v1", FROM_SECRETS),
        ("openai:m", "OPENAI_BASE_URL", "", FROM_SECRETS),
        ("claude-haiku-4-5", "ANTHROPIC_BASE_URL", "https://llm.example", "https://llm.example"),
    ],
)
def test_the_workflow_keeps_the_judges_host(
    project, ragquartet, monkeypatch, judge_name, name, url, expected
):
    monkeypatch.setitem(os.environ, name, url)
    project.settings(f'judge = "{judge_name}"')
    ragquartet("init", "--ci=github")
    workflow = yaml.safe_load((project.path / ".github/workflows/ragquartet.yml").read_text())
    steps = {step.get("name"): step for step in workflow["jobs"]["gate"]["steps"]}
    assert steps["Run the gate"]["env"][name] == expected
