"""Servers of the Chat Completions API: the real SDK, against a stand-in on loopback."""

import json
import threading

import httpcore2  # noqa: F401 (httpx2 remembers its classes, so pytester must not forget it)
import pytest
from judge_server import Raw, api_error, by_rule, reading
from project import GOOD, distinct, invention, row
from provider_server import answer_as_openai, ask, completion, fault

# pytester forgets the modules that an in-process run imports, and this is slow to import again.
import pytest_ragquartet.judges.llm.providers.openai_api  # noqa: F401
from pytest_ragquartet.engine.builtin import pytest_ragquartet_judge as judge_named
from pytest_ragquartet.engine.requests import retry
from pytest_ragquartet.errors import BadReply, JudgeBusy, JudgeUnavailable, RateLimited, Rejected
from pytest_ragquartet.judges.llm.providers import BY_PREFIX, configured_url

PATHS = {
    "openai": "/chat/completions",
    "azure": "/openai/v1/chat/completions",
    "gemini": "/chat/completions",
    "ollama": "/v1/chat/completions",
    "openrouter": "/chat/completions",
}
SOUND = json.dumps(reading(GOOD))
NO_FORMAT = api_error(400, "This response_format type is unavailable now")


@pytest.fixture(autouse=True)
def servers(judge, monkeypatch):
    for prefix in PATHS:
        monkeypatch.setenv(BY_PREFIX[prefix].credentials, f"dummy-{prefix}-4711")
        monkeypatch.setenv(BY_PREFIX[prefix].url_variable, judge.url)
    answer_as_openai(judge)


def format_of(request):
    return request.get("response_format", {}).get("type")


@pytest.mark.parametrize("prefix", list(PATHS)[1:])
def test_a_provider_scores_a_row_and_gets_only_its_own_key(project, judge, monkeypatch, prefix):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private\nAuthorization: Bearer private")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "private")
    project.golden(invention("a"))
    project.gate(f"--rag-judge={prefix}:m").assert_outcomes(failed=1)
    assert (project.scores("faithfulness"), judge.paths) == ({"a": 0.5}, [PATHS[prefix]] * 2)
    for headers in judge.headers:
        assert headers["Authorization"] == f"Bearer dummy-{prefix}-4711"
        assert [each for each in PATHS if f"dummy-{each}-" in str(headers)] == [prefix]
        assert "private" not in str(headers)


@pytest.mark.parametrize("prefix", ["azure", "gemini", "openrouter"])
def test_a_missing_key_is_named_and_no_other_is_used(judge, monkeypatch, prefix):
    monkeypatch.delenv(BY_PREFIX[prefix].credentials)
    assert f"set {BY_PREFIX[prefix].credentials}" in str(fault(f"{prefix}:m"))
    assert judge.requests == []


def test_ollama_needs_no_key_and_azure_needs_an_endpoint(judge, monkeypatch):
    monkeypatch.delenv("OLLAMA_API_KEY")
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT")
    ask("ollama:qwen3:8b")
    assert "dummy" not in str(judge.headers[0])
    assert "Set AZURE_OPENAI_ENDPOINT" in str(fault("azure:m"))


@pytest.mark.parametrize(
    ("prefix", "ending", "version"),
    [
        ("azure", "/", "2024-10-21"),
        ("azure", "/openai/deployments/other/chat/completions?api-version=2024-10-21", ""),
        ("openai", "/openai/deployments/m?api-version=2024-10-21", ""),
        ("openai", "/openai/deployments/m/chat/completions?api-version=2024-10-21", ""),
    ],
)
def test_azure_with_a_dated_version(judge, monkeypatch, prefix, ending, version):
    monkeypatch.setenv(BY_PREFIX[prefix].url_variable, judge.url + ending)
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    ask(f"{prefix}:m")
    assert judge.paths == ["/openai/deployments/m/chat/completions?api-version=2024-10-21"]
    assert judge.headers[0]["api-key"] == f"dummy-{prefix}-4711"


