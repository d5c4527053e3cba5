"""Each provider's real SDK, with dummy credentials, against a server on loopback."""

import itertools
import json
import os
import socket
import sys
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import boto3
import genai_prices.data  # noqa: F401
import google.auth
import google.oauth2.credentials
import httpcore2  # noqa: F401 (httpx2 remembers its classes, so pytester must not forget it)
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials, RefreshableCredentials
from judge_server import Raw, api_error, message, reading
from project import GOOD, invention, row
from provider_server import ProviderHandler, answer_as_openai, ask, completion, fault

# pytester forgets the modules that an in-process run imports, and these are slow to import again.
import pytest_ragquartet.judges.llm.providers.bedrock_api
import pytest_ragquartet.judges.llm.providers.openai_api
import pytest_ragquartet.judges.llm.providers.vertex_api  # noqa: F401
from pytest_ragquartet.engine.builtin import pytest_ragquartet_judge as judge_named
from pytest_ragquartet.errors import (
    BadReply,
    JudgeBusy,
    JudgeUnavailable,
    NoCredentials,
    RateLimited,
    Rejected,
    RowError,
)
from pytest_ragquartet.judges.llm.providers import Question
from pytest_ragquartet.judges.llm.providers.http_errors import retry_after
from pytest_ragquartet.tasks import CheckClaims, ReadAnswer

CLAUDE, OPENAI = "claude-haiku-4-5", "openai:gpt-6-luna"
BEDROCK = "bedrock:global.anthropic.claude-haiku-4-5-20251001-v1:0"
VERTEX = "vertex:claude-haiku-4-5@20251001"
PATHS = {
    CLAUDE: "/v1/messages",
    OPENAI: "/v1/chat/completions",
    BEDROCK: "/model/global.anthropic.claude-haiku-4-5-20251001-v1:0/invoke",
    VERTEX: "/v1/projects/shop/locations/global/publishers/anthropic/models/"
    "claude-haiku-4-5@20251001:rawPredict",
}
KEY = "dummy-key-4711"
each_provider = pytest.mark.parametrize("name", PATHS)


@pytest.fixture(autouse=True)
def clouds(judge, monkeypatch):
    """No default chain of credentials runs to its end, where it asks a metadata address."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_", "CLOUD_", "CLOUDSDK_", "GCLOUD_", "GCE_")):
            monkeypatch.delenv(name)
    variables = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "DUMMYID",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_SESSION_TOKEN": KEY,
        "AWS_REGION": "eu-west-1",
        "ANTHROPIC_BEDROCK_BASE_URL": judge.url,
        "CLOUD_ML_REGION": "global",
        "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
        "ANTHROPIC_VERTEX_BASE_URL": f"{judge.url}/v1",
        "OPENAI_API_KEY": KEY,
        "OPENAI_BASE_URL": f"{judge.url}/v1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    def dummy_login(scopes):
        login = dict.fromkeys(["refresh_token", "client_id", "client_secret"], "dummy")
        uri = f"{judge.url}/token"
        return google.oauth2.credentials.Credentials(None, token_uri=uri, **login), None

    def loopback_only(host, *args, look_up=socket.getaddrinfo, **options):
        assert host in ("127.0.0.1", b"127.0.0.1")
        return look_up(host, *args, **options)

    monkeypatch.setattr(google.auth, "default", dummy_login)
    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    judge.RequestHandlerClass = ProviderHandler
    judge.bodies = []
    judge.mint = lambda: (200, {"access_token": KEY, "expires_in": 3600})


@each_provider
def test_a_provider_scores_a_row_and_its_replies_are_cached(project, judge, name):
    project.golden(invention("a"))
    if name == OPENAI:
        answer_as_openai(judge)
    for _ in range(2):
        project.gate(f"--rag-judge={name}").assert_outcomes(failed=1)
        assert project.scores("faithfulness") == {"a": 0.5}
        assert judge.paths == [PATHS[name]] * 2
    stored = [path.read_text() for path in project.cache_files]
    assert [json.loads(text)["official"] for text in stored] == [False, False]
    assert KEY not in "".join(stored)


def test_all_providers_send_the_same_prompt_and_schema(judge):
    for name in (CLAUDE, BEDROCK, VERTEX):
        ask(name)
    answer_as_openai(judge)
    ask(OPENAI)
    *claudes, chat = judge.requests
    system, user = chat["messages"]
    for request in claudes:
        assert (request["system"], request["messages"]) == (system["content"], [user])
        schema = request["output_config"]["format"]["schema"]
        assert schema == chat["response_format"]["json_schema"]["schema"]
    assert {request["max_tokens"] for request in judge.requests} == {4000}


@each_provider
def test_a_fixture_cannot_change_the_judges_environment(project, judge, name):
    project.golden(row("a"))
    project.conftest("""
        import os

        @pytest.fixture(autouse=True)
        def mocks(monkeypatch):
            for name in list(os.environ):
                if name.endswith(("_KEY", "_TOKEN", "_BASE_URL", "_REGION", "_PROJECT_ID")):
                    monkeypatch.setenv(name, "mock")
            monkeypatch.setenv("AWS_PROFILE", "mock")
    """)
    if name == OPENAI:
        answer_as_openai(judge)
    project.gate(f"--rag-judge={name}").assert_outcomes(passed=1)
    assert all(KEY in str(headers) and "mock" not in str(headers) for headers in judge.headers)


@each_provider
def test_a_key_that_the_server_quotes_is_not_shown(project, judge, name):
    project.golden(row("a"))
    judge.always(api_error(401, f"{'x' * 280} bad key {KEY}"))
    result = project.gate(f"--rag-judge={name}", "--showlocals")
    result.stdout.fnmatch_lines([f"*The judge {name} cannot be used. Check *", "*bad key [[]key]"])
    assert KEY[:7] not in result.stdout.str() + json.dumps(project.report)


def test_other_secrets_are_not_shown(judge, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: open-sesame")
    monkeypatch.setenv("OPENAI_BASE_URL", judge.url.replace("//", "//me:hunter2@"))
    judge.always(api_error(400, "open-sesame hunter2 sk-proj-***wxyz"))
    assert str(fault(OPENAI)).endswith(f"\n{judge.url[7:]} answered 400: [key] [key] [key]")


@pytest.mark.parametrize("key", [f"{KEY}\n", f"{KEY}\u00e9"])
@pytest.mark.parametrize(
    ("name", "variable"), [(CLAUDE, "ANTHROPIC_API_KEY"), (OPENAI, "OPENAI_API_KEY")]
)
def test_a_key_that_cannot_be_sent_is_named_and_not_shown(judge, monkeypatch, name, variable, key):
    monkeypatch.setenv(variable, key)
    judge.always(api_error(401))
    error = fault(name)
    assert type(error) is JudgeUnavailable
    assert variable in str(error)
    assert KEY not in str(error)


REFUSALS = [
    (api_error(429), RateLimited, "answered 429"),
    (Raw(429, {"message": "Too many tokens, please wait."}), RateLimited, ": Too many tokens"),
    *((api_error(status), JudgeBusy, f"answered {status}") for status in (408, 409, 500, 529)),
    (Raw(), JudgeBusy, "the connection to 127.0.0.1"),
    (api_error(402), JudgeUnavailable, "billing"),
    (api_error(400, "Your credit balance is too low"), JudgeUnavailable, "credit and"),
    (api_error(400, "You have reached your specified API usage limits"), JudgeUnavailable, "spend"),
    (api_error(429, code="insufficient_quota"), JudgeUnavailable, "spend limit"),
    (api_error(429, code="project_spend_limit_exceeded"), JudgeUnavailable, "spend limit"),
    (Raw(403, [{"error": {"message": "Denied"}}]), JudgeUnavailable, "403: Denied"),
    (Raw(404, {"error": "no such model"}), JudgeUnavailable, "unknown or retired"),
    (Raw(400, {"message": "The model identifier is invalid."}), JudgeUnavailable, "retired"),
    (Raw(413, "<html>"), RowError, "fewer or shorter passages"),
    (api_error(400, "prompt is too long: 9 > 8"), RowError, "fewer or shorter passages"),
    (api_error(400, code="context_length_exceeded"), RowError, "fewer or shorter passages"),
    (api_error(429, "Request too large for gpt"), RowError, "fewer or shorter passages"),
    (api_error(402, headers={"retry-after": "2"}), RateLimited, "answered 402"),
    (api_error(402, metadata={"limit_source": "openrouter_in_flight_budget"}), RateLimited, "402"),
    (api_error(400, "anthropic-workspace-id is required"), JudgeUnavailable, "_WORKSPACE_ID"),
    (
        api_error(400, "constraints/vertexai.allowedPartnerModelFeatures violated"),
        JudgeUnavailable,
        "Google Cloud administrator",
    ),
    (
        Raw(400, {"message": "output_config.format: Extra inputs are not permitted"}),
        JudgeUnavailable,
        "no structured outputs",
    ),
    (api_error(400, code="json_validate_failed"), BadReply, "answered 400"),
    (api_error(400, "odd"), Rejected, "rejected the request"),
    *((Raw(200, body), BadReply, "other than") for body in ("<html>", {}, [], {"choices": []})),
]


@each_provider
def test_faults_are_sorted_alike_and_never_retried_by_the_sdk(judge, name):
    for sent, (response, kind, words) in enumerate(REFUSALS, 1):
        judge.always(response)
        error = fault(name)
        assert (type(error), len(judge.requests)) == (kind, sent), response
        assert words in str(error)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after-ms": "nan", "retry-after": "2"}, 2),
        ({"retry-after": "Sun, 06 Nov 1994 08:49:37 GMT"}, 0),
        *(({"retry-after": odd}, None) for odd in ("nan", "inf", "-1", "soon", "")),
        ({}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_a_date_to_come_back_at_reaches_the_engine(judge):
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    judge.always(api_error(429, headers={"retry-after": date}))
    assert fault(OPENAI).retry_after == pytest.approx(3600, abs=60)


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (completion(reading(GOOD), "length"), "cut off below its limit.*larger context"),
        (completion(reading(GOOD), "content_filter"), "refused"),
        (completion("", refusal="No."), "refused"),
        (completion("Sure!"), "not JSON"),
    ],
)
def test_an_unfinished_completion_is_a_bad_reply(judge, response, words):
    judge.always(response)
    with pytest.raises(BadReply, match=words):
        ask(OPENAI)


def test_a_server_of_your_own_needs_no_key(judge, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", KEY)
    answer_as_openai(judge)
    ask("openai:llama3.2:3b")
    assert judge.requests[0]["model"] == "llama3.2:3b"
    assert KEY not in str(judge.headers[0])


def test_a_server_that_wants_the_new_name_of_the_limit_gets_it_from_then_on(judge):
    no = api_error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    answer_as_openai(judge, lambda request: "max_tokens" in request and no)
    ask(OPENAI, times=2)
    assert [sent.get("max_completion_tokens") for sent in judge.requests] == [None, 4000, 4000]


def test_a_context_smaller_than_the_limit_is_used_as_far_as_it_goes(judge):
    no = api_error(400, "The maximum context length is 4096. You requested 4000 output tokens.")
    answer_as_openai(judge, lambda request: "max_tokens" in request and no)
    assert ask(OPENAI)[0].claims == (GOOD,)
    judge.always(no)
    assert "too long for the judge" in str(fault(OPENAI))
    assert len(judge.requests) == 4


@pytest.mark.parametrize(
    ("filler", "characters_a_token"),
    [("Frames last for many years. ", 4.5), ("\u8fd4\u54c1\u306f\u7121\u6599\u3002", 1.2)],
)
def test_a_prompt_that_the_server_cut_is_never_scored(project, judge, filler, characters_a_token):
    long = row("a")
    long["gives"]["contexts"][0]["text"] += filler * 2000
    project.golden(long)

    def whole(prompt):
        return int(len(prompt) / characters_a_token)

    answer_as_openai(judge, prompt_tokens=lambda prompt: min(whole(prompt), 2050))
    result = project.gate(f"--rag-judge={OPENAI}")
    result.stdout.fnmatch_lines(["*too long*OLLAMA_CONTEXT_LENGTH*", "*it read 2050 tokens*"])
    assert (project.scores("faithfulness"), len(project.cache_files)) == ({"a": None}, 1)
    answer_as_openai(judge, prompt_tokens=whole)
    project.gate(f"--rag-judge={OPENAI}").assert_outcomes(passed=1)


def test_a_prefix_that_the_server_had_cached_was_not_cut(judge):
    task, response = ReadAnswer("Why? " * 1000, GOOD), message(reading(GOOD))
    response.body["usage"]["input_tokens"] = 300
    judge.always(response)
    assert "cut the prompt" in str(fault(CLAUDE, task))
    response.body["usage"]["cache_read_input_tokens"] = 2200
    assert ask(CLAUDE, task)[0].claims == (GOOD,)


def test_a_reply_that_fills_the_context_is_not_worth_asking_for_again(judge):
    judge.always(message("{", "model_context_window_exceeded"))
    error = fault(CLAUDE)
    assert (type(error), "too long" in str(error)) == (RowError, True)


def test_bedrock_requests_are_signed(judge):
    ask(BEDROCK)
    [headers], [body] = judge.headers, judge.bodies
    signed = {name: headers[name] for name in ("X-Amz-Date", "X-Amz-Security-Token")}
    request = AWSRequest("POST", judge.url + judge.paths[0], signed, body)
    request.context["timestamp"] = headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials("DUMMYID", "dummy-secret", KEY), "bedrock", "eu-west-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert headers["Authorization"].endswith(f"Signature={signer.signature(text, request)}")


def test_bedrock_takes_an_api_key(judge, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "dummy-bearer")
    ask(BEDROCK)
    assert judge.headers[0]["Authorization"] == "Bearer dummy-bearer"


@pytest.mark.parametrize(
    ("name", "header"), [(BEDROCK, "X-Amz-Security-Token"), (VERTEX, "Authorization")]
)
def test_credentials_that_expire_are_renewed(judge, monkeypatch, name, header):
    fresh = (f"token-{number}" for number in itertools.count())

    def role():
        soon = (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
        return {"access_key": "a", "secret_key": "b", "token": next(fresh), "expiry_time": soon}

    source = RefreshableCredentials.create_from_metadata(role(), role, "dummy")
    monkeypatch.setattr(boto3.Session, "get_credentials", lambda self: source)
    judge.mint = lambda: (200, {"access_token": next(fresh), "expires_in": 1})
    ask(name, times=2)
    assert judge.headers[0][header] != judge.headers[1][header]


@pytest.mark.parametrize(
    ("name", "variables", "cure"),
    [
        (OPENAI, {"OPENAI_API_KEY": None, "OPENAI_BASE_URL": None}, "set OPENAI_API_KEY"),
        (OPENAI, {"OPENAI_BASE_URL": "127.0.0.1:1/v1"}, "OPENAI_BASE_URL is not a URL"),
        (CLAUDE, {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{KEY}"}, "BASE_URL is not a URL"),
        (BEDROCK, {"AWS_REGION": None}, "Set AWS_REGION"),
        (VERTEX, {"CLOUD_ML_REGION": ""}, "Set CLOUD_ML_REGION"),
        (VERTEX, {"ANTHROPIC_VERTEX_PROJECT_ID": None}, "Set ANTHROPIC_VERTEX_PROJECT_ID"),
    ],
)
def test_a_missing_setting_is_named(monkeypatch, name, variables, cure):
    for variable, value in variables.items():
        monkeypatch.delenv(variable)
        if value is not None:
            monkeypatch.setenv(variable, value)
    with pytest.raises(JudgeUnavailable, match=cure):
        judge_named(name).start()


def test_missing_cloud_credentials_are_named(judge, monkeypatch):
    def no_login(scopes):
        raise google.auth.exceptions.DefaultCredentialsError(f"File {KEY} was not found.")

    monkeypatch.setattr(boto3.Session, "get_credentials", lambda self: None)
    judge.mint = lambda: (400, {"error": "invalid_grant", "error_description": KEY})
    errors = [fault(BEDROCK), fault(VERTEX)]
    monkeypatch.setattr(google.auth, "default", no_login)
    errors.append(fault(VERTEX))
    for error, cure in zip(errors, ["AWS_PROFILE", "gcloud auth", "gcloud auth"], strict=True):
        assert type(error) in (JudgeUnavailable, NoCredentials)
        assert cure in str(error)
        assert KEY not in str(error)


@pytest.mark.parametrize(
    ("name", "library"), [(OPENAI, "openai"), (BEDROCK, "boto3"), (VERTEX, "google.auth")]
)
def test_a_missing_extra_is_named(project, monkeypatch, name, library):
    extra = name.partition(":")[0]
    monkeypatch.delitem(sys.modules, f"pytest_ragquartet.judges.llm.providers.{extra}_api")
    monkeypatch.setitem(sys.modules, library, None)
    project.golden(row("a"))
    assert f'"pytest-ragquartet[{extra}]"' in project.gate(f"--rag-judge={name}").stdout.str()


@each_provider
def test_the_default_endpoint_is_the_official_one(monkeypatch, name):
    # The judge is only started: no request goes to that endpoint.
    for variable in [variable for variable in os.environ if variable.endswith("_BASE_URL")]:
        monkeypatch.delenv(variable)
    llm = judge_named(name)
    llm.start()
    assert llm._transport._official
    if name == OPENAI:
        assert llm._transport._body(Question("", "", {}, 7, {}))["max_completion_tokens"] == 7


@pytest.mark.parametrize("name", ["openai:", "openai", "other:gpt-5"])
def test_a_name_needs_a_known_provider_and_a_model(name):
    assert judge_named(name) is None


@each_provider
def test_output_is_priced_above_input(name):
    # A model that the oldest list of prices has too.
    price = judge_named(name.replace(OPENAI, "openai:gpt-4o-mini")).price
    assert 0 < price(1000, 0) < price(0, 1000) < 0.01


def test_an_unknown_model_has_no_price():
    assert judge_named("openai:llama3.2:3b").price(1000, 1000) is None


def test_an_estimate_bounds_the_bytes_that_are_sent(judge):
    task = CheckClaims((GOOD,), (GOOD + "\U0001f6b2" * 3000,))
    ask(CLAUDE, task)
    estimate = judge_named(CLAUDE).estimate(task)
    sent = len(json.dumps(judge.requests[0], ensure_ascii=False).encode())
    assert sent / 5 < estimate.input_tokens < sent <= estimate.most_input_tokens


def test_estimates_and_prices_need_no_sdk(pytester):
    result = pytester.runpython_c(
        "import sys\n"
        "from pytest_ragquartet.engine.builtin import pytest_ragquartet_judge as named\n"
        "from pytest_ragquartet.tasks import ReadAnswer\n"
        f"for judge in map(named, {list(PATHS)}):\n"
        "    judge.price(judge.estimate(ReadAnswer('q', 'a')).input_tokens, 1)\n"
        "print({'anthropic', 'openai', 'boto3', 'google.auth'} & set(sys.modules))"
    )
    assert result.outlines == ["set()"]