@pytest.mark.parametrize("name", ["azure:m", "openai:m", "claude-haiku-4-5"])
def test_no_redirect_is_followed(judge, name):
    judge.always(Raw(307, "moved", {"location": f"{judge.url}/elsewhere"}))
    error = fault(name)
    assert (type(error), len(judge.requests)) == (JudgeUnavailable, 1)
    assert "A redirect is not followed" in str(error)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":8080", "http://127.0.0.1:8080/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("gpu.test:1/llm/", "http://gpu.test:1/llm/v1"),
        ("https://gpu.test/v1/", "https://gpu.test/v1"),
    ],
)
def test_ollama_host_may_leave_parts_out(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert configured_url(BY_PREFIX["ollama"]) == url


@pytest.mark.parametrize(
    ("name", "url", "charges", "is_free"),
    [
        ("openai:m", None, True, False),
        ("openai:m", "https://shop.openai.azure.com/openai/v1", True, False),
        ("openai:m", "https://llm.test/v1", False, False),
        *((f"{each}:m", None, True, False) for each in ("azure", "gemini", "openrouter")),
        ("ollama:m", None, False, True),
        ("ollama:m", "10.0.0.7", False, True),
        ("ollama:m:120b-cloud", None, False, False),
        ("ollama:m", "https://ollama.com", False, False),
    ],
)
def test_which_judges_charge(monkeypatch, name, url, charges, is_free):
    # The judge is not started, so nothing is sent.
    variable = BY_PREFIX[name.partition(":")[0]].url_variable
    monkeypatch.delenv(variable)
    if url:
        monkeypatch.setenv(variable, url)
    traits = judge_named(name).traits
    assert (traits.charges, traits.is_free) == (charges, is_free)


@pytest.mark.parametrize(("prefix", "words"), [("ollama", "*$0.00"), ("openai", "*did not apply.")])
def test_a_server_of_your_own_has_no_budget(project, prefix, words):
    project.golden(row("a"))
    result = project.gate(f"--rag-judge={prefix}:m", "--rag-budget=0")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines([words])


@pytest.mark.parametrize("takes", ["json_object", None])
def test_a_server_without_schemas_is_learnt_once(project, judge, takes):
    project.golden(*distinct(30))
    answer_as_openai(judge, lambda request: format_of(request) != takes and NO_FORMAT)
    project.gate("--rag-judge=openai:m").assert_outcomes(passed=30)
    taken = [request for request in judge.requests if format_of(request) == takes]
    assert len(taken) == 60 >= len(judge.requests) - 17
    assert all('"properties"' in request["messages"][0]["content"] for request in taken)


def test_a_server_that_ignores_schemas_gets_them_in_the_prompt(project, judge):
    def answer(request):
        system, prompt = (turn["content"] for turn in request["messages"])
        text = f"<think>Hm.</think>\n```json\n{json.dumps(by_rule(prompt))}\n```"
        return completion(text if '"properties"' in system else "Looks fine.")

    answer_as_openai(judge, answer)
    project.golden(invention("a"))
    project.gate("--rag-judge=ollama:m")
    assert (project.scores("faithfulness"), len(judge.requests)) == ({"a": 0.5}, 3)


def test_a_server_with_no_schemas_and_no_json_stops_the_run_within_50_requests(project, judge):
    project.golden(*distinct(60))
    answer_as_openai(judge, lambda sent: NO_FORMAT if format_of(sent) else completion("Fine."))
    project.gate("--rag-judge=openai:m").stdout.fnmatch_lines(["*ragquartet stopped the run*"])
    assert len(judge.requests) <= 50


def test_one_invalid_schema_does_not_turn_schemas_off(judge):
    judge.always(api_error(400, "Invalid schema for response_format 'judgement'"))
    assert (type(fault("openai:m")), len(judge.requests)) == (Rejected, 1)


@pytest.mark.parametrize(
    "text", ["```json\n%s\n```", "```%s```\n", "Hm.</think>%s", "<think>{} </think>?</think>\n%s"]
)
def test_json_in_a_fence_or_after_thinking_is_read(judge, text):
    judge.always(completion(text % SOUND.replace("By rule.", "It says </think> and ```.")))
    assert ask("ollama:m")[0].claims == (GOOD,)


@pytest.mark.parametrize(
    "text", ["<think>%s", "<think>%s</think>", "It says:\n```json\n%s\n```", "```[%s]```"]
)
def test_other_json_is_no_verdict(judge, text):
    judge.always(completion(text % SOUND))
    assert type(fault("ollama:m")) is BadReply


@pytest.mark.parametrize(
    ("code", "kind"),
    [(502, JudgeBusy), ("x", JudgeBusy), (429, RateLimited), (402, JudgeUnavailable)],
)
def test_an_error_inside_a_200_is_handled_by_its_code(judge, code, kind):
    error = {"error": {"code": code, "message": "It failed", "metadata": {"raw": "upstream"}}}
    for body in (error, {"choices": [{"finish_reason": "error", **error}]}):
        judge.always(Raw(200, body))
        found = fault("openrouter:m")
        assert (type(found), "It failed upstream" in str(found)) == (kind, True)


@pytest.mark.parametrize(("prompt", "limits"), [(900, [4000, 2100]), (2900, [4000])])
def test_a_limit_over_the_allowance_for_a_minute_is_lowered(project, judge, prompt, limits):
    def groq(request):
        asked = prompt + request["max_tokens"]
        said = f"Request too large on tokens per minute (TPM): Limit 3000, Requested {asked}"
        return asked > 3000 and api_error(413, said)

    answer_as_openai(judge, groq)
    if len(limits) > 1:
        assert ask("openai:m")[0].claims == (GOOD,)
    else:
        assert "too long" in str(fault("openai:m"))
    assert [request["max_tokens"] for request in judge.requests] == limits


def test_thinking_that_is_only_in_the_total_is_counted(project, judge):
    def thinking(request):
        reply = completion(by_rule(request["messages"][1]["content"]))
        reply.body["usage"]["total_tokens"] = 600
        return reply

    answer_as_openai(judge, thinking)
    project.golden(row("a"))
    project.gate("--rag-judge=gemini:m")
    assert project.report["usage"]["output_tokens"] == 1000


@pytest.mark.parametrize("prefix", ["ollama", "openai"])
def test_a_local_server_may_load_slowly_and_serve_one_at_a_time(
    project, judge, monkeypatch, prefix
):
    monkeypatch.setattr(retry, "_LONGEST_WAIT", 1000)
    project.settings("judge_timeout = 0.05")
    project.golden(*distinct(5))
    turn, loading = threading.Lock(), [0.4]

    def one_at_a_time(request):
        with turn:
            judge.stopped.wait(loading.pop() if loading else 0.02)

    answer_as_openai(judge, one_at_a_time)
    project.gate(f"--rag-judge={prefix}:m").assert_outcomes(passed=5)
    assert len(judge.requests) == 10


def test_options_are_sent_and_are_part_of_the_key_and_the_version(project, judge):
    project.golden(row("a"))
    versions = []
    for options in ("", "{}", '{reasoning_effort = "low"}', '{reasoning_effort = "high"}'):
        project.settings(options and f"judge_options = {options}")
        project.gate("--rag-judge=gemini:m").assert_outcomes(passed=1)
        versions.append(json.dumps(project.report["sets"][0]["judge"]))
    sent = [request.get("reasoning_effort") for request in judge.requests]
    assert sent == [None, None, "low", "low", "high", "high"]
    assert versions[0] == versions[1]
    assert len(set(versions)) == 3
    project.settings("judge_options = {seed = 1}")
    result = project.gate("--rag-judge=gemini:m", "--rag-cache=replay")
    result.stdout.fnmatch_lines(["*the judge_options changed*"])


@pytest.mark.parametrize(
    "option",
    ["max_tokens = 9", "n = 3", "model = 'x'", "output_config.format = 1", "a = 2027-01-01"],
)
def test_options_that_the_budget_or_the_reply_rests_on_are_refused(project, judge, option):
    project.golden(row("a"))
    project.settings(f"judge_options.{option}")
    result = project.gate()
    assert (result.ret, judge.requests) == (4, [])
    assert "tool.ragquartet.judge_options" in result.stderr.str()
